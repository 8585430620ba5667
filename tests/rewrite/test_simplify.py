import copy

import numpy as np
import onnx
import onnx_ir
import pytest

import symshape
from symshape.driver import request_for, result_of
from symshape.passes import SimplifyPass
from symshape.rewrite.folding import MOST_GROWTH
from symshape.rewrite.graphs import proto_nodes
from symshape.rewrite.verify import verify

CONSTANTS = """int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] back = {-1}, int64[1] far = {99},
    int64[1] end = {9223372036854775807}, int64[1] start = {-9223372036854775807}, int64[1] eight = {8}, int64 s0 = {0},
    int64 s1 = {1}, float half = {0.5}"""
SIZES = "size = Shape(x) b = Gather(size, zero) s = Gather(size, one) "


def parsed(nodes, inputs="float[B, S] x", opset=18, functions=""):
    header = f'<ir_version: 9, opset_import: ["": {opset}, "local": 1]>'
    return onnx.parser.parse_model(f"{header} g ({inputs}) => (y) <{CONSTANTS}> {{ {nodes} }} {functions}")


def operators(model):
    return " ".join(node.op_type for node in proto_nodes(model.graph))


def verified(model, **options):
    untouched = copy.copy(model)
    simplified = symshape.simplify(model, **options)
    assert model == untouched
    onnx.checker.check_model(simplified, full_check=True)
    verdict = verify(result_of(request_for(model, **options)), result_of(request_for(simplified)))
    assert verdict.ok, verdict.text
    return simplified


def branch(name, nodes):
    return f"{name}_branch = {name} () => (r) {{ {nodes} }}"


PADDED = SIZES + "r = Mod(s, eight) d = Sub(eight, r) p = Mod(d, eight) pads = Concat<axis = 0>(zero, zero, zero, p)"
LONG = f"{SIZES} c = Greater(s, eight) y = If(c) <{branch('then', 'r = Neg(x)')}, {branch('else', 'r = Abs(x)')}>"
REWRITES = {
    "target with zeros": (SIZES + "t = Concat<axis = 0>(b, s, one) y = Reshape(x, t)", {}, "Reshape"),
    "target with -1": (SIZES + "t = Mul(b, s) y = Reshape(x, t)", {}, "Reshape"),
    "no -1 beside a 0": (
        SIZES + "t = Concat<axis = 0>(s, b) y = Reshape<allowzero = 1>(x, t)",
        {},
        "Shape Gather Reshape",
    ),
    "expand with ones": (SIZES + "t = Concat<axis = 0>(two, b, s) y = Expand(x, t)", {}, "Expand"),
    "slice to the end": (SIZES + "y = Slice(x, one, s, one)", {}, "Slice"),
    "slice from the back": (SIZES + "t = Sub(s, two) y = Slice(x, t, end, one)", {"dims": {"S": (2, 9)}}, "Slice"),
    "an index that may wrap": (SIZES + "t = Sub(s, two) y = Slice(x, t, end, one)", {}, "Shape Sub Slice"),
    "whole slice": ("t = Slice(x, zero, far, one) y = Neg(t)", {"dims": {"S": (0, 99)}}, "Neg"),
    "reversing slice": ("t = Slice(x, back, start, one, back) y = Neg(t)", {}, "Slice Neg"),
    "padding that is not needed": (PADDED + " t = Pad(x, pads) y = Neg(t)", {"assume": ["S % 8 == 0"]}, "Neg"),
    "padding that shifts": (
        "pads = Concat<axis = 0>(zero, one, zero, back) y = Pad(x, pads)",
        {"dims": {"B": (1, 4), "S": (2, 9)}},
        "Pad",
    ),
    "tile and cast": ("n = Concat<axis = 0>(one, one) t = Tile(x, n) c = Cast<to = 1>(t) y = Neg(c)", {}, "Neg"),
    "decided where": (SIZES + "c = Less(s, zero) n = Abs(x) t = Where(c, n, x) y = Neg(t)", {}, "Neg"),
    "empty operand": ("e = Slice(x, zero, zero, one) t = Concat<axis = 1>(e, x) y = Neg(t)", {}, "Neg"),
    "chain of views": ("a = Unsqueeze(x, zero) c = Unsqueeze(a, two) y = Unsqueeze(c, back)", {}, "Unsqueeze"),
    "decided if": (LONG, {"dims": {"S": (9, 20)}}, "Neg"),
    "open if": (LONG, {}, "Shape Greater If Abs Neg"),
    "one mask": (
        "m = Greater(x, half) k = Less(half, x) c = Cast<to = 1>(k) i = NonZero(m) j = NonZero(c) y = Add(i, j)",
        {},
        "Greater NonZero Add",
    ),
    "two draws": ("a = Bernoulli(x) c = Bernoulli(x) y = Sub(a, c)", {}, "Bernoulli Bernoulli Sub"),
    "one formula": (
        SIZES + "n = Neg(x) other = Shape(n) b2 = Gather(other, zero) s2 = Gather(other, one) p = Mul(b, s) "
        "q = Mul(s2, b2) u = ConstantOfShape(p) v = Expand(half, q) y = Add(u, v)",
        {},
        "Size Reshape ConstantOfShape Expand Add",
    ),
    "fixed dims": (
        SIZES + "n = Squeeze(s) r = Range(s0, n, s1) f = Cast<to = 1>(r) c = Sqrt(f) y = Add(x, c)",
        {"dims": {"B": 2, "S": 100}},
        "Add",
    ),
    "inside a loop": (
        "n = Squeeze(two) y = Loop(n, , x) <body = body (int64 i, bool go, float[?, ?] v) => (bool on, float[?, ?] w) {"
        "on = Identity(go) size = Shape(v) same = Reshape(v, size) w = Neg(same) }>",
        {},
        "Loop Identity Neg",
    ),
}


@pytest.mark.parametrize("name", REWRITES)
def test_a_rewrite_leaves_these_nodes_and_the_same_results(name):
    nodes, options, left = REWRITES[name]
    assert sorted(operators(verified(parsed(nodes), **options)).split()) == sorted(left.split())


def test_each_call_of_a_function_is_rewritten_for_its_own_shapes():
    function = """<domain: "local", opset_import: ["": 18]> flat (v) => (w) {
        to = Constant<value_ints = [-1]>() r = Reshape(v, to) w = Neg(r) }"""
    simplified = verified(parsed("a = local.flat(x) y = local.flat(a)", functions=function))
    assert operators(simplified) == "Reshape Neg Neg"


def test_a_bound_on_a_count_stays_with_its_value_when_inlining_renames_it():
    function = '<domain: "local", opset_import: ["": 18]> find (v) => (w) { w = NonZero(v) }'
    nodes = "a = local.find(x) r = Relu(x) idx = NonZero(r) c = Slice(idx, zero, two, one) y = Concat<axis = 1>(a, c)"
    simplified = verified(parsed(nodes, functions=function), dims={"n": (0, 2), "B": (0, 3), "S": (0, 3)})
    again = symshape.infer(simplified)
    assert ("Slice" in operators(simplified), again.max_shape("idx"), again.max_shape("a")) == (False, (2, 2), (2, 9))


def test_a_requirement_whose_node_was_removed_is_still_shown_and_held():
    model = parsed("size = Shape(w) [tie] t = Reshape<allowzero = 1>(x, size) y = Neg(t)", "float[N] x, float[M] w")
    for simplified in (first := verified(model), symshape.simplify(first)):
        analysis = symshape.infer(simplified)
        assert operators(simplified) == "Neg"
        assert "required at the original's Reshape 'tie'" in str(analysis)
        assert [each.name for each in simplified.graph.input] == ["x", "w"]
        with pytest.raises(symshape.ShapeError):
            analysis.concretize({"N": 2, "M": 3})


@pytest.mark.parametrize("text", ["[", '{"format": 2}', '{"format": 1, "conditions": [{"condition": "B"}]}'])
def test_damaged_conditions_are_refused(text):
    model = parsed("y = Neg(x)")
    model.metadata_props.add(key="symshape.conditions", value=text)
    with pytest.raises(symshape.LoadError, match=r"symshape\.conditions"):
        symshape.infer(model)


def test_folding_adds_no_more_than_its_limit():
    fills = " ".join(f"c{i} = ConstantOfShape<value = float[1] {{{i}}}>(wide)" for i in range(40))
    model = parsed(f"wide = Concat<axis = 0>(far, far) {fills} y = Sum(x, {', '.join(f'c{i}' for i in range(40))})")
    assert 0 < symshape.simplify(model).ByteSize() - model.ByteSize() < MOST_GROWTH + 4096


def test_a_weight_that_is_cut_into_parts_is_folded_although_each_part_passes_the_limit():
    model = parsed("a = Gather(w, s0) c = Gather(w, s1) t = MatMul(x, a) y = MatMul(t, c)", "float[B, 256] x")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((2, 256, 256), np.float32).cumsum(0), "w"))
    assert operators(verified(model)) == "MatMul MatMul"


def test_a_default_that_the_caller_may_override_is_not_folded():
    assert operators(symshape.simplify(parsed("t = Neg(half) y = Add(x, t)", "float[B] x, float half"))) == "Neg Add"


def test_an_old_model_keeps_its_versions_inputs_and_metadata():
    model = onnx.parser.parse_model("""<ir_version: 3, opset_import: ["": 9], doc_string: "hello", model_version: 7>
        g (float[B, 6] x, int64[2] tail) => (float[?, ?, ?] y) <int64[2] tail = {2, 3}> {
            size = Shape(x) b = Slice<starts = [0], ends = [1]>(size)
            t = Concat<axis = 0>(b, tail) y = Reshape(x, t) }""")
    model.metadata_props.add(key="licence", value="open")
    simplified = verified(model)
    assert operators(simplified) == "Constant Reshape"
    for field in ("ir_version", "opset_import", "doc_string", "model_version"):
        assert getattr(simplified, field) == getattr(model, field)
    assert (simplified.graph.input, simplified.metadata_props[0]) == (model.graph.input, model.metadata_props[0])


@pytest.mark.parametrize("annotated", ["x", "t", "y"])
def test_a_quantization_annotation_keeps_the_scale_that_it_names(annotated):
    model = parsed("t = Neg(x) u = Relu(t) y = Identity(u)")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(0.25), "scale"))
    annotation = model.graph.quantization_annotation.add(tensor_name=annotated)
    annotation.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="scale")
    graph = verified(model).graph
    assert (list(graph.quantization_annotation), [each.name for each in graph.initializer]) == ([annotation], ["scale"])


def test_a_model_with_maps_keeps_their_types():
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 18, "ai.onnx.ml": 3]>
        g (float[B, 2] x) => (seq(map(int64, float)) y) {
            same = Identity(x) y = ai.onnx.ml.ZipMap<classlabels_int64s = [4, 5]>(same) }""")
    simplified = verified(model)
    assert (operators(simplified), simplified.graph.output) == ("ZipMap", model.graph.output)


def test_the_pass_edits_in_place_and_says_when_nothing_is_left_to_do():
    model = onnx_ir.from_proto(parsed(REWRITES["target with zeros"][0]))
    assert [SimplifyPass()(model).modified for _ in range(2)] == [True, False]
    assert ([node.op_type for node in model.graph], str(model.graph.outputs[0].shape)) == (["Reshape"], "[B,S,1]")


def test_verifying_finds_a_difference_that_shows_only_at_an_edge():
    exact, lax = (SIZES + f"t = Concat<axis = 0>(b, {to}) y = Reshape(x, t)" for to in ("s, one", "back, one"))
    verdict = verify(*[result_of(request_for(parsed(nodes))) for nodes in (exact, lax)])
    assert (verdict.ok, "B=0" in verdict.text) == (False, True)


def test_a_new_node_does_not_take_the_name_of_an_old_one():
    nodes = 'a = Shape(x) b = Gather(a, s1) c = Unsqueeze(b, zero) ["Shape/shape"] y = ConstantOfShape(c)'
    names = [node.name for node in verified(parsed(nodes)).graph.node]
    assert len(set(names)) == len(names) == 2


def test_optional_outputs_that_nothing_reads_are_dropped():
    nodes = "u, mask = Dropout(x, , ) p, q = Split<num_outputs = 2>(u) y, first = Unique(p)"
    graph = verified(parsed(nodes, "float[2, 2, S] x")).graph
    assert [(len(node.input), len(node.output)) for node in graph.node] == [(1, 1), (1, 2), (1, 1)]


def test_nodes_with_the_same_operands_are_merged_by_their_attributes():
    nodes = " ".join(f"t{at} = LeakyRelu<alpha = {alpha}>(x)" for at, alpha in enumerate((0.1, 0.2, 0.2, 0.1)))
    assert verified(parsed(f"{nodes} y = Sum(t0, t1, t2, t3)")).graph.node[-1].input == ["t0", "t1", "t1", "t0"]
