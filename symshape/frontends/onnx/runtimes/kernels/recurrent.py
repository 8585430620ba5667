"""RNN, GRU and LSTM."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symshape.frontends.onnx.runtimes.kernels.arithmetic import sigmoid
from symshape.frontends.onnx.runtimes.kernels.table import kernel, need, widened
from symshape.runtime.interface import Array

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
}


@dataclass(frozen=True)
class _Cell:
    """The parameters of one direction."""

    direction: int
    recurrence: Array
    recurrence_bias: Array
    activations: Sequence[Callable[[Array], Array]]
    clip: float

    def activate(self, which: int, x: Array) -> Array:
        return self.activations[which](x.clip(-self.clip, self.clip))

    def recur(self, h: Array) -> Array:
        return np.asarray(h @ self.recurrence.T + self.recurrence_bias)


def _unroll(
    step: Callable[..., Sequence[Array]],
    gates: int,
    default_activations: Sequence[str],
    operands: Sequence[Any],
    initial_states: Sequence[Array | None],
    *,
    hidden_size: int | None = None,
    direction: str = "forward",
    layout: int = 0,
    activations: Sequence[str] = (),
    clip: float = np.inf,
    **parameters: Any,
) -> tuple[Array, ...]:
    """Runs `step(cell, projected input, *states) -> states` along the sequence, in each direction."""
    x, w, r, bias, lengths = operands
    directions, each = 2 if direction == "bidirectional" else 1, len(default_activations)
    names = [name.lower() for name in activations] or [*default_activations] * directions
    if any(parameters.values()) or not set(names) <= _ACTIVATIONS.keys():
        raise NotImplementedError("numpy has only the activations Sigmoid, Tanh and Relu")
    need(x.ndim == 3, "X does not have rank 3")
    source, hidden = widened(x.swapaxes(0, 1) if layout else x), hidden_size or r.shape[-1]
    (steps, batch, features), rows = source.shape, gates * hidden
    bias = np.zeros((directions, 2 * rows), x.dtype) if bias is None else bias
    lengths = np.full(batch, steps) if lengths is None else lengths
    expected = (directions, rows, features), (directions, rows, hidden), (directions, 2 * rows)
    need((w.shape, r.shape, bias.shape) == expected, f"W, R and B should have the shapes {expected}")
    need(lengths.shape == (batch,) and ((lengths >= 0) & (lengths <= steps)).all(), "sequence_lens does not fit X")
    blank = np.zeros((directions, batch, hidden), source.dtype)
    states = [np.array(blank if s is None else s.swapaxes(0, 1) if layout else s, blank.dtype) for s in initial_states]
    need(all(state.shape == blank.shape for state in states), "an initial state has the wrong shape")
    y = np.zeros((steps, *blank.shape), blank.dtype)
    for d in range(directions):
        functions = [_ACTIVATIONS[name] for name in names[d * each : (d + 1) * each]]
        cell = _Cell(d, widened(r[d]), widened(bias[d, rows:]), functions, clip)
        projected = np.tensordot(source, widened(w[d]), (2, 1)) + widened(bias[d, :rows])
        for t in range(steps)[:: -1 if d or direction == "reverse" else 1]:
            running = t < lengths
            for state, new in zip(states, step(cell, projected[t], *(state[d] for state in states))):
                state[d, running] = new[running]
            y[t, d, running] = states[0][d, running]
    results = [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)] if layout else [y, *states]
    return tuple(result.astype(x.dtype) for result in results)


def _filled(inputs: Sequence[Array | None], count: int) -> list[Any]:
    return [*inputs, *[None] * (count - len(inputs))]


@kernel("RNN", since=7)
def rnn(*inputs: Array | None, **attributes: Any) -> tuple[Array, ...]:
    def step(cell: _Cell, x: Array, h: Array) -> list[Array]:
        return [cell.activate(0, x + cell.recur(h))]

    *operands, initial_h = _filled(inputs, 6)
    return _unroll(step, 1, ["tanh"], operands, [initial_h], **attributes)


@kernel("GRU", since=7)
def gru(*inputs: Array | None, linear_before_reset: int = 0, **attributes: Any) -> tuple[Array, ...]:
    def step(cell: _Cell, x: Array, h: Array) -> list[Array]:
        (xz, xr, xh), (hz, hr, hh) = np.split(x, 3, 1), np.split(cell.recur(h), 3, 1)
        update, reset = cell.activate(0, xz + hz), cell.activate(0, xr + hr)
        recalled = reset * hh if linear_before_reset else np.split(cell.recur(reset * h), 3, 1)[2]
        return [(1 - update) * cell.activate(1, xh + recalled) + update * h]

    *operands, initial_h = _filled(inputs, 6)
    return _unroll(step, 3, ["sigmoid", "tanh"], operands, [initial_h], **attributes)


@kernel("LSTM", since=7)
def lstm(*inputs: Array | None, input_forget: int = 0, **attributes: Any) -> tuple[Array, ...]:
    def step(cell: _Cell, x: Array, h: Array, c: Array) -> list[Array]:
        i, o, f, candidate = np.split(x + cell.recur(h), 4, 1)
        peep_i, peep_o, peep_f = (0, 0, 0) if peepholes is None else np.split(peepholes[cell.direction], 3)
        admit = cell.activate(0, i + peep_i * c)
        keep = 1 - admit if input_forget else cell.activate(0, f + peep_f * c)
        c = keep * c + admit * cell.activate(1, candidate)
        return [cell.activate(0, o + peep_o * c) * cell.activations[2](c), c]

    *operands, initial_h, initial_c, peepholes = _filled(inputs, 8)
    return _unroll(step, 4, ["sigmoid", "tanh", "tanh"], operands, [initial_h, initial_c], **attributes)
