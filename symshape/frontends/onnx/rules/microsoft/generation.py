"""Whole decoding loops in one operator. What they run inside is the kernel's own business, and is not inferred."""

from __future__ import annotations

from symshape.engine import Op
from symshape.frontends.onnx.rules.microsoft import rule
from symshape.frontends.onnx.rules.table import needed, size_from
from symshape.ir import UNKNOWN, Tensor


@rule("GreedySearch")
@rule("Sampling", random=True)
def greedy_search(op: Op, ids: Tensor, length: Tensor, *others: Tensor | None) -> list[Tensor]:
    return _with_the_rest_unknown(op, Tensor("int32", (op.require_rank(ids, 2)[0], size_from(op, length, "length"))))


@rule("BeamSearch", "WhisperBeamSearch")
def beam_search(op: Op, *operands: Tensor | None) -> list[Tensor]:
    prompt, length, returned = (needed(op, operands, at) for at in (0, 1, 4))
    kept = op.require_rank(prompt, 2, 3)[0], size_from(op, returned, "returned")
    return _with_the_rest_unknown(op, Tensor("int32", (*kept, size_from(op, length, "length"))), Tensor(None, kept))


def _with_the_rest_unknown(op: Op, *known: Tensor) -> list[Tensor]:
    op.note("body_not_inferred", "the values inside its decoder are not inferred, and a memory plan leaves them out")
    if any(op.node.outputs[len(known) :]):
        op.note("not_inferred", "the shapes of its per-step outputs have no rule")
    return [*known, *[UNKNOWN] * op.outputs]
