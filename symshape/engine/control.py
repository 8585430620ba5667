"""Branches and function calls, for the rules of any front end. Loops are in `loops`."""

from __future__ import annotations

from collections.abc import Sequence

from symshape.engine.forward import run_graph
from symshape.engine.joins import Arm, alternatives
from symshape.engine.nesting import close_frame, open_frame
from symshape.engine.op import Op
from symshape.errors import LoadError
from symshape.expr import Condition, Expr, ne, negate
from symshape.ir import Graph, Tensor, Value


def truth(x: Tensor) -> Condition | None:
    """The condition that a tensor of one element holds, if that is known."""
    element = x.data[0] if x.data else None
    return ne(element, 0) if isinstance(element, int | Expr) else None


def branch(
    op: Op, test: Tensor, roles: tuple[str, str], inputs: tuple[Sequence[Value], Sequence[Value]] = ((), ())
) -> list[Value]:
    """The outputs of the first of the node's two bodies if `test` is true, else of the second."""
    bodies = [op.node.operator.bodies[role] for role in roles]
    if any(len(body.outputs) != op.outputs for body in bodies):
        raise LoadError(f"the branches of {op.node.name!r} must each have {op.outputs} outputs, as it does")
    if test.dims is not None:
        op.require_equal(test.size, 1, "a condition has one element")
    known = truth(test)
    condition = (
        ne(op.symbol("data", 0, 1, "whether its first branch runs", element=True), 0) if known is None else known
    )
    arms = [
        Arm(condition, bodies[0], lambda frame: run_graph(frame, inputs[0]), roles[0]),
        Arm(negate(condition), bodies[1], lambda frame: run_graph(frame, inputs[1]), roles[1]),
    ]
    return alternatives(op, arms, condition_is_visible=known is not None)


def call(op: Op, body: Graph, inputs: Sequence[Value]) -> list[Value]:
    """Infer through a function's body. Its values are not reported."""
    repeatable = op.repeatable
    frame = open_frame(op, body, "", None)
    frame.path, frame.reported, frame.in_function = f"{op.place.label}/", False, True
    results = run_graph(frame, inputs)
    close_frame(op, frame)
    # A function sees only its operands, so a call that left no trace is like any rule that did not use its frame.
    made_symbols = frame.run.pool.next_age > frame.first_age
    op.repeatable = repeatable and not (made_symbols or frame.claims or any(each.notes for each in frame.family()))
    return results
