"""A rewrite reads the caller's model in place, and gives onnx-ir only part of it. Nothing may change or get lost."""

import numpy as np
import onnx
import pytest
from onnx.numpy_helper import from_array, to_array

import symshape
from symshape.driver import request_for, result_of
from symshape.rewrite.rewriter import Rewriter
from symshape.rewrite.simplify import simplify
from tests import texts
from tests.rewrite.test_simplify import SIZES, branch, parsed, verified

WEIGHT = np.arange(400, dtype=np.float32).reshape(20, 20)


def weighted():
    """One weight is an initializer, and one is in a Constant node, under a name that is not its value's."""
    nodes = "v = Constant<value = float[1] {0}>() t = MatMul(x, w) u = MatMul(t, v) y = Identity(u)"
    model = parsed(nodes, "float[B, 20] x")
    model.graph.initializer.append(from_array(WEIGHT, "w"))
    model.graph.node[0].attribute[0].t.CopyFrom(from_array(-WEIGHT, "other"))
    return model


@pytest.mark.parametrize("rewrite", [symshape.simplify, symshape.make_static])
def test_the_result_has_the_weights_and_shares_nothing_with_the_original(rewrite):
    model = weighted()
    rewritten = rewrite(model, dims={"B": 2})
    assert model.SerializeToString() == weighted().SerializeToString()
    model.graph.initializer[-1].raw_data = model.graph.node[0].attribute[0].t.raw_data = bytes(WEIGHT.nbytes)
    stored = {each.name: to_array(each).tolist() for each in rewritten.graph.initializer}
    assert stored == {"w": WEIGHT.tolist(), "v": (-WEIGHT).tolist()}


@pytest.mark.parametrize("rewrite", [symshape.simplify, symshape.make_static])
@pytest.mark.parametrize("declared", ["float[]", "float[?, 0]", "float[M, 0]"])
def test_an_input_keeps_its_type_whatever_it_is_declared_as_an_output(rewrite, declared):
    model = texts.model(f"(float[2, 0] x) => (y, {declared} x)", "y = Neg(x)")
    assert rewrite(model).graph.input == model.graph.input


def test_external_data_is_named_as_it_was():
    model = weighted()
    for tensor, offset in ((model.graph.initializer[-1], 0), (model.graph.node[0].attribute[0].t, 1600)):
        onnx.external_data_helper.set_external_data(tensor, "weights.bin", offset, 1600)
        tensor.ClearField("raw_data")
    stored = {x.name: [entry.value for entry in x.external_data] for x in symshape.simplify(model).graph.initializer}
    assert stored == {"w": ["weights.bin", "0", "1600"], "v": ["weights.bin", "1600", "1600"]}


def test_remarks_on_the_graph_its_nodes_values_and_weights_stay():
    def parts(graph):
        node = next(each for each in graph.node if each.output == ["t"])
        named = [next(x for x in xs if x.name in ("t", "w")) for xs in (graph.value_info, graph.initializer)]
        return graph, node, *named

    model = weighted()
    model.graph.value_info.append(onnx.helper.make_tensor_value_info("t", 1, [None, 20], "", ["DATA_BATCH", ""]))
    for part in parts(model.graph):
        part.doc_string = "remark"
        part.metadata_props.add(key="by", value="exporter")
    found = parts(verified(model).graph)
    for part in found:
        assert part.doc_string == "remark"
        assert {each.key: each.value for each in part.metadata_props} == {"by": "exporter"}
    dim = found[2].type.tensor_type.shape.dim[0]
    assert (dim.dim_param, dim.denotation) == ("B", "DATA_BATCH")


def test_a_declared_type_stays_where_nothing_is_inferred_and_goes_with_its_value():
    model = parsed("gone = Identity(x) t = local.Unknown(gone) u = local.Unknown(t) y = Shape(u)")
    infos = [onnx.helper.make_tensor_value_info(name, 1, [name, 3]) for name in ("t", "u")]
    model.graph.value_info.extend([onnx.helper.make_tensor_value_info("gone", 1, ["B", "S"]), *infos])
    assert list(symshape.simplify(model).graph.value_info) == infos


def test_equal_constants_become_one_but_zeros_keep_their_signs():
    values = {"p": "float {0.0}", "q": "float {-0.0}", "r": "float {0.0}", "i": "int64 {1}", "j": "int32 {1}"}
    constants = " ".join(f"{name} = Constant<value = {value}>()" for name, value in values.items())
    graph = symshape.simplify(parsed(f"{constants} y = local.Unknown(x, p, q, r, i, j)")).graph
    assert graph.node[0].input == ["x", "p", "q", "p", "i", "j"]


def test_a_constant_that_a_body_reads_is_there_although_an_equal_one_comes_first():
    constants = "p = Constant<value = float {2}>() q = Constant<value = float {2}>() t = Mul(x, p) c = Less(s, b) "
    nodes = f"{SIZES} {constants} y = If(c) <{branch('then', 'r = Add(t, q)')}, {branch('else', 'r = Sub(t, q)')}>"
    assert [each.name for each in verified(parsed(nodes)).graph.initializer] == ["p"]


def test_nodes_that_are_never_loaded_are_counted():
    nodes = "k = Constant<value_ints = [3]>() unread = Neg(x) size = Shape(x) n = Mul(size, k) y = Expand(half, n)"
    rewriter = Rewriter(result_of(request_for(parsed(nodes, "float[2] x"))))
    removed = {kind: count for kind, count in rewriter.nodes_removed.items() if count}
    assert removed == {"Constant nodes made initializers": 1, "dead code": 1, "known values folded": 2}
    assert rewriter.nodes_before == 5


def test_folded_floats_are_counted_as_folded():
    rewriter = Rewriter(result_of(request_for(parsed("t = Sqrt(half) u = Exp(t) y = Mul(x, u)"))))
    simplify(rewriter)
    assert {kind: count for kind, count in rewriter.nodes_removed.items() if count} == {"constant subgraphs folded": 2}


@pytest.mark.parametrize(("code", "message"), [(99, "99"), (0, "'w' has no dtype")])
def test_a_weight_of_an_unknown_dtype_is_refused(code, message):
    model = weighted()
    model.graph.initializer[-1].data_type = code
    with pytest.raises(symshape.SymshapeError, match=message):
        symshape.simplify(model)
