"""These write their own small files, and all but the last few need no torch."""

import copy
import json
import random
import struct
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import symshape
from tests.texts import is_read

N = {"as_expr": {"expr_str": "Symbol('s7', positive=True, integer=True)"}}
COUNT = {"as_expr": {"expr_str": "Symbol('u0', integer=True)"}}


def meta(dtype, *sizes):
    return {"dtype": dtype, "sizes": [{"as_int": size} if isinstance(size, int) else size for size in sizes]}


def tensor(name):
    return {"as_tensor": {"name": name}}


def node(target, outputs, **arguments):
    inputs = [{"name": name, "arg": argument} for name, argument in arguments.items()]
    trace = 'File "model.py", line 7, in forward\n    return things'
    return {"target": target, "inputs": inputs, "outputs": outputs, "metadata": {"stack_trace": trace}}


def program():
    """`nonzero(x > 0.5)`, `x.repeat(times.item(), 1)` and a cond."""
    times = {"as_sym_int": {"as_name": "item"}}
    branch = {
        "inputs": [tensor("x")],
        "outputs": [tensor("relu")],
        "nodes": [node("torch.ops.aten.relu.default", [tensor("relu")], self=tensor("x"))],
        "tensor_values": {"x": meta(7, N, 3)},
    }
    graph = {
        "inputs": [tensor("b_times"), tensor("x")],
        "outputs": [tensor("nonzero"), tensor("repeat"), tensor("chosen")],
        "nodes": [
            node("torch.ops.aten.gt.Scalar", [tensor("gt")], self=tensor("x"), other={"as_float": 0.5}),
            node("torch.ops.aten.nonzero.default", [tensor("nonzero")], self=tensor("gt")),
            node("torch.ops.aten.item.default", [times], self=tensor("b_times")),
            node("_operator.ge", [{"as_sym_bool": {"as_name": "ge"}}], a=times, b={"as_int": 1}),
            node(
                "torch.ops.aten.repeat.default",
                [tensor("repeat")],
                self=tensor("x"),
                repeats={"as_sym_ints": [{"as_name": "item"}, {"as_int": 1}]},
            ),
            node(
                "torch.ops.higher_order.cond",
                [tensor("chosen")],
                test={"as_sym_bool": {"as_name": "ge"}},
                true={"as_graph": {"graph": branch}},
                false={"as_graph": {"graph": copy.deepcopy(branch)}},
                operands={"as_tensors": [{"name": "x"}]},
            ),
        ],
        "tensor_values": {"b_times": meta(5), "x": meta(7, N, 3), "gt": meta(12, N, 3), "nonzero": meta(5, COUNT, 2)},
        "sym_int_values": {"item": {"as_expr": {"expr_str": "Symbol('u1', integer=True)"}}},
        "sym_bool_values": {"ge": {"as_bool": True}},
    }
    specs = [{"buffer": {"arg": {"name": "b_times"}, "buffer_name": "times"}}, {"user_input": {"arg": tensor("x")}}]
    document = {
        "graph_module": {"graph": graph, "signature": {"input_specs": specs, "output_specs": []}},
        "range_constraints": {"s7": {"min_val": 2, "max_val": 10}},
        "schema_version": {"major": 8, "minor": 20},
        "guards_code": ["(L['x'].size()[0] % 2) == 0"],
    }
    layout = meta(5) | {"strides": [], "storage_offset": {"as_int": 1}}
    weights = {"config": {"times": {"path_name": "weight_0", "use_pickle": False, "tensor_meta": layout}}}
    return json.loads(json.dumps({"models/model.json": document, "data/weights/model_weights_config.json": weights}))


def write(path, members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in {"data/weights/weight_0": struct.pack("<2q", 0, 4), **members}.items():
            archive.writestr(f"model/{name}", content if isinstance(content, bytes) else json.dumps(content))
    return path


def graph_of(members):
    return members["models/model.json"]["graph_module"]["graph"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.pt2"


def test_file_is_read_with_torch_absent(path):
    script = """
import sys
sys.modules.update(torch=None, pickle=None, sympy=None)
import symshape
analysis = symshape.infer(sys.argv[1])
values = analysis.to_dict()["values"]
print(values["nonzero"]["max_shape"], values["repeat"]["shape"], values["chosen"]["shape"])
del sys.modules["pickle"]
try:
    analysis.check({})
except symshape.SymshapeError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", script, write(path, program())], capture_output=True, text=True)
    shapes, refusal = done.stdout.splitlines()
    assert shapes == "[30, 2] ['4*x_0', '3'] ['x_0', '3']"
    assert "needs torch" in refusal


def test_older_layout_is_read_without_its_pickled_weights(path):
    document = program()["models/model.json"]
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("serialized_exported_program.json", json.dumps(document))
    report = symshape.infer(path).to_dict()
    assert report["values"]["nonzero"]["max_shape"] == [30, 2]
    assert report["symbols"]["b_times"]["kind"] == "unknown"


def test_record_that_disagrees_is_reported_and_not_adopted(path):
    members = program()
    graph_of(members)["tensor_values"]["gt"] = meta(12, N, 4)
    report = symshape.infer(write(path, members)).to_dict()
    assert report["values"]["gt"]["shape"] == ["x_0", "3"]
    assert [note["message"] for note in report["notes"]] == [
        "the file declares 'gt' as bool[x_0, 4], but it is bool[x_0, 3]"
    ]


def test_suppression_keeps_at_least_one_box_and_at_most_all(path):
    members = program()
    graph_of(members)["nodes"] += [
        node("torch.ops.aten.pad.default", [tensor("boxes")], self=tensor("x"), pad={"as_ints": [0, 1]}),
        node("torch.ops.aten.mean.dim", [tensor("scores")], self=tensor("x"), dim={"as_ints": [1]}),
        node("torch.ops.torchvision.nms.default", [tensor("kept")], dets=tensor("boxes"), scores=tensor("scores")),
    ]
    analysis = symshape.infer(write(path, members))
    assert [str(end) for end in analysis.bounds(analysis.shape("kept")[0])] == ["1", "x_0"]


def test_argument_that_the_schema_lacks_is_not_ignored(path):
    members = program()
    graph_of(members)["nodes"][1]["inputs"].append({"name": "transposed", "arg": {"as_bool": True}})
    report = symshape.infer(write(path, members)).to_dict()
    assert report["values"]["nonzero"]["shape"] is None
    assert "'transposed'" in report["notes"][0]["message"]


def test_formulas_and_guards_are_never_evaluated(path, tmp_path):
    members, marker = program(), tmp_path / "marker"
    code = f"open({str(marker)!r}, 'w')"
    members["models/model.json"]["guards_code"].append(code)
    graph_of(members)["tensor_values"]["x"]["sizes"][1] = {"as_expr": {"expr_str": code}}
    assert symshape.infer(write(path, members)).to_dict()["values"]["gt"]["shape"] == ["x_0", "x_1"]
    assert not marker.exists()


@pytest.mark.parametrize(
    ("members", "compression", "message"),
    [
        ({}, zipfile.ZIP_STORED, "no exported program"),
        ({"data/aotinductor/model/x.so": b""}, zipfile.ZIP_STORED, "AOTInductor"),
        ({"models/model.json": b"{"}, zipfile.ZIP_STORED, "cannot read"),
        ({"models/model.json": b"[" * 100_000}, zipfile.ZIP_STORED, "nested too deeply"),
        ({"models/model.json": {"schema_version": {"major": 99}}}, zipfile.ZIP_STORED, "schema version 99"),
        ({"models/model.json": {"schema_version": {"major": 8}}}, zipfile.ZIP_STORED, "'graph_module' is missing"),
        ({"models/model.json": b" " * (17 << 20)}, zipfile.ZIP_DEFLATED, "would unpack"),
        ({"models/model.json": b"{}"}, zipfile.ZIP_BZIP2, "compressed in a way"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_archive_is_refused(path, members, compression, message):
    with pytest.raises(symshape.LoadError, match=message):
        symshape.infer(write(path, members, compression))


def places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from places(holder[key])


def test_damaged_file_gives_a_report_or_our_own_error(path):
    chance, outcomes = random.Random(0), set()
    oddities = [None, -1, 0, 2**63, 2**999, 1.5, True, "", "x", "s7 -", [], {}, {"as_none": True}, {"as_ints": [-1, 0]}]
    for trial in range(600):
        members = program()
        everywhere = list(places(members))
        holder, key = chance.choice(everywhere)
        other, other_key = chance.choice([place for place in everywhere if type(place[1]) is int or place[1] == key])
        holder[key] = copy.deepcopy(other[other_key] if trial % 2 else chance.choice(oddities))
        if trial % 7 == 0:
            del holder[key]
        write(path, members)
        if trial % 5 == 0:
            raw = bytearray(path.read_bytes())
            raw[-chance.randrange(1, 300)] = chance.randrange(256)
            path.write_bytes(raw)
        outcomes.add(is_read(path))
    assert outcomes == {True, False}


def test_check_reads_raw_weights_or_makes_them_up(path):
    pytest.importorskip("torch")
    feeds, members = {"x": np.ones((2, 3), np.float32)}, program()
    check = symshape.infer(write(path, members)).check(feeds)
    assert check.ok and not check.notes

    members["data/weights/model_weights_config.json"]["config"]["times"]["use_pickle"] = True
    check = symshape.infer(write(path, members)).check(feeds)
    assert check.ok and "made up" in check.notes[0]


@pytest.mark.parametrize("target", ["torch.ops.aten.from_file.default", "torch.ops.aten.save.default", "os.mkdir"])
def test_check_runs_no_operator_that_reaches_outside(path, tmp_path, target):
    pytest.importorskip("torch")
    members, marker = program(), tmp_path / "marker"
    graph_of(members)["nodes"].append(node(target, [tensor("outside")], filename={"as_string": str(marker)}))
    assert "has no kernel" in str(symshape.infer(write(path, members)).check({"x": np.ones((2, 3), np.float32)}))
    assert not marker.exists()
