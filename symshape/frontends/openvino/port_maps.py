"""How the bodies of If, Loop and TensorIterator are joined to their node."""

from __future__ import annotations

from typing import NamedTuple
from xml.etree.ElementTree import Element

from symshape.errors import LoadError
from symshape.frontends.openvino.document import integer
from symshape.frontends.openvino.wiring import Layer, Wiring


class Slicing(NamedTuple):
    """How an input is cut up, a part for each iteration. A negative end counts from the back; -1 is the very end."""

    axis: int
    start: int
    end: int
    stride: int
    part_size: int


class BodyInput(NamedTuple):
    """Where one Parameter of a body gets its value."""

    operand: int | None  # None for the iteration's number.
    slicing: Slicing | None = None
    back_edge: int | None = None  # The Result that gives it from the second iteration on.


class BodyOutput(NamedTuple):
    """One output of the node: a Result's last value, or all its values joined along an axis."""

    result: int
    axis: int | None = None


class PortMap(NamedTuple):
    """Parameters and Results are given by their positions in the body."""

    inputs: tuple[BodyInput, ...]
    outputs: tuple[BodyOutput, ...]
    condition: int | None  # The Result that says whether another iteration follows.


def port_map(layer: Layer, tag: str, body: Wiring) -> PortMap:
    entries = layer.child(tag)
    parameters = [each.id for each in body.of_type("Parameter")]
    results = {each.id: position for position, each in enumerate(body.of_type("Result"))}

    def result_of(entry: Element, key: str) -> int:
        if (number := integer(entry, key)) not in results:
            raise LoadError(f"{layer.type} {layer.name!r} takes layer {number} of its body for a Result")
        return results[number]

    back_edges = {integer(e, "to-layer"): result_of(e, "from-layer") for e in layer.element.iterfind("back_edges/edge")}
    feeds: dict[int, BodyInput] = {}
    for entry in entries.iterfind("input"):
        inner, outer = integer(entry, "internal_layer_id"), integer(entry, "external_port_id")
        if entry.get("purpose") == "current_iteration":
            feeds[inner] = BodyInput(None)
        elif outer in layer.inputs:
            feeds.setdefault(inner, BodyInput(layer.inputs.index(outer), _slicing(entry), back_edges.get(inner)))
    if feeds.keys() != set(parameters):
        raise LoadError(f"the <{tag}> of {layer.type} {layer.name!r} must give each Parameter of the body an input")

    outputs = sorted(entries.iterfind("output"), key=lambda entry: integer(entry, "external_port_id"))
    # Only the order of the outputs is used, because some writers number them as ports and others from 0.
    yields = tuple(
        BodyOutput(result_of(entry, "internal_layer_id"), integer(entry, "axis") if "axis" in entry.attrib else None)
        for entry in outputs
        if integer(entry, "external_port_id") >= 0
    )
    if len(yields) != len(layer.outputs):
        raise LoadError(f"the <{tag}> of {layer.type} {layer.name!r} must give each of its outputs one Result")
    tests = [
        result_of(entry, "internal_layer_id") for entry in outputs if entry.get("purpose") == "execution_condition"
    ]
    return PortMap(tuple(feeds[number] for number in parameters), yields, tests[0] if tests else None)


def _slicing(entry: Element) -> Slicing | None:
    if "axis" not in entry.attrib:
        return None
    defaults = {"axis": None, "start": 0, "end": -1, "stride": 1, "part_size": 1}
    return Slicing(*[integer(entry, key, default) for key, default in defaults.items()])
