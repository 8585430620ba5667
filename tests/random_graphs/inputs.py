"""Sizes and data for a graph's inputs, leaning towards the edges."""

import math
from dataclasses import dataclass

import numpy as np

SYMBOLS = ("A", "B", "C")

# Each input draws from one palette in a run, so masks go from all false to all true.
PALETTES = {
    "f": [[-2, -1, -0.0, 0, 0.5, 1, 2, 3]] * 4 + [[np.nan, -0.0, 0, 1, -1, np.inf], [np.nan, 2], [0], [1, 2.5, 3]],
    "i": [[0, 1, 2, 3]] * 3 + [[-2, -1, 0, 1, 2, 3, 4, 5], [-1, 0, 1], [0], [1], [0, 1], list(range(-9, 20))],
    "b": [[0, 1]] * 3 + [[0], [1]],
}


@dataclass(frozen=True)
class InputSpec:
    name: str
    dtype: np.dtype
    dims: tuple

    def shape(self, sizes):
        return [sizes.get(dim, dim) for dim in self.dims]

    def make(self, rng, sizes):
        shape = self.shape(sizes)
        palette = np.array(rng.choice(PALETTES[self.dtype.kind]), self.dtype)
        picks = np.frombuffer(rng.randbytes(math.prod(shape)), np.uint8) % len(palette)
        return palette[picks].reshape(shape)


def draw_sizes(rng, choices):
    return {symbol: rng.choice(choices) for symbol in SYMBOLS}


def witness_sizes(rng):
    """The sizes at which a graph is grown. The first always runs, and usually has no dim that hides a mistake."""
    first = dict(zip(SYMBOLS, rng.sample(range(2, 7), 3))) if rng.random() < 0.85 else draw_sizes(rng, range(4))
    return [first, draw_sizes(rng, range(2, 9)), draw_sizes(rng, range(1, 5))]


def edge_sizes(rng, witness):
    """More sizes, which may or may not run."""
    yield from ({**witness, symbol: rng.choice((0, 1))} for symbol in SYMBOLS)
    yield dict.fromkeys(SYMBOLS, 1)
    yield draw_sizes(rng, (0, 0, 1, 2))
    yield draw_sizes(rng, range(4))
    yield {**draw_sizes(rng, range(1, 4)), rng.choice(SYMBOLS): rng.randint(7, rng.choice((20, 20, 300)))}
    yield witness
