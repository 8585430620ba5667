"""Files that are damaged, encrypted, misnamed or of another version; and the shapes that a file claims."""

import random

import pytest

import symshape
from symshape.frontends.mindir.schema import Model
from tests.frontends.mindir.exports import content, recorded, saved
from tests.frontends.mindir.handwritten import written
from tests.texts import is_read, with_other_bytes

RELU = "main(x): y = ReLU(x); y"
DOUBLING = "\n".join([f"f{n}(x): a = f{n + 1}(x); b = f{n + 1}(a); b" for n in range(40)] + ["f40(x): x"])


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"\xd8\x5e\x3a\x7f" + bytes(range(99)), "encrypted with AES-GCM"),
        (b"\xd9\x5e\x3a\x7f" + bytes(range(99)), "encrypted with AES-CBC"),
        (bytes(range(99, 0, -1)), "does not start as MindIR"),
        (written(RELU, mind_ir_version=4), "unknown version.*format 4"),
        (written(RELU, model_version=b"3.0.0"), "unknown version: MindSpore '3.0.0'"),
        (written(RELU, ir_version=b"0.1.0"), "unknown version.*IR '0.1.0'"),
        (written(RELU, little_endian=False), "big-endian"),
        (written("main(x): y = ReLU(z); y"), "'main:z', which nothing defines"),
        (written("main(x): y = missing(x); y"), "not among the model's primitives"),
        (written("main(x): y = f(x, x); y\nf(a): a"), "takes 1 arguments, but is given 2"),
        (written("main(x): t = MakeTuple(x); y = TupleGetItem(t, 1); y"), "item 1 of a tuple of 1"),
        (written(DOUBLING), "with its calls inlined"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(raw, cause, tmp_path, monkeypatch):
    monkeypatch.setattr("symshape.frontends.mindir.draft.MOST_STEPS", 2000)
    (tmp_path / "m.mindir").write_bytes(raw)
    with pytest.raises(symshape.LoadError, match=cause):
        symshape.infer(tmp_path / "m.mindir")


def test_a_file_cut_anywhere_is_refused(tmp_path):
    whole = content("x @ z")
    for length in range(1, len(whole)):
        (tmp_path / "m.mindir").write_bytes(whole[:length])
        with pytest.raises(symshape.LoadError, match=r"truncated|cut short"):
            symshape.infer(tmp_path / "m.mindir")


def test_a_misnamed_file_is_recognised(tmp_path):
    with pytest.raises(symshape.LoadError, match=r"must end in \.mindir"):
        symshape.infer(saved(tmp_path, "x @ z").rename(tmp_path / "model.onnx"))


def edited(edit):
    def change(raw):
        edit(model := Model.FromString(raw))
        return model.SerializeToString()

    return change


def test_the_shapes_in_the_file_are_only_claims(tmp_path):
    def falsify(model):
        for attribute in (each for node in model.graph.node for each in node.attribute if each.name == b"shape"):
            for tensor in attribute.tensors:
                tensor.dims[:] = [7] * len(tensor.dims)

    honest = symshape.infer(saved(tmp_path, "ResNet"))
    misled = symshape.infer(saved(tmp_path, "ResNet", edited(falsify)))
    assert misled.to_dict()["values"] == honest.to_dict()["values"]
    assert {note.code for note in misled.notes} == {"declared_differs"}


def test_weights_are_not_needed(tmp_path):
    def move_out(model):
        for weight in model.graph.parameter:
            weight.ClearField("raw_data")
            weight.external_data.location = b"model_variables/data_0"

    whole = symshape.infer(saved(tmp_path, "Bert")).to_dict()
    assert symshape.infer(saved(tmp_path, "Bert", edited(move_out))).to_dict() == whole


def test_a_weight_is_not_taken_for_the_literal_that_its_name_spells(tmp_path):
    model = Model.FromString(written("main(x): y = Mul(x, 0); y"))
    model.graph.parameter.add(name=b"main:inf", dims=[3, 1, 1], data_type=1)
    model.graph.node[0].attribute[0].type, model.graph.node[0].attribute[0].f = 1, float("inf")
    (tmp_path / "m.mindir").write_bytes(model.SerializeToString())
    assert len(symshape.infer(tmp_path / "m.mindir").shape("y")) == 2


def with_other_wiring(raw, rng):
    """Still well-formed protobuf, so that the change reaches the lowering and the rules."""
    model = Model.FromString(raw)
    graphs = [model.graph, *model.functions]
    nodes = [node for graph in graphs for node in graph.node]
    attributes = [each for holder in (*nodes, *model.primitives) for each in holder.attribute]
    node, other, attribute = rng.choice(nodes), rng.choice(nodes), rng.choice(attributes)
    match rng.randrange(6):
        case 0 if node.input:
            node.input[rng.randrange(len(node.input))] = rng.choice([*other.output, rng.choice(graphs).name])
        case 1:
            node.op_type = other.op_type
        case 2:
            node.input[:] = rng.choice([node.input[:-1], node.input[::-1], [*node.input, *other.input[:1]]])
        case 3 if attribute.values:
            del attribute.values[rng.randrange(len(attribute.values)) :]
        case 4:
            attribute.type = rng.choice((1, 7, 8, 9, 19, 20, 23, 25))
        case _:
            item = rng.choice([attribute, *attribute.values])
            item.i = rng.choice((-9, -1, 0, 2, 5, 2**40))
            item.ints[:] = [item.i]
    return model.SerializeToString()


@pytest.mark.parametrize("mutated", [with_other_bytes, with_other_wiring])
def test_a_mutated_file_gives_a_report_or_a_symshape_error(tmp_path, mutated, rounds=500, seed=0):
    rng, reports = random.Random(seed), 0
    small = [case for case in recorded() if len(content(case)) < 15_000]
    programs = [case for case in small if case.isidentifier()]
    for _ in range(rounds):
        case = rng.choice(rng.choice((small, small, programs)))
        reports += is_read(saved(tmp_path, case, lambda raw: mutated(raw, rng)))
    assert 0 < reports < rounds
