"""cond, while_loop, scan and map. Their operands and bodies are arranged in `lowering`."""

from __future__ import annotations

from functools import partial

from symshape.engine import Op
from symshape.engine.control import branch, truth
from symshape.engine.forward import run_graph
from symshape.engine.loops import Step, loop, stacked
from symshape.errors import LoadError
from symshape.expr import Dim, ge
from symshape.frontends.torch.rules.table import RULES
from symshape.ir import Graph, Tensor, Value
from symshape.shapes import spans

rule = partial(RULES.register, domain="higher_order")


@rule("cond")
def cond(op: Op, test: Tensor, *operands: Tensor) -> list[Value]:
    return branch(op, test, ("true_graph", "false_graph"), (operands, operands))


@rule("while_loop")
def while_loop(op: Op, starts: Tensor, *operands: Tensor, body: Graph, carried: int) -> list[Value]:
    if len(body.outputs) != 1 + carried:
        raise LoadError(f"the body of {op.node.name!r} must give one value for each of the {carried} that it carries")

    def iterate(inner: Op, number: Dim, state: list[Value]) -> Step:
        again, *results = run_graph(inner.frame, [*state, *operands[carried:]])
        return Step(truth(again) if isinstance(again, Tensor) else None, results, ())

    return loop(op, "body", None, truth(starts), operands[:carried], iterate).carried


@rule("scan", "map_impl")
def scan(op: Op, *operands: Tensor, body: Graph, carried: int, scanned: int) -> list[Value]:
    if not scanned or len(body.outputs) < max(carried, op.outputs):
        raise LoadError(f"the body of {op.node.name!r} does not fit its inputs and outputs")
    sources, fixed = operands[carried : carried + scanned], operands[carried + scanned :]
    length = op.require_rank(sources[0], 1, -1)[0]
    for x in sources[1:]:
        op.require(ge(op.require_rank(x, 1, -1)[0], length), "each scanned tensor needs a slice for every step")
    if op.node.operator.name == "map_impl":
        op.require(ge(length, 1), "there must be something to map over")
    slices = [Tensor(x.dtype, x.shape[1:], None, spans.loosened(x)) for x in sources]

    def iterate(inner: Op, number: Dim, state: list[Value]) -> Step:
        results = run_graph(inner.frame, [*state, *slices, *fixed])
        return Step(True, results[:carried], results[carried:])

    looped = loop(op, "body", length, True, operands[:carried], iterate)
    return [*looped.carried, *[stacked(op, looped, at) for at in range(op.outputs - carried)]]
