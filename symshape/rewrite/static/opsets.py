"""Raising a model's opset, where its own lacks an operator that padding needs."""

from __future__ import annotations

import copy
from collections.abc import Sequence

import onnx
import onnx.inliner
import onnx.version_converter

from symshape.errors import ShapeError
from symshape.expr import Formula, symbols_of
from symshape.frontends.onnx.loading import read_proto
from symshape.input_shapes import with_input_shapes
from symshape.ir import Graph
from symshape.ir.values import dims_in
from symshape.result import Result
from symshape.rewrite.graphs import proto_nodes
from symshape.rewrite.static.operators import is_lowered

# CumSum, Range and ScatterElements came in opset 11.
_FOR_PADDING = 11
# The first opset in which ScatterElements combines its updates in this way.
_FOR_COMBINER = {"Add": 16, "Sub": 16, "Mul": 16, "Min": 18, "Max": 18}
_MARK = "/symshape.mark"


def with_needed_opset(result: Result, bounds: Sequence[Formula]) -> tuple[Result, tuple[int, int] | None]:
    """The analysis of a model whose opset will do, and the old and new opset if it was raised.

    The values that the bounds and the model's own conditions speak of keep their paths.
    """
    program = result.program
    model: onnx.ModelProto = program.source
    opset = next((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), None)
    needed = _needed(result)
    if needed <= (opset or 0):
        return result, None
    formulas, marked = [*bounds, *[stated.formula for stated in program.stated]], copy.copy(model)
    _mark(marked.graph, program.graph, "", {anchor.value for formula in formulas for anchor in formula.anchors})
    try:
        raised = _inlined(marked)
        if opset is None:
            raised.opset_import.add(domain="", version=needed)
        else:
            raised = onnx.version_converter.convert_version(raised, needed)
    except (
        RuntimeError,
        ValueError,
        onnx.version_converter.ConvertError,
        onnx.shape_inference.InferenceError,
    ) as error:
        raise ShapeError(
            f"padding this model needs opset {needed}, and onnx's converter cannot raise it from {opset}: {error}\n"
            f"  export it with opset {needed} or later"
        ) from None
    _restore_names(raised.graph)
    onnx.helper.set_model_props(raised, {entry.key: entry.value for entry in model.metadata_props})
    # Inputs may have been given other shapes, and the converter knows nothing of that.
    converted = read_proto(raised, program.folder, program.path)
    shapes = {each.name: each.type.dims for each in program.graph.inputs if each.name in program.reshaped}
    converted = with_input_shapes(converted, shapes) if shapes else converted
    return result.rerun(program=converted._replace(stated=program.stated)), (opset and (opset, needed)) or None


def _mark(proto: onnx.GraphProto, graph: Graph, path: str, kept: set[str]) -> None:
    """The converter renames the outputs of a node that it replaces, so each kept value gets a reader that names it.

    It also adds nodes. The label of a node with no name counts those before it, so one with bodies takes it as a name.
    """
    for node in list(proto.node):
        outputs = list(filter(None, node.output))
        proto.node.extend(onnx.helper.make_node("Identity", [x], [x + _MARK]) for x in outputs if path + x in kept)
        for each in node.attribute:
            if each.HasField("g") and outputs and (owner := graph.producer(outputs[0])):
                node.name = owner.name
                _mark(each.g, owner.operator.bodies[each.name], f"{path}{owner.name}/{each.name}/", kept)


def _restore_names(proto: onnx.GraphProto) -> None:
    nodes = proto_nodes(proto)
    old = {node.input[0]: name.removesuffix(_MARK) for node in nodes for name in node.output if name.endswith(_MARK)}
    for names in (each for node in nodes for each in (node.input, node.output)):
        names[:] = [old.get(name, name) for name in names]


def _inlined(model: onnx.ModelProto) -> onnx.ModelProto:
    """onnx's inliner ignores the defaults of a function's attributes, so each call is given them first.

    Callers go before the functions that they call, since a call may pass on an attribute that was itself left out.
    """
    pending = {(each.domain, each.name) for each in model.functions}
    while pending:
        defaults = {(each.domain, each.name, each.overload): each.attribute_proto for each in model.functions}
        for node in proto_nodes(model.graph, *model.functions):
            given = {each.name for each in node.attribute}
            own = defaults.get((node.domain, node.op_type, node.overload), ())
            node.attribute.extend([each for each in own if each.name not in given])
        callers = [each for each in model.functions if (each.domain, each.name) in pending]
        outermost = pending - {(node.domain, node.op_type) for node in proto_nodes(*callers)} or pending
        model = onnx.inliner.inline_selected_functions(model, sorted(outermost))
        pending = pending - outermost
    return model


def _needed(result: Result) -> int:
    operators = {node.operator for frame in result.root.family() for node in frame.graph.nodes}
    own = [operator.name for operator in operators if operator.domain == "symshape"]
    has_data_size = any(symbols_of(*map(frame.scope.simplify, dims_in(x))) for _, frame, x in result.values())
    must_go = own or any(each.bodies or is_lowered(each.domain, each.name) for each in operators)
    has_settings = any(origin.element for origin in map(result.origins.__getitem__, result.symbols))
    least = _FOR_PADDING if has_data_size or must_go or has_settings else 0
    return max([least, *[_FOR_COMBINER.get(name[-3:], 0) for name in own]])
