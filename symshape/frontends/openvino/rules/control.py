"""If, Loop, TensorIterator and variables."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

from symshape.engine import Op
from symshape.engine.control import branch, truth
from symshape.engine.forward import run_graph
from symshape.engine.loops import LoopResult, Step, loop
from symshape.errors import LoadError
from symshape.expr import Condition, Dim, all_of, eq, ge, select
from symshape.frontends.openvino.port_maps import BodyInput, BodyOutput, PortMap, Slicing
from symshape.frontends.openvino.rules.elementwise import identity
from symshape.frontends.openvino.rules.table import rule
from symshape.ir import UNKNOWN, Axis, Graph, NotKnown, Tensor, Value
from symshape.shapes import blocks, sequences, spans

# Converters give a while loop a trip count of -1, or one near the largest integer.
_NO_LIMIT = 2**62

rule("Assign", view=True)(identity)


@rule("ReadValue", view=True)
def read_value(op: Op, state: Tensor | None = None, initial: Tensor | None = None) -> Tensor:
    """The state is an input of the graph. On the first call it is the initial value."""
    if state is None:
        raise NotKnown("a variable that is read inside a body is not followed")
    return state


@rule("If", lax_runtime="openvino")
def if_(op: Op, test: Tensor, *others: Tensor, then_port_map: PortMap, else_port_map: PortMap) -> list[Value]:
    operands = (test, *others)
    first, second = ([_operand(op, operands, feed) for feed in each.inputs] for each in (then_port_map, else_port_map))
    results = branch(op, test, ("then_body", "else_body"), (first, second))
    return [_with_merged_rank(op, x, name) if isinstance(x, Tensor) else x for x, name in zip(results, op.node.outputs)]


@rule("Loop")
def loop_(op: Op, count: Tensor, test: Tensor, *others: Tensor, body: Graph, port_map: PortMap) -> list[Value]:
    limit = op.scalar(count) if count.data else None
    endless = limit is not None and (op.decide(ge(limit, 0)) is False or op.proves(ge(limit, _NO_LIMIT)))
    counted = endless or (limit is not None and op.assume(ge(limit, 0), "a negative trip count means no limit"))
    limit = limit if counted and not endless else None
    return _infer_loop(op, (count, test, *others), body, port_map, limit, truth(test) if counted else None, counted)


@rule("TensorIterator")
def tensor_iterator(op: Op, *operands: Tensor, body: Graph, port_map: PortMap) -> list[Value]:
    """OpenVINO drops an input that the body does not use, so only the others count the iterations."""
    used = {*body.outputs, *[name for node in body.nodes if body.feeds_output(node) for name in node.inputs]}
    feeds = [feed for each, feed in zip(body.inputs, port_map.inputs) if each.name in used]
    counts = [_slice_count(op, _operand(op, operands, feed), feed.slicing) for feed in feeds if feed.slicing]
    if not counts:
        raise NotKnown("its body uses no sliced input, so the number of iterations is not known")
    for count in counts[1:]:
        op.require_equal(counts[0], count, "the sliced inputs must have equally many parts")
    return _infer_loop(op, operands, body, port_map._replace(condition=None), counts[0], True, True)


def _with_merged_rank(op: Op, x: Tensor, name: str) -> Tensor:
    """Where one branch gives a scalar and the other a vector, OpenVINO makes the scalar a vector of one."""
    if x.cases and all(case.dims is not None and case.rank <= 1 for _, case in x.cases):
        length = x.cases[-1][1].size
        for condition, case in x.cases[-2::-1]:
            length = select(condition, case.size, length)
        return Tensor(x.dtype, (length,))
    # A branch that cannot run here was not inferred, so only the file can tell that it gives a vector.
    if x.dims == () and (claim := op.frame.graph.declared().get(name)) and claim.dims:
        op.note("not_inferred", f"{name!r} is a scalar in the branch that runs, but the file has it as a vector")
        return Tensor(x.dtype, None)
    return x if x.data else x._replace(span=None, content=None)  # The CPU plugin may leave such an output unwritten.


def _infer_loop(
    op: Op,
    operands: Sequence[Tensor],
    body: Graph,
    ports: PortMap,
    limit: Dim | None,
    starts: Condition | None,
    counted: bool,
) -> list[Value]:
    """`counted` is False if the trip count is unknown, so that the loop may end after any iteration."""
    first = [
        None if feed.operand is None else _one_slice(op, operands[feed.operand], feed.slicing) for feed in ports.inputs
    ]
    back_edges = {at: feed.back_edge for at, feed in enumerate(ports.inputs) if feed.back_edge is not None}

    def iterate(inner: Op, number: Dim, state: list[Value]) -> Step:
        inputs: list[Value] = [
            Tensor(each.type.dtype, (1,) if each.type.dims else (), (number,)) if value is None else value
            for each, value in zip(body.inputs, first)
        ]
        for at, value in zip(back_edges, state):
            inputs[at] = value
        results = run_graph(inner.frame, inputs)
        test = None if ports.condition is None or _keeps_its_condition(op, body, ports) else results[ports.condition]
        again = True if test is None else truth(test) if isinstance(test, Tensor) else None
        carried = [
            _as_carried(op, inner, ports, result, first[at], results[result]) for at, result in back_edges.items()
        ]
        return Step(again if counted else None, carried, [results[each.result] for each in ports.outputs])

    looped = loop(op, "body", limit, starts, [first[at] or UNKNOWN for at in back_edges], iterate)
    # With no trips, the CPU plugin need not even give a carried value its initial shape.
    # The trips are listed apart, since `check` cannot count them and so would skip the whole condition.
    for enters in (all_of(limit is None or ge(limit, 1), starts is None or starts), ge(looped.trips, 1)):
        op.rely_on(enters, "a loop with no trips leaves its outputs undefined")
    last = dict(zip(back_edges.values(), looped.carried))
    return [
        last[result] if axis is None and result in last else _loop_output(op, looped, position, axis)
        for position, (result, axis) in enumerate(ports.outputs)
    ]


def _as_carried(op: Op, inner: Op, ports: PortMap, result: int, first: Tensor | None, later: Value) -> Value:
    """OpenVINO lets a static dim of a carried value change only if something reads the value after the loop."""
    if first is None or not isinstance(later, Tensor):
        return later
    pairs = zip(map(op.simplify, first.dims or ()), later.dims or ())
    if later.dims is not None and all(inner.proves(eq(old, new)) for old, new in pairs if isinstance(old, int)):
        return later
    graph = op.frame.graph
    names = {name for name, each in zip(op.node.outputs, ports.outputs) if each == BodyOutput(result)}
    if not names.isdisjoint(chain(graph.outputs, *[node.reads for node in graph.nodes if graph.feeds_output(node)])):
        return later
    inner.note("not_inferred", "OpenVINO may keep the first shape of a carried value that nothing reads after the loop")
    return Tensor(later.dtype, None)


def _keeps_its_condition(op: Op, body: Graph, ports: PortMap) -> bool:
    """Whether the body's condition is just the one that started the loop, as in a converted `for`."""
    return ports.condition is not None and any(
        feed.operand is not None
        and op.node.inputs[feed.operand] == op.node.inputs[1]
        and all(result is None or body.outputs[result] == each.name for result in (ports.condition, feed.back_edge))
        for each, feed in zip(body.inputs, ports.inputs)
    )


def _loop_output(op: Op, looped: LoopResult, position: int, joined_axis: int | None) -> Tensor:
    """What the last iteration gave, or what all gave, joined along an axis."""
    if looped.emitted is None:
        raise NotKnown("the loop's body cannot run")
    items = looped.emitted[position]
    if items.axes is not None and joined_axis is not None:
        axes, trips = list(items.axes), looped.trips
        low, high, _ = axes[at := op.axis(joined_axis, len(axes))]
        axes[at] = Axis(low * trips, None if high is None else high * trips)
        items = items._replace(axes=tuple(axes))
    return sequences.any_item(op, items, "a dim of what the iterations give", f"out{position}_")


def _operand(op: Op, operands: Sequence[Tensor], feed: BodyInput) -> Tensor:
    if feed.operand is None:
        raise LoadError(f"{op.node.operator} {op.node.name!r} has no iterations to number")
    return operands[feed.operand]


def _one_slice(op: Op, x: Tensor, slicing: Slicing | None) -> Tensor:
    if slicing is None or x.dims is None:
        return x if slicing is None else Tensor(x.dtype, None)
    axis = op.axis(slicing.axis, x.rank)
    dims = op.require_sizes((*x.shape[:axis], slicing.part_size, *x.shape[axis + 1 :]))
    return Tensor(x.dtype, dims, None, spans.loosened(x))


def _slice_count(op: Op, x: Tensor, slicing: Slicing) -> Dim:
    axis, start, end, stride, part_size = slicing
    dim = x.shape[op.axis(axis, x.rank)]
    low, high = (start, end) if stride > 0 else (end, start)
    if abs(stride) != part_size or low < 0 or not (high < 0 or high == dim):
        # The spec counts such an end in, and the CPU plugin leaves it out.
        return op.unknown_size("runtimes differ on how many parts these ends give", 1, dim, label="parts")
    length = (dim + high + 1 if high < 0 else high) - low
    op.require(ge(length, 1), "there must be something to iterate over")
    return blocks.whole_quotient(op, length, part_size, "the sliced axis must be made of whole parts")
