"""Sizes and data for a graph's inputs, leaning towards the edges."""

import math
from dataclasses import dataclass

import numpy as np
from onnx import helper

SYMBOLS = ("A", "B", "C")

# Each input draws from one palette in a run, so masks go from all false to all true.
PALETTES = {
    "f": [[-2, -1, -0.0, 0, 0.5, 1, 2, 3]] * 4 + [[np.nan, -0.0, 0, 1, -1, np.inf], [np.nan, 2], [0], [1, 2.5, 3]],
    "i": [[0, 1, 2, 3]] * 3 + [[-2, -1, 0, 1, 2, 3, 4, 5], [-1, 0, 1], [0], [1], [0, 1], list(range(-9, 20))],
    "u": [[0, 1, 2, 3], [0], [1], list(range(20))],
    "b": [[0, 1]] * 3 + [[0], [1]],
}


def extreme_values(dtype):
    """The ends of a dtype, of the narrower ones, and of what each float holds exactly."""
    if dtype.kind == "f":
        finite = [0.5, 127.5, 256, 2049, 65504, 65520, 2**24, 2**31, 2**53, 2**63, 1e-30, float(np.finfo(dtype).max)]
        signed = [sign * x for x in finite for sign in (1, -1) if x <= float(np.finfo(dtype).max)]
        return [*signed, *[np.nan, np.inf, -np.inf] * 4]
    limits = np.iinfo(dtype)
    powers = [
        sign * 2**bits + x
        for bits in (7, 8, 11, 15, 16, 24, 31, 32, 53, 62, 63)
        for sign in (1, -1)
        for x in (-1, 0, 1)
    ]
    multipliers = [70_000, 1_103_515_245, 1_099_511_628_211]
    return [x for x in [*powers, *multipliers, *[limits.min, limits.max] * 6] if limits.min <= x <= limits.max]


@dataclass(frozen=True)
class InputSpec:
    name: str
    dtype: np.dtype
    dims: tuple
    is_extreme: bool = False  # Its data is mostly from `extreme_values`.
    is_optional: bool = False  # Some runs leave it out.

    def shape(self, sizes):
        return [sizes.get(dim, dim) for dim in self.dims]

    def make(self, rng, sizes):
        if self.is_optional and rng.random() < 0.35:
            return None
        shape, numbers = self.shape(sizes), rng.choice(PALETTES[self.dtype.kind])
        if self.is_extreme and rng.random() < 0.7:
            numbers = [*rng.choices(extreme_values(self.dtype), k=rng.choice((1, 3, 8))), rng.choice(numbers)]
        palette = np.array(numbers, self.dtype)
        picks = np.frombuffer(rng.randbytes(math.prod(shape)), np.uint8) % len(palette)
        return palette[picks].reshape(shape)

    def declare(self):
        declared = helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(self.dtype), self.dims)
        return helper.make_value_info(
            self.name, helper.make_optional_type_proto(declared) if self.is_optional else declared
        )


def input_sizes(model, feeds):
    return {
        dim.dim_param: size
        for value in model.graph.input
        for dim, size in zip(value.type.tensor_type.shape.dim, np.shape(feeds[value.name]))
        if dim.dim_param
    }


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
