"""Dynamic dims of 1, which the CPU plugin may stretch where the spec does not, or take for unstretched."""

from __future__ import annotations

from symshape.engine import Op
from symshape.expr import Dim, Expr, all_of, any_of, eq, lt, maximum, minimum, ne
from symshape.frontends.openvino.fusions import operands_from
from symshape.ir import NotKnown, Shape, Tensor


def stretched_dim(op: Op, own: Dim, other: Dim, why: str, axis: int) -> Dim:
    """A dim that the spec keeps, but that the CPU plugin may broadcast to another operand's if it is 1."""
    if other == 1 or own == other or op.assume(any_of(ne(own, 1), eq(other, 1)), why):
        return own
    return op.unknown_size(f"it is not known that {why}", minimum(own, other), maximum(own, other), label=axis)


def assume_unstretched(op: Op, own: Shape | None, *others: Shape | None) -> None:
    """Where a dynamic 1 in `own` is broadcast against dynamic dims, OpenVINO may take the result's dim for that one.

    A later ShapeOf then gives the 1, if an earlier one has read it. Call this after broadcasting, which may settle it.
    """
    shapes = [reversed(shape or ()) for shape in (own, *others)]
    why = "OpenVINO may give a later ShapeOf the 1 that is broadcast here"
    for from_end, (dim, *rest) in enumerate(zip(*shapes) if operands_from(op.node, "measured") else (), 1):
        stays = any_of(ne(dim, 1), all_of(*[eq(each, 1) for each in rest]))
        if op.proves(stays) or not _may_be_dynamic(op, -from_end, dim, *rest):
            continue
        if not op.proves(lt(dim, 2)):
            op.rely_on(op.scope.simplify_condition(stays), why)
        elif any(op.simplify(dim) in (x.data or ()) for x in op.frame.values.values() if isinstance(x, Tensor)):
            raise NotKnown(why)  # The dim is there to be broadcast, so no real run would meet an assumption.


def _may_be_dynamic(op: Op, axis: int, *dims: Dim) -> bool:
    """Whether OpenVINO may not know these dims, of which the first is on this axis of the first operand.

    Once a bound has fixed a dynamic dim of an input, a number may be dynamic too.
    """
    if all(isinstance(dim, Expr) for dim in dims):
        return True
    graph, name = op.frame.graph, op.node.inputs[0]
    sizes = (symbol.expr for symbol in op.frame.run.pool.symbols.values() if symbol.kind == "input")
    if name in graph.constants or not any(isinstance(op.simplify(size), int) for size in sizes):
        return False
    types = op.remembered(graph, lambda: {each.name: each.type for each in graph.inputs} | dict(graph.declared()))
    said = types[name].dims if name in types else None
    return said is None or len(said) < -axis or not isinstance(said[axis], int)


def with_parameters(op: Op, x: Tensor, *parameters: Shape | None) -> Tensor:
    """The data's type, for an operator whose parameters should only broadcast to the data."""
    dims = x.dims
    for shape in parameters:
        if dims is None or shape is None:
            return Tensor(x.dtype, None)
        if len(shape) > max(len(dims), 1):
            raise NotKnown("a parameter has more axes than the data")
        pairs = enumerate(zip(dims, (1,) * (len(dims) - len(shape)) + shape))
        dims = tuple([stretched_dim(op, *pair, "the data is not broadcast to a parameter", at) for at, pair in pairs])
    return Tensor(x.dtype, dims)
