"""`symshape diff` on small pairs of models."""

import json

import onnx
import pytest

import symshape
from symshape.cli import main
from tests.texts import model

COPY = "y = Identity(x)"
COUNT = "y = NonZero(x)"


def graph(inputs, body=COPY, outputs="float[] y", constants=""):
    return model(f"({inputs}) => ({outputs}) {constants}", body)


def ints(name, *values):
    return f"{name} = Constant<value_ints = {list(values)}>() "


def first(count, of="x", to="y", axis=0):
    return f"{ints('lo', 0)}{ints('hi', count)}{ints('ax', axis)}{to} = Slice({of}, lo, hi, ax) "


@pytest.fixture
def run(tmp_path, capsys):
    def run(old, new, *flags):
        paths = [str(tmp_path / name) for name in ("old.onnx", "new.onnx")]
        for at, each in enumerate((old, new)):
            if isinstance(each, onnx.ModelProto):
                onnx.save(each, paths[at])
            else:
                paths[at] = str(each)
        return main(["diff", *paths, *flags]), *capsys.readouterr()

    return run


@pytest.fixture
def diff(run):
    def diff(old, new, *flags):
        status, out, err = run(old, new, "--format", "json", *flags)
        assert not err
        report = json.loads(out)
        assert report["format"] == 1
        assert status == (report["verdict"] != "compatible")
        return report

    return diff


def codes(report):
    """A code that is not settled ends in a question mark, and a gain starts with a plus."""
    marks = {"differences": "{}", "unsettled": "{}?", "wider": "+{}"}
    return " ".join(dict.fromkeys(form.format(f["code"]) for key, form in marks.items() for f in report[key]))


VECTOR, MATRIX = graph("float[N] x"), graph("float[B, S] x")
EVEN = graph("float[M] x", ints("t", -1, 2) + ints("u", -1) + "r = Reshape(x, t) y = Reshape(r, u)")
TWO = "float[N] x, float[N] z"
BOTH = "int64[] y, int64[] w"
DEFAULT = "<float[1] k = {1}>"
SIZED = "y = ConstantOfShape(k)"
NEEDS_ONE = "i = NonZero(x) a = Constant<value_ints = [1]>() q = Squeeze(i, a) y = Identity(x)"
USES_ONE = NEEDS_ONE.replace("y = Identity(x)", "f = Cast<to = 1>(q) y = Add(x, f)")
# If `w` has a nonzero element left, the Slice has changed nothing.
CUT_BY_DATA = (
    f"{ints('lo', 0)}j = NonZero(x) hi = Shape<start = 1>(j) t = Tanh(w) cut = Slice(t, lo, hi) "
    + USES_ONE.replace("NonZero(x)", "NonZero(cut)")
)


def counting_constants(*numbers):
    nodes = "t = Tanh(w) " + USES_ONE.replace("NonZero(x)", "NonZero(t)")
    return graph("float[N] x", nodes, constants=f"<float[3] w = {{{', '.join(map(str, numbers))}}}>")


CASES = {
    "other dim names": (MATRIX, graph("float[S, B] x"), ""),
    "other spelling": (
        graph("float[N] x", "y = Concat<axis = 0>(x, x)"),
        graph("float[M] x", ints("r", 2) + "y = Tile(x, r)"),
        "",
    ),
    "made static": (VECTOR, graph("float[4] x"), "input_size"),
    "made dynamic": (graph("float[4] x"), VECTOR, "+input_size"),
    "no common size": (graph("float[4] x"), graph("float[5] x"), "input_size not_compared? +input_size"),
    "dims tied": (MATRIX, graph("float[N, N] x"), "input_size"),
    "dims untied": (graph("float[N, N] x", "y = Transpose(x)"), MATRIX, "+input_size"),
    "input dtype": (VECTOR, graph("float16[N] x", "y = Cast<to = 1>(x)"), "input_dtype"),
    "input rank": (VECTOR, MATRIX, "input_rank output_rank not_compared?"),
    "input renamed": (VECTOR, graph("float[N] z", "y = Identity(z)"), "input_missing input_added not_compared?"),
    "output renamed": (VECTOR, graph("float[N] x", "w = Identity(x)", "float[] w"), "output_missing output_added"),
    "added with a default": (VECTOR, graph("float[N] x, float[1] k", constants=DEFAULT), "+input_default_missing"),
    "default taken away": (
        graph("float[N] x, float[1] k", constants=DEFAULT),
        graph("float[N] x, float[1] k"),
        "input_needed",
    ),
    "default changed": (
        *[graph("int64[1] k", SIZED, constants=f"<int64[1] k = {{{k}}}>") for k in (2, 3)],
        "input_default?",
    ),
    "added default is too short": (
        VECTOR,
        graph("float[N] x, float[N] k", "y = Identity(k)", constants=DEFAULT),
        "input_default? +input_default_missing",
    ),
    "added optional": (VECTOR, graph("float[N] x, optional(float[N]) z"), ""),
    "added optional is read": (
        VECTOR,
        graph("float[N] x, optional(float[N]) z", "y = OptionalGetElement(z)"),
        "input_added",
    ),
    "new requirement": (VECTOR, EVEN, "requirement"),
    "requirement dropped": (EVEN, VECTOR, "+requirement"),
    "output dtype": (VECTOR, graph("float[N] x", "y = Cast<to = 10>(x)"), "output_dtype"),
    "output size": (VECTOR, graph("float[N] x", first(512)), "output_size"),
    "size from an element": (
        graph("int64[1] k", SIZED),
        graph("int64[1] k", "j = Add(k, k) y = ConstantOfShape(j)"),
        "output_size",
    ),
    "rank by cases": (graph("float[N] x", "y = Squeeze(x)"), VECTOR, "output_rank"),
    "same cases": (graph("float[N] x", "y = Squeeze(x)"), graph("float[M] x", "y = Squeeze(x)"), ""),
    "count renumbered": (
        graph("float[N] x", COUNT),
        graph("float[M] x", "e = Exp(x) i = NonZero(e) y = NonZero(x)"),
        "",
    ),
    "count capped": (
        graph("float[N] x", COUNT),
        graph("float[N] x", "i = NonZero(x) " + first(50, "i", axis=1)),
        "output_bound",
    ),
    "range against formula": (VECTOR, graph("float[N] x", "m = Cast<to = 9>(x) y = Compress(x, m)"), "output_bound?"),
    "count unshared": (
        graph(TWO, COUNT + " w = Neg(y)", BOTH),
        graph(TWO, COUNT + " w = NonZero(z)", BOTH),
        "output_sharing?",
    ),
    "same need of data": (graph("float[N] x", USES_ONE), graph("float[M] x", USES_ONE), ""),
    "new need of data": (VECTOR, graph("float[N] x", USES_ONE), "requirement?"),
    "need that constants meet": (VECTOR, counting_constants(0, 0, 5), ""),
    "need that constants break": (VECTOR, counting_constants(0, 5, 5), "requirement?"),
    "need that only itself would meet": (
        VECTOR,
        graph("float[N] x", CUT_BY_DATA, constants="<float[1] w = {5}>"),
        "requirement?",
    ),
    "need of an unused node": (
        VECTOR,
        graph("float[N] x", ints("t", -1, 2) + "r = Reshape(x, t) " + COPY),
        "requirement?",
    ),
    "no rule": (*[graph("float[N] x", "y = local.Mystery(x)")] * 2, "not_inferred? output_dtype? output_rank?"),
    "same sequence": (graph("seq(float[A, 2]) x"), graph("seq(float[B, 2]) x"), ""),
    "items fixed": (*[graph(f"seq(float[{d}]) x", "y = SequenceLength(x)") for d in ("A", 3)], "input_size"),
    "no longer optional": (*[graph(f"float[N] x, {t} z") for t in ("optional(float[2])", "float[2]")], "input_needed"),
    "optional resized": (*[graph(f"float[N] x, optional(float[{d}]) z") for d in ("M", 3)], "input_size"),
    "map keys": (*[graph(f"float[N] x, map({t}, float) z") for t in ("int64", "string")], "input_dtype"),
    "tensor to sequence": (VECTOR, graph("float[N] x", "y = SequenceConstruct(x)"), "output_type"),
}


@pytest.mark.parametrize(("old", "new", "expected"), CASES.values(), ids=CASES)
def test_findings(diff, old, new, expected):
    assert codes(diff(old, new)) == expected


@pytest.mark.parametrize(
    ("case", "example", "old", "new"),
    [
        ("made static", {"x": {"shape": [1]}}, None, None),
        ("new requirement", {"x": {"shape": [1]}}, None, None),
        ("output size", {"x": {"shape": [513]}}, 513, 512),
        ("count capped", {"x": {"shape": [51]}}, [0, 51], [0, 50]),
        ("size from an element", {"k": {"shape": [1], "values": [1]}}, 1, 2),
        ("items fixed", {"x": {"length": 1, "shape": [0]}}, None, None),
    ],
)
def test_a_difference_comes_with_an_example(diff, case, example, old, new):
    (found,) = diff(*CASES[case][:2])["differences"]
    assert (found["example"], found["old"], found["new"]) == (example, old, new)


EITHER_NAME = ["--dim N=0..512", "--dim M=0..512", "--dim x[0]=..512", "--assume N+M<=1024", "--shape x=7"]
SETTLED_BY_FLAGS = {
    **{flags: (VECTOR, graph("float[M] x", first(512)), flags) for flags in EITHER_NAME},
    "a count of one model": (*CASES["new need of data"][:2], "--dim n=1"),
    "each model's ties": (*[graph(f"float[{b}, 3] x, float[{b}] z") for b in ("batch", "B")], "--shape x=B,5"),
}


@pytest.mark.parametrize(("old", "new", "flags"), SETTLED_BY_FLAGS.values(), ids=SETTLED_BY_FLAGS)
def test_flags_apply_to_both_models_under_either_name(diff, old, new, flags):
    assert codes(diff(old, new, *flags.split())) == ""


@pytest.mark.parametrize("bound", ["n=0..9", "n1=0..9", "y[1]=0..9"])
def test_a_bound_on_a_count_applies_to_its_counterpart(diff, bound):
    report = diff(*CASES["count renumbered"][:2], "--dim", bound)
    assert report["verdict"] == "compatible"
    assert "min(N, 9)" in report["notes"][0]["message"]


def test_each_output_that_data_sizes_gets_a_note(diff):
    shared = CASES["count unshared"][0]
    assert [note["subject"] for note in diff(shared, shared)["notes"]] == ["y", "w"]


def test_sizes_that_only_the_new_model_refuses_are_a_difference(diff):
    (found,) = diff(VECTOR, EVEN, "--dim", "N=7")["differences"]
    assert found["example"] == {"x": {"shape": [7]}}


def test_an_assumption_hides_no_difference(diff):
    # With S == 0 the Reshape reads its first entry as "copy B".
    swapped = "s = Shape<start = 1>(x) b = Shape<end = 1>(x) t = Concat<axis = 0>(s, b) y = Reshape(x, t)"
    old, new = graph("float[B, S] x", "y = Transpose(x)"), graph("float[B, S] x", swapped)
    assert 0 in diff(old, new)["differences"][0]["example"]["x"]["shape"]
    assert codes(diff(old, new, "--dim", "B=1..,S=1..")) == ""
    assert codes(diff(new, new)) == ""
    simplified = symshape.simplify(new)
    report = diff(new, simplified)
    assert codes(report) == ""
    assert report["assumes"]


def test_a_bound_that_is_lost_with_an_assumption_is_no_difference(diff):
    loop = """y = Loop(trips, on) <body = b (int64 i, bool going) => (bool again, float[] row) {
        one = Constant<value_int = 1>() next = Add(i, one) f = Cast<to = 1>(next)
        again = Less(f, g) row = ReduceSum<keepdims = 0>(x) }>"""
    start = "s = Shape(x) n = Squeeze(s) g = Cast<to = 1>(n) z = Constant<value_float = 0.0>() on = Less(z, g) "
    old = graph("float[N] x", f"{start} narrow = Cast<to = 6>(n) trips = Cast<to = 7>(narrow) {loop}")
    new = graph("float[N] x", f"{start} trips = Identity(n) {loop}")
    assert codes(diff(old, new)) == ""
    assert codes(diff(old, new, "--strict")) == "output_bound?"


def test_dropping_an_assumption_invents_no_difference(diff):
    lookup = ints("table", 4, 5, 6) + "s = Shape(x) i = Cast<to = {}>(s) y = Gather(table, i)"
    report = diff(*[graph("float[N] x", lookup.format(dtype)) for dtype in (6, 7)])
    assert codes(report) == ""
    assert [each["condition"] for each in report["assumes"]] == ["N <= 2147483647"]


def test_what_a_rewritten_model_states_is_a_refusal(diff):
    assert codes(diff(VECTOR, symshape.simplify(VECTOR, dims={"N": (0, 8)}))) == "stated"
    assert codes(diff(EVEN, symshape.simplify(EVEN))) == codes(diff(symshape.simplify(EVEN), EVEN)) == ""


def test_a_lost_count_is_not_taken_for_an_input_dim_of_the_same_name(diff):
    old = graph("float[n] x", ints("a", 0) + "q = Squeeze(x, a) y = Shape(x)")
    new = graph("float[M] x", NEEDS_ONE.replace("y = Identity(x)", "y = Shape(q)"))
    assert "stated?" in codes(diff(old, symshape.simplify(new)))


def test_openvino_is_matched_by_position(diff, tmp_path):
    ov = pytest.importorskip("openvino")
    x = ov.opset13.parameter(ov.PartialShape("[1..8,?]"), ov.Type.f32, name="data")
    ov.save_model(ov.Model([ov.opset13.relu(x)], [x]), tmp_path / "new.xml")
    report = diff(MATRIX, tmp_path / "new.xml", "--dim", "B=1..")
    assert codes(report) == "stated"
    assert report["differences"][0]["example"] == {"x": {"shape": [9, 1]}}
    assert report["notes"][0]["code"] == "by_position"
    assert codes(diff(MATRIX, tmp_path / "new.xml", "--dim", "B=1..8")) == ""


def test_torch_outputs_have_no_names_to_keep(diff, tmp_path):
    torch = pytest.importorskip("torch")
    for name, module in (("a.pt2", torch.nn.ReLU()), ("b.pt2", torch.nn.Tanh())):
        dims = ({0: torch.export.Dim("rows", max=64)},)
        torch.export.save(torch.export.export(module, (torch.ones(3),), dynamic_shapes=dims), tmp_path / name)
    assert codes(diff(tmp_path / "a.pt2", tmp_path / "b.pt2")) == ""
    assert codes(diff(tmp_path / "a.pt2", VECTOR)) == "+stated"
    assert diff(VECTOR, tmp_path / "a.pt2", "--dim", "N=2..")["differences"][0]["example"] == {"x": {"shape": [65]}}


BROKEN = graph("float[3] x", ints("t", 2) + "y = Reshape(x, t)")


@pytest.mark.parametrize(
    ("old", "new", "flags", "status", "words"),
    [
        (VECTOR, BROKEN, "", 1, "NEW cannot run"),
        (BROKEN, VECTOR, "", 1, "OLD cannot run"),
        (EVEN, VECTOR, "--dim N=7", 1, "OLD cannot run"),
        (VECTOR, "absent.onnx", "", 2, "NEW: "),
        (VECTOR, VECTOR, "--dim K=1", 2, "neither model has a symbol 'K'"),
        (VECTOR, VECTOR, "--shape q=1", 2, "neither model has an input 'q'"),
        (VECTOR, VECTOR, "-o old.onnx", 2, "would overwrite the model"),
        (VECTOR, VECTOR, "-o new.onnx", 2, "would overwrite the model"),
    ],
)
def test_errors(run, monkeypatch, tmp_path, old, new, flags, status, words):
    monkeypatch.chdir(tmp_path)
    found, out, err = run(old, new, *flags.split())
    assert (found, out) == (status, "")
    assert words in err


def test_text_from_a_model_is_escaped(run):
    old, new = graph("float[N] x"), graph("float[4] x")
    for each in (old, new):
        each.graph.input[0].name = each.graph.node[0].input[0] = "x\x1b[2J"
    status, out, _ = run(old, new)
    assert status == 1
    assert "\x1b" not in out
    assert "with x\\x1b[2J[1]" in out


def test_the_keys_of_a_sequence_of_maps_are_compared(diff):
    def classifier(key, labels):
        return onnx.parser.parse_model(f"""<ir_version: 9, opset_import: ["ai.onnx.ml": 1]>
            g (float[N, 2] x) => (seq(map({key}, float)) y) {{ y = ai.onnx.ml.ZipMap<classlabels_{labels}>(x) }}""")

    numbered, named = classifier("int64", "int64s = [1, 2]"), classifier("string", 'strings = ["a", "b"]')
    assert (codes(diff(numbered, numbered)), codes(diff(numbered, named))) == ("", "output_dtype")
