"""Models that are valid but rare. Each must stay valid, and give what it gave."""

import onnx
import onnx_ir
import pytest

import symshape
from symshape.driver import request_for, result_of
from symshape.passes import SimplifyPass
from symshape.rewrite.verify import verify

FUNCTION = '<domain: "local", opset_import: ["": 18]> f (a) =>'
LIST, MAPS = "seq(float[N, 2])", "seq(map(int64, float))"
ZIP = "ai.onnx.ml.ZipMap<classlabels_int64s = [1, 2]>(x)"
TWO = "(float[N, 2] y, float[N, 2] z)"

# Each has an opset of the default domain, and the text that follows the graph's inputs.
MODELS = {
    "equal sequences": (13, f"({LIST} y, {LIST} z) {{ y = SequenceConstruct(x) z = SequenceConstruct(x) }}"),
    "equal optionals": (15, "(optional(float[N, 2]) y, optional(float[N, 2]) z) { y = Optional(x) z = Optional(x) }"),
    "equal maps": (18, f"({MAPS} y, {MAPS} z) {{ y = {ZIP} z = {ZIP} }}"),
    "a sequence from a decided If": (13, f"""({LIST} y, {LIST} z) <bool c = {{1}}> {{ z = SequenceConstruct(x)
        y = If(c) <then_branch = t () => ({LIST} p) {{ p = SequenceConstruct(x) }},
                   else_branch = e () => ({LIST} q) {{ q = SequenceConstruct(x, x) }}> }}"""),
    "no default domain": (None, f"{TWO} {{ y = ai.onnx.ml.Binarizer(x) z = ai.onnx.ml.Binarizer(x) }}"),
    "text beyond ASCII": (18, """(string[2] y, string z) { a = Constant<value_strings = ["é"]>()
        y = Concat<axis = 0>(a, a) b = Constant<value_string = "ü">() z = Identity(b) }"""),
    "a loop with only a count": (18, """(float[2, N, 2] y) <int64 n = {2}> {
        y = Loop(n, "") <body = b (int64 i, bool c) => (bool d, float[N, 2] s) { d = Identity(c) s = Neg(x) }> }"""),
    "a call that leaves out an output": (
        18, f'(float[N, 2] y) {{ "", y = local.f(x) }} {FUNCTION} (b, c) {{ b = Relu(a) c = Neg(b) }}'),
    "a draw in a branch of a function": (18, f"""(float[N, 2] y) {{ y = local.f(x) }} {FUNCTION} (b) {{
        c = Constant<value = bool {{1}}>()
        b = If(c) <then_branch = t () => (float[N, 2] p) {{ p = RandomNormalLike(a) }},
        else_branch = e () => (float[N, 2] q) {{ q = Neg(a) }}> }}"""),
    "a cache that nothing reads": (23, """(float[1, 1, N, 2] y) <int64[2] front = {0, 1}> {
        q = Unsqueeze(x, front) y, keys, values = Attention(q, q, q, "", q, q) }"""),
    "indices that nothing reads": (18, """(float[1, N, 1] y) <int64[1] front = {0}, float low = {-inf}> {
        a = Unsqueeze(x, front) b = Min(a, low) y, at = MaxPool<kernel_shape = [2]>(b) }"""),
}  # fmt: skip
# onnxruntime loads none of these.
CALLS = {
    "fewer outputs": f"{TWO} {{ y = local.f(x) z = Neg(y) }} {FUNCTION} (b, c) {{ b = Relu(a) c = Neg(b) }}",
    "an input is returned": f"{TWO} {{ y, z = local.f(x) }} {FUNCTION} (a, c) {{ c = Neg(a) }}",
    "a value is returned twice": f"{TWO} {{ y, z = local.f(x) }} {FUNCTION} (c, c) {{ c = Neg(a) }}",
}


def parsed(opset, text):
    imports = f'"": {opset}, ' * bool(opset) + '"local": 1, "ai.onnx.ml": 1'
    return onnx.parser.parse_model(f"<ir_version: 9, opset_import: [{imports}]> g (float[N, 2] x) => {text}")


@pytest.mark.parametrize("name", MODELS)
def test_an_odd_model_stays_valid_and_gives_the_same(name):
    model = parsed(*MODELS[name])
    edited = SimplifyPass()(onnx_ir.from_proto(parsed(*MODELS[name]))).model if "maps" not in name else None
    for simplified in (symshape.simplify(model), *([onnx_ir.to_proto(edited)] if edited else [])):
        onnx.checker.check_model(simplified, full_check=True)
    pytest.importorskip("onnxruntime")
    verdict = verify(result_of(request_for(model)), result_of(request_for(simplified)))
    assert verdict.ok, verdict.text


@pytest.mark.parametrize(
    ("constants", "node", "stays"),
    [
        ("int64[1] a = {2097151}, int64 b = {3}", "Pow(a, b)", True),
        ("int64[2] a = {9007199254740993, 2}", "ReduceSum(a)", True),
        ("float[3] a = {1, nan, 2}", "ArgMax(a)", True),
        ("float[3] a = {3e38, 3e38, -3e38}", "ReduceSum(a)", True),
        ("float16[3] a = {26624, 15360, 15360}, int64 b = {0}", "CumSum(a, b)", True),  # 2048, 1, 1
        ("float[1] a = {nan}", "Sign(a)", True),
        ("float[2] a = {1, 2}", "ReduceSum(a)", False),
        ("float[2] a = {0, 1}", "Log(a)", False),
        ("float[1, 2] a = {-inf, nan}", "Trilu(a)", False),
    ],
)
def test_what_runtimes_compute_differently_is_not_folded(constants, node, stays):
    (left,) = symshape.simplify(parsed(18, f"(y) <{constants}> {{ y = {node} }}")).graph.node
    assert left.op_type == (node.split("(")[0] if stays else "Constant")


def test_a_folded_gelu_of_a_large_float_stays_finite():
    (left,) = symshape.simplify(parsed(20, "(y) <float[1] a = {3e38}> { y = Gelu(a) }")).graph.node
    assert onnx.numpy_helper.to_array(left.attribute[0].t) == pytest.approx([3e38])


@pytest.mark.parametrize("name", CALLS)
def test_inlining_keeps_the_names_of_inputs_and_outputs(name):
    graph = symshape.simplify(parsed(18, CALLS[name])).graph
    assert [value.name for value in (*graph.input, *graph.output)] == ["x", "y", "z"]


def test_a_function_that_takes_a_body_from_its_caller_stays():
    call = "same = Identity(x) y = local.f<side = t () => (float r) { r = Constant<value_float = 1.0>() }>(same)"
    body = "c = Constant<value = bool {1}>() b = If(c) <then_branch: graph = @side, else_branch: graph = @side>"
    model = parsed(18, f"(float y) {{ {call} }} {FUNCTION.replace('(a)', '<side> (a)')} (b) {{ {body} }}")
    simplified = symshape.simplify(model)
    assert [(node.op_type, node.input) for node in simplified.graph.node] == [("f", ["x"])]
    assert [node.op_type for node in simplified.functions[0].node] == ["Constant", "If"]
