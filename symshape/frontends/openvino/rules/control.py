"""If, Loop, TensorIterator and variables."""

from __future__ import annotations

from collections.abc import Sequence

from symshape.engine import Op
from symshape.engine.control import branch, truth
from symshape.engine.forward import run_graph
from symshape.engine.frame import Frame
from symshape.engine.loops import Looped, Step, loop
from symshape.errors import LoadError
from symshape.expr import Condition, Dim, ge
from symshape.frontends.openvino.port_maps import Feed, PortMap, Slicing
from symshape.frontends.openvino.rules.table import rule
from symshape.ir import UNKNOWN, Graph, NotKnown, Tensor, Value
from symshape.shapes import blocks, spans

# Converters give a while loop a trip count of -1, or one near the largest integer.
_NO_LIMIT = 2**62


@rule("ReadValue", view=True)
def read_value(op: Op, state: Tensor | None = None, initial: Tensor | None = None) -> Tensor:
    """The state is an input of the graph. On the first call it is the initial value."""
    if state is None:
        raise NotKnown("a variable that is read inside a body is not followed")
    return state


@rule("Assign", view=True)
def assign(op: Op, x: Tensor) -> Tensor:
    return x


@rule("If")
def if_(op: Op, test: Tensor, *others: Tensor, then_port_map: PortMap, else_port_map: PortMap) -> list[Value]:
    operands = (test, *others)
    first, second = ([_operand(op, operands, feed) for feed in each.feeds] for each in (then_port_map, else_port_map))
    return branch(op, test, ("then_body", "else_body"), (first, second))


@rule("Loop")
def loop_(op: Op, count: Tensor, test: Tensor, *others: Tensor, body: Graph, port_map: PortMap) -> list[Value]:
    limit = op.scalar(count) if count.data else None
    endless = limit is not None and (op.decide(ge(limit, 0)) is False or op.proves(ge(limit, _NO_LIMIT)))
    counted = endless or (limit is not None and op.assume(ge(limit, 0), "a negative trip count means no limit"))
    limit = limit if counted and not endless else None
    return _iterated(op, (count, test, *others), body, port_map, limit, truth(test) if counted else None, counted)


@rule("TensorIterator")
def tensor_iterator(op: Op, *operands: Tensor, body: Graph, port_map: PortMap) -> list[Value]:
    counts = [_parts(op, _operand(op, operands, feed), feed.slicing) for feed in port_map.feeds if feed.slicing]
    if not counts:
        raise NotKnown("it slices no input, so the number of iterations is not known")
    for count in counts[1:]:
        op.require_equal(counts[0], count, "the sliced inputs must have equally many parts")
    return _iterated(op, operands, body, port_map._replace(condition=None), counts[0], True, True)


def _iterated(
    op: Op,
    operands: Sequence[Tensor],
    body: Graph,
    ports: PortMap,
    limit: Dim | None,
    starts: Condition | None,
    counted: bool,
) -> list[Value]:
    """Unless it is `counted`, a trip count that we cannot tell may end the loop at any time."""
    first = [None if feed.operand is None else _part(op, operands[feed.operand], feed.slicing) for feed in ports.feeds]
    back_edges = {at: feed.back_edge for at, feed in enumerate(ports.feeds) if feed.back_edge is not None}

    def iterate(frame: Frame, number: Dim, state: list[Value]) -> Step:
        inputs: list[Value] = [
            Tensor(each.type.dtype, (1,) if each.type.dims else (), (number,)) if value is None else value
            for each, value in zip(body.inputs, first)
        ]
        for at, value in zip(back_edges, state):
            inputs[at] = value
        results = run_graph(frame, inputs)
        test = None if ports.condition is None or _hands_on_its_test(op, body, ports) else results[ports.condition]
        again = True if test is None else truth(test) if isinstance(test, Tensor) else None
        carried = [results[result] for result in back_edges.values()]
        return Step(again if counted else None, carried, [results[each.result] for each in ports.yields])

    looped = loop(op, "body", limit, starts, [first[at] or UNKNOWN for at in back_edges], iterate)
    last = dict(zip(back_edges.values(), looped.carried))
    # Of two Parameters that one Result feeds, neither says what it is when there are no trips.
    sole = [result for result in last if list(back_edges.values()).count(result) == 1]
    return [
        last[result] if axis is None and result in sole else _emitted(op, looped, position, axis)
        for position, (result, axis) in enumerate(ports.yields)
    ]


def _hands_on_its_test(op: Op, body: Graph, ports: PortMap) -> bool:
    """Whether the body's condition is just the one that started the loop, as in a converted `for`."""
    return ports.condition is not None and any(
        feed.operand is not None
        and op.node.inputs[feed.operand] == op.node.inputs[1]
        and all(result is None or body.outputs[result] == each.name for result in (ports.condition, feed.back_edge))
        for each, feed in zip(body.inputs, ports.feeds)
    )


def _emitted(op: Op, looped: Looped, position: int, joined_axis: int | None) -> Tensor:
    """What the last iteration gave, or what all gave, joined along an axis."""
    ran = op.assume(ge(looped.trips, 1), "a loop with no trips leaves its output undefined", learn=False)
    if looped.emitted is None or not ran:
        op.note("not_inferred", "the loop may not run, and then the shape of its output is undefined")
        return UNKNOWN
    items = looped.emitted[position]
    if items.axes is None:
        return Tensor(items.dtype, None)
    joined = None if joined_axis is None else op.axis(joined_axis, len(items.axes))
    dims = []
    for at, (low, high, _) in enumerate(items.axes):
        times = looped.trips if at == joined else 1
        most, why = None if high is None else high * times, "a dim of what the iterations give"
        dims.append(low * times if low == high else op.data_size(low * times, most, why, label=f"out{position}_{at}"))
    return Tensor(items.dtype, tuple(dims))


def _operand(op: Op, operands: Sequence[Tensor], feed: Feed) -> Tensor:
    if feed.operand is None:
        raise LoadError(f"{op.node.operator} {op.node.name!r} has no iterations to number")
    return operands[feed.operand]


def _part(op: Op, x: Tensor, slicing: Slicing | None) -> Tensor:
    if slicing is None or x.dims is None:
        return x if slicing is None else Tensor(x.dtype, None)
    axis = op.axis(slicing.axis, x.rank)
    dims = op.require_sizes((*x.shape[:axis], slicing.part_size, *x.shape[axis + 1 :]))
    return Tensor(x.dtype, dims, None, spans.loosened(x))


def _parts(op: Op, x: Tensor, slicing: Slicing) -> Dim:
    axis, start, end, stride, part_size = slicing
    dim = x.shape[op.axis(axis, x.rank)]
    low, high = (start, end) if stride > 0 else (end, start)
    if abs(stride) != part_size or low < 0 or not (high < 0 or high == dim):
        # The spec counts such an end in, and the CPU plugin leaves it out.
        return op.unknown_size("runtimes differ on how many parts these ends give", 1, dim, label="parts")
    length = (dim + high + 1 if high < 0 else high) - low
    op.require(ge(length, 1), "there must be something to iterate over")
    return blocks.whole_quotient(op, length, part_size, "the sliced axis must be made of whole parts")
