"""If, Loop and Scan."""

from __future__ import annotations

from symshape.engine import Ints, Op
from symshape.engine.control import branch, truth
from symshape.engine.forward import run_graph
from symshape.engine.loops import Step, loop, stacked
from symshape.errors import LoadError
from symshape.expr import Dim, all_of, eq
from symshape.frontends.onnx.rules.table import rule
from symshape.ir import UNKNOWN, Graph, Tensor, Value
from symshape.shapes import spans

# Exporters give a while loop this trip count, or one near it.
_NO_LIMIT = 2**62


@rule("If")
def if_(op: Op, condition: Tensor, *, then_branch: Graph, else_branch: Graph) -> list[Value]:
    return branch(op, condition, ("then_branch", "else_branch"))


@rule("Loop")
def loop_(op: Op, *operands: Value | None, body: Graph) -> list[Value]:
    most, condition = (operand if isinstance(operand, Tensor) else None for operand in (*operands, None, None)[:2])
    carried = [UNKNOWN if operand is None else operand for operand in operands[2:]]
    if len(body.outputs) - 1 < max(len(carried), op.outputs):
        raise LoadError(f"the body of Loop {op.node.name!r} has too few outputs")
    counted = most is None or (bool(most.data) and None not in (most.data or ()))
    limit = op.scalar(most) if most is not None and counted else None
    if isinstance(limit, int) and limit >= _NO_LIMIT:
        limit = None
    starts = True if condition is None else truth(condition)

    def iterate(inner: Op, number: Dim, state: list[Value]) -> Step:
        counter = Tensor("int64", _declared_ones(body, 0), (number,))
        going = Tensor("bool", _declared_ones(body, 1), (1,) if condition is not None else None)
        again, *results = run_graph(inner.frame, [counter, going, *state])
        test = truth(again) if isinstance(again, Tensor) else None
        # The first iteration is entered with true, so a body that only passes that on never ends the loop.
        if isinstance(again, Tensor) and again.data and None not in again.data:
            test = True if again.data == inner.frame.values[body.inputs[1].name].data else test
        return Step(test if counted else None, results[: len(state)], results[len(state) :])

    # With no condition the spec ignores the body's, and onnxruntime obeys it.
    looped = loop(op, "body", limit, starts if counted else None, carried, iterate, may_ignore_exit=condition is None)
    return [*looped.carried, *[stacked(op, looped, at) for at in range(op.outputs - len(carried))]]


@rule("Scan", since=9)
def scan(
    op: Op,
    *operands: Tensor,
    body: Graph,
    num_scan_inputs: int,
    scan_input_axes: Ints = (),
    scan_output_axes: Ints = (),
) -> list[Value]:
    carried, scanned = operands[:-num_scan_inputs], operands[-num_scan_inputs:]
    if not 1 <= num_scan_inputs <= len(operands) or len(body.outputs) < max(op.outputs, len(carried)):
        raise LoadError(f"num_scan_inputs and the body of Scan {op.node.name!r} do not fit its inputs and outputs")
    axes = [op.axis(axis, x.rank) for x, axis in zip(scanned, scan_input_axes or (0,) * len(scanned), strict=True)]
    length = scanned[0].shape[axes[0]]
    for x, axis in zip(scanned, axes):
        length = op.require_equal(length, x.shape[axis], "the scanned axes must be equally long")
    slices = [
        Tensor(x.dtype, x.shape[:axis] + x.shape[axis + 1 :], None, spans.loosened(x)) for x, axis in zip(scanned, axes)
    ]

    def iterate(inner: Op, number: Dim, state: list[Value]) -> Step:
        """The spec has a state keep its shape, and onnxruntime relies on that."""
        results = run_graph(inner.frame, [*state, *slices])
        for at, (before, after) in enumerate(zip(state, results)):
            if not isinstance(before, Tensor) or not isinstance(after, Tensor) or after.data is not None:
                continue
            if before.dims is not None and after.dims is not None and before.rank == after.rank:
                same = all_of(*map(eq, before.dims, after.dims))
                if inner.assume(same, "the state of a Scan keeps its shape", learn=False):
                    results[at] = Tensor(after.dtype, before.dims, None, after.span)
        return Step(True, results[: len(state)], results[len(state) :])

    looped = loop(op, "body", length, True, carried, iterate)
    emitted = range(op.outputs - len(carried))
    return [
        *looped.carried,
        *[stacked(op, looped, at, scan_output_axes[at] if scan_output_axes else 0) for at in emitted],
    ]


def _declared_ones(body: Graph, position: int) -> tuple[int, ...]:
    """The counter and the condition are scalars, unless the body declares them as vectors of one."""
    dims = body.inputs[position].type.dims if position < len(body.inputs) else None
    return (1,) if dims else ()
