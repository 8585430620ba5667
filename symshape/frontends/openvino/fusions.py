"""Which nodes OpenVINO may merge with their neighbours, and then compute differently.

The engine shares a result between nodes with one operator and equal operands. So these nodes get operators of their
own, and only their rules pay for a look at the graph.
"""

from __future__ import annotations

from functools import cache

from symshape.ir import Graph, Node, Operator

_IN_FLOAT32 = frozenset({"Ceiling", "Floor", "FloorMod", "Mod", "Power", "ReLU", "Relu", "Round", "Sigmoid", "Sqrt"})
_EXTREMA = frozenset({"Clamp", "Maximum", "Minimum"})
_ARITHMETIC = _IN_FLOAT32 | _EXTREMA | {"Abs", "Add", "Divide", "Multiply", "Negative", "SquaredDifference", "Subtract"}
# OpenVINO drops one of these if it changes nothing, and moves some in front of a reduction.
REMOVABLE = frozenset({
    "Broadcast", "Concat", "Convert", "ConvertLike", "Gather", "Identity", "Pad", "Reshape", "Slice", "Squeeze",
    "StridedSlice", "Tile", "Transpose", "Unsqueeze",
})  # fmt: skip
_NOTHING = frozenset[str]()


class _Fusable(Operator):
    __slots__ = ("sources",)

    def __init__(self, plain: Operator, sources: tuple[frozenset[str], ...]) -> None:
        super().__init__(plain.name, plain.domain, plain.version, plain.attributes, plain.outputs)
        self.sources = sources


def operands_from(node: Node, source: str) -> list[int]:
    """The positions of the operands that come from a source, which is one of these.

    "broadcast": a Broadcast makes it.
    "reduction": it is a reduction's result, after any number of steps that may become part of that kernel.
    "fraction": as "reduction", where one of the steps may leave a fraction.
    "float32": an operator that takes integers through f32 makes it, with at most extrema since.
    "extremum": a Maximum or a Minimum makes it, with at most removable nodes since.
    "abs": the node is a Concat that an Abs reads, and OpenVINO may move that in front of it.
    "measured": the node is a Broadcast or a Select whose shape a ShapeOf may come to read.
    """
    sources = node.operator.sources if isinstance(node.operator, _Fusable) else ()
    return [at for at, each in enumerate(sources) if source in each]


def mark(graph: Graph, is_body: bool) -> Graph:
    """Prepare the nodes for `operands_from`."""
    fusable, sources = cache(_Fusable), dict[str, frozenset[str]]()
    from_data = {each.name for each in graph.inputs}
    read_by_abs = {name for node in graph.nodes if node.operator.name == "Abs" for name in node.inputs}
    measured = set(graph.outputs if is_body else ())
    for node in reversed(graph.nodes):
        if node.operator.name == "ShapeOf" or node.operator.bodies or not measured.isdisjoint(node.outputs):
            measured.update(node.inputs)
    for at, node in enumerate(graph.nodes):
        kind, given = node.operator.name, tuple([sources.get(name, _NOTHING) for name in node.inputs])
        if kind in _ARITHMETIC and any(given):
            graph.nodes[at] = node._replace(operator=fusable(node.operator, given))
        elif kind == "Concat" and not read_by_abs.isdisjoint(node.outputs):
            graph.nodes[at] = node._replace(operator=fusable(node.operator, (frozenset({"abs"}),) * len(given)))
        elif kind in ("Broadcast", "Select") and not measured.isdisjoint(node.outputs):
            graph.nodes[at] = node._replace(operator=fusable(node.operator, (frozenset({"measured"}),) * len(given)))
        if made := _own_sources(kind) | (_handed_on(node, given, from_data) if any(given) else _NOTHING):
            sources |= dict.fromkeys(node.outputs, made)
        if kind != "ShapeOf" and not from_data.isdisjoint(node.inputs):
            from_data.update(node.outputs)
    graph.reindex()
    return graph


def _own_sources(kind: str) -> frozenset[str]:
    if kind in ("Maximum", "Minimum"):
        return frozenset({"extremum"})
    if kind == "Broadcast" or kind in _IN_FLOAT32:
        return frozenset({"broadcast" if kind == "Broadcast" else "float32"})
    return frozenset({"reduction", "float32"}) if kind.startswith("Reduce") else _NOTHING


def _handed_on(node: Node, given: tuple[frozenset[str], ...], from_data: set[str]) -> set[str]:
    kind, found = node.operator.name, set[str]()
    if kind in _ARITHMETIC or kind in REMOVABLE:
        # A step joins a reduction only if its other operands are constants, as sizes may turn out to be.
        data = [name for name in node.inputs if name in from_data]
        joined = [each for name, each in zip(node.inputs, given) if data in ([], [name])]
        found = found.union(*joined) & {"reduction", "fraction"}
    if found and kind in ("Divide", "Power", "Sigmoid", "Sqrt"):
        found.add("fraction")
    if (kind in _EXTREMA or kind in REMOVABLE) and any("float32" in each for each in given):
        found.add("float32")
    if kind in REMOVABLE and any("extremum" in each for each in given):
        found.add("extremum")
    return found
