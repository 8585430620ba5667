"""The table that OpenVINO rules register in, and the decoding that they share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain, permutations

from symshape.engine import Op, RuleTable
from symshape.expr import Dim, Expr, all_of, eq, ge, lt, symbols_of
from symshape.frontends.openvino.fusions import REMOVABLE, operands_from
from symshape.frontends.openvino.tensors import dtype_named
from symshape.ir import Node, Real, Tensor
from symshape.ir.graph import walk
from symshape.shapes.spans import span_of

RULES = RuleTable()
rule = RULES.register
MOST_ANCESTORS = 64
NARROW = ("int8", "uint8", "int16", "uint16")
# The operators that OpenVINO can fold, each with the types of operand that it may leave to the plugin all the same.
_FOLDS_EXCEPT = {
    **dict.fromkeys((
        "Broadcast", "Concat", "Convert", "ConvertLike", "Equal", "LogicalAnd", "LogicalNot", "LogicalOr", "NonZero",
        "OneHot", "Pad", "Range", "Reshape", "ScatterUpdate", "Select", "ShapeOf", "Slice", "Split", "Squeeze",
        "StridedSlice", "Tile", "Transpose", "Unsqueeze", "VariadicSplit",
    ), ()),
    **dict.fromkeys(("Multiply", "Sqrt"), NARROW),
    **dict.fromkeys((
        "Abs", "Add", "Ceiling", "Clamp", "Divide", "Floor", "FloorMod", "Gather", "Greater", "GreaterEqual", "Less",
        "LessEqual", "Maximum", "Minimum", "Mod", "Negative", "NotEqual", "Power", "ReduceMax", "ReduceMin",
        "ReduceProd", "ReduceSum", "Relu", "Round", "ScatterElementsUpdate", "ScatterNDUpdate", "Sign", "Subtract",
    ), (*NARROW, "uint32", "uint64", "float64")),
}  # fmt: skip


def index_dtype(op: Op, name: str) -> str:
    dtype = dtype_named(name)
    if dtype not in ("int32", "int64"):
        op.fail(f"the type of its indices must be 'i32' or 'i64', not {name!r}")
    return dtype


def ancestors(op: Op, follows: Callable[[Node], bool]) -> Iterator[Node | None]:
    """The nodes that make the operands, and behind each that it `follows`, those that make its own.

    None stands for an input of the graph, or for whatever lies too far back. Constants are left out.
    """
    graph, names = op.frame.graph, list(op.node.inputs)
    for name in names:
        if name not in graph.constants:
            node = graph.producer(name) if len(names) < MOST_ANCESTORS else None
            yield node
            if node is not None and node.inputs and follows(node):
                names += [each for each in node.inputs if each not in names]


def is_folded(op: Op) -> bool:
    """Whether OpenVINO is sure to compute the node from constants as it loads the model, which follows the spec."""

    def has_folding_kernel(node: Node) -> bool:
        types = {getattr(op.frame.values[name], "dtype", None) for name in node.inputs if name}
        return node.operator.name in _FOLDS_EXCEPT and types.isdisjoint(_FOLDS_EXCEPT[node.operator.name])

    nodes = chain([op.node], ancestors(op, lambda node: True))
    return all(node is not None and has_folding_kernel(node) for node in nodes)


def may_be_constant(x: Tensor) -> bool:
    numbers = [each.numerator if isinstance(each, Real) else each for each in (*(x.dims or ()), *(x.data or ()))]
    return all(symbol.kind == "unknown" for symbol in symbols_of(*[e for e in numbers if isinstance(e, Expr)]))


def may_be_number(op: Op, x: Tensor) -> bool:
    """Whether OpenVINO may hold it as a constant of one element."""
    return may_be_constant(x) and (x.dims is None or op.decide(eq(x.size, 1)) is not False)


def may_lose_axes(op: Op, rank: int) -> bool:
    """Whether a Maximum or Minimum of this rank may become one Clamp with the opposite one before it.

    That takes two constant limits of one element each. A Clamp has the shape of its data, whatever axes they had.
    """
    values, kind = op.frame.values, op.node.operator.name

    def is_smaller(name: str) -> bool:
        """In the main graph, a constant with constant limits is folded first."""
        folds = name in op.frame.graph.constants and values[name].dtype not in _FOLDS_EXCEPT[kind]
        return len(values[name].dims or ()) < rank and not (folds and op.frame.owner is None)

    if not any(may_be_number(op, values[op.node.inputs[1 - at]]) for at in operands_from(op.node, "extremum")):
        return False
    before = filter(None, ancestors(op, lambda node: node.operator.name in REMOVABLE))
    pairs = [node.inputs for node in before if {kind, node.operator.name} == {"Maximum", "Minimum"}]
    return any(is_smaller(x) and may_be_number(op, values[limit]) for pair in pairs for x, limit in permutations(pair))


def is_drawn(op: Op) -> bool:
    """Whether the operands come from random numbers, which OpenVINO may draw more than once in a run."""
    found = ancestors(op, lambda node: node.operator.name != "ShapeOf")
    return any(node.operator.name == "RandomUniform" for node in walk([*filter(None, found)]))


def are_in_range(op: Op, indices: Tensor, dim: Dim, wraps: bool) -> bool:
    low, high, *_ = span_of(indices)
    return low is not None and high is not None and op.proves(all_of(ge(low, -dim if wraps else 0), lt(high, dim)))


def axis_of(op: Op, axis: Tensor, rank: int) -> int:
    """An axis that is given as an operand."""
    return op.axis(op.scalar(axis), rank)
