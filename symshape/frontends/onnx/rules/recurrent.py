"""Recurrent layers."""

from __future__ import annotations

from symshape.engine import Op
from symshape.expr import Dim
from symshape.frontends.onnx.rules.table import rule
from symshape.ir import Tensor

_GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
_DIRECTIONS = {"forward": 1, "reverse": 1, "bidirectional": 2}


@rule(*_GATES)
def recurrent(
    op: Op,
    x: Tensor,
    w: Tensor,
    r: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    initial_h: Tensor | None = None,
    initial_c: Tensor | None = None,
    peepholes: Tensor | None = None,
    *,
    direction: str = "forward",
    hidden_size: int | None = None,
    layout: int = 0,
) -> list[Tensor]:
    hidden = op.require_rank(r, 3)[2] if hidden_size is None else hidden_size
    outputs = unrolled(op, x, hidden, direction, lengths, initial_h, initial_c, batch_first=bool(layout))
    ways, rows = _DIRECTIONS[direction], _GATES[op.node.operator.name] * hidden
    op.expect(w, (ways, rows, x.shape[2]), "the input weights must match the input and the hidden size")
    op.expect(r, (ways, rows, hidden), "the recurrence weights must match the hidden size")
    return outputs


def unrolled(
    op: Op, x: Tensor, hidden: Dim, direction: str, lengths: Tensor | None, *states: Tensor | None, batch_first: bool
) -> list[Tensor]:
    """Every step's output, then the last hidden state and cell state."""
    ways = _DIRECTIONS[op.choice("direction", direction, *_DIRECTIONS)]
    first, second, _ = op.require_rank(x, 3)
    state = (first, ways, hidden) if batch_first else (ways, second, hidden)
    op.expect(lengths, (first if batch_first else second,), "it needs one length for each sequence")
    for given in states:
        op.expect(given, state, "an initial state must match the directions, the batch and the hidden size")
    steps = (first, second, ways, hidden) if batch_first else (first, *state)
    return [Tensor(x.dtype, steps), Tensor(x.dtype, state), Tensor(x.dtype, state)]
