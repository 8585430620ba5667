"""From the layers of an IR document to a graph."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from symshape.engine.frame import DEEPEST_NESTING
from symshape.errors import LoadError
from symshape.expr.names import respell
from symshape.files import KeptFile
from symshape.frontends.openvino import fusions, rules, tensors
from symshape.frontends.openvino.document import attribute
from symshape.frontends.openvino.port_maps import port_map
from symshape.frontends.openvino.wiring import Layer, Port, Wiring
from symshape.ir import Constant, Declared, Graph, Input, Node, Operator
from symshape.ir.ordering import arrange

_ONE_LOOP_BODY = {"body": "port_map"}
_BODIES = {
    "If": {"then_body": "then_port_map", "else_body": "else_port_map"},
    "Loop": _ONE_LOOP_BODY,
    "TensorIterator": _ONE_LOOP_BODY,
}


class Reader:
    """Reads one model. A variable's state is one more input, and what is assigned to it one more output."""

    def __init__(self, weights: KeptFile) -> None:
        self.ranges: list[str] = []  # The bounds that the inputs' shapes give, such as `x_0 <= 8`.
        self.input_layers: dict[str, int] = {}  # The Parameter or ReadValue of each input.
        self._weights = weights
        self._symbols: set[str] = set()
        self._operators: dict[Hashable, Operator] = {}

    def graph(self, wiring: Wiring, depth: int = 0) -> Graph:
        if depth > DEEPEST_NESTING:
            raise LoadError(f"bodies nest more than {DEEPEST_NESTING} deep")
        inputs, states, outputs, assigned = list[Input](), list[Input](), list[str](), list[str]()
        nodes, constants = list[Node](), dict[str, Constant]()
        for layer in wiring.layers.values():
            operands, results = wiring.operands(layer), wiring.results(layer)
            if layer.type == "Result":
                outputs.append(_only(layer, operands, "input"))
            elif layer.type in ("Const", "Constant"):
                name = _only(layer, results, "output")
                constants[name] = tensors.stored(self._weights, name, layer.data, *layer.outputs.values())
            elif layer.type == "Parameter":
                inputs.append(self._input(_only(layer, results, "output"), layer, "shape", "element_type", depth))
            else:
                if layer.type == "ReadValue" and not depth:
                    _only(layer, results, "output")
                    name = wiring.value_names.take(layer.data.get("variable_id") or "state")
                    states.append(self._input(name, layer, "variable_shape", "variable_type", depth))
                    operands.insert(0, name)
                elif layer.type == "ReadValue":
                    operands.insert(0, "")
                results = results or [wiring.value_names.take(layer.name)]
                if layer.type == "Assign" and not depth:
                    assigned += results
                nodes.append(Node(self._operator(layer, len(results), depth), operands, results, layer.name))
        if not depth:
            outputs = list(dict.fromkeys(outputs + assigned))
        graph = Graph(inputs + states, outputs, nodes, constants, lambda: _declared_types(wiring))
        return fusions.mark(arrange(graph), depth > 0)

    def _input(self, name: str, layer: Layer, shape_key: str, type_key: str, depth: int) -> Input:
        (port,) = layer.outputs.values()
        dtype = tensors.dtype_named(layer.data.get(type_key)) or tensors.dtype_named(port.get("precision"))
        shape = tensors.dim_ranges(layer.data.get(shape_key, tensors.port_shape(port)), name)
        if not depth:
            self.input_layers[name] = layer.id
        if shape is None:
            return Input(name, Declared(dtype, None))
        dims = [
            low if low == high else None if depth else self._symbol(name, axis, low, high)
            for axis, (low, high) in enumerate(shape)
        ]
        return Input(name, Declared(dtype, tuple(dims)))

    def _symbol(self, name: str, axis: int, low: int, high: int | None) -> str:
        symbol = respell(f"{respell(name, ()).rstrip('_')}_{axis}", self._symbols)
        self._symbols.add(symbol)
        if low:
            self.ranges.append(f"{symbol} >= {low}")
        if high is not None:
            self.ranges.append(f"{symbol} <= {high}")
        return symbol

    def _operator(self, layer: Layer, outputs: int, depth: int) -> Operator:
        domain = layer.element.get("version", "") if layer.opset is None else ""
        key = (layer.type, domain, layer.opset, outputs, *layer.data.items())
        if key in self._operators:
            return self._operators[key]
        attributes: dict[str, Any] = {name: attribute(name, text) for name, text in layer.data.items()}
        bodies = _BODIES.get(layer.type, {}) if layer.opset is not None else {}
        for role, tag in bodies.items():
            body = Wiring(layer.child(role))
            attributes[role], attributes[tag] = self.graph(body, depth + 1), port_map(layer, tag, body)
            if layer.type == "If":
                attributes[role].outputs = [attributes[role].outputs[each.result] for each in attributes[tag].outputs]
                attributes[role].reindex()
        kind = layer.type if layer.opset is None else rules.spelling(layer.type)
        operator = Operator(kind, domain, layer.opset or 1, attributes, outputs)
        if not bodies:
            self._operators[key] = operator
        return operator


def _only(layer: Layer, names: list[str], side: str) -> str:
    if len(names) != 1:
        raise LoadError(f"{layer.type} {layer.name!r} must have one {side}, but has {len(names)}")
    return names[0]


def _declared_types(wiring: Wiring) -> dict[str, Declared]:
    return {
        wiring.names[Port(layer.id, number)]: tensors.declared_type(port)
        for layer in wiring.layers.values()
        if layer.inputs and layer.type != "ReadValue"
        for number, port in layer.outputs.items()
    }
