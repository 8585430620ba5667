"""Random operators: two draws differ, although their operands are the same."""

import numpy as np
from onnx import TensorProto

from ..grower import FLOAT, INT64
from .functions import call_twice, contrast, passed_through


def sampler(g):
    """A recipe that draws in the same way each time that it is used."""
    x = g.tensor((FLOAT,))
    match g.rng.randrange(6):
        case 0 if g.opset >= 15:
            dtype = g.maybe(dtype=g.one_of(TensorProto.BOOL, TensorProto.INT64))
            chances = g.op("Sigmoid", x) if g.chance(0.7) else g.constant([0.5] * 3, FLOAT)
            return lambda inner: inner.op("Bernoulli", chances, **dtype)
        case 1:
            output, x = g.one_of(0, 1, 1), g.one_of(x, x, g.constant([1, 2, 3], FLOAT))
            return lambda inner: inner.op("Dropout", x, np.float32(0.5), True, outputs=2)[output]
        case 2:
            logits = g.input(FLOAT, [g.one_of("A", 2), g.one_of("B", 3)])
            return lambda inner: inner.op("Multinomial", logits, sample_size=2)
        case 3:
            op_type, shape = g.one_of("RandomUniform", "RandomNormal"), g.one_of([1], [4], [2, 3])
            return lambda inner: inner.op(op_type, shape=shape)
        case 4:
            return lambda inner: inner.op("RandomNormalLike", x)
    bounds = {"low": g.one_of(-2.0, 0.0), "high": g.one_of(1.0, 3.0)}
    return lambda inner: inner.op("RandomUniformLike", x, **bounds)


def draw_twice(g):
    draw = sampler(g)
    return contrast(g, passed_through(g, draw), passed_through(g, draw))


def draw_in_function(g):
    draw = sampler(g)
    return call_twice(g, lambda body: body.op("Greater", body.cast(draw(body), FLOAT), np.float32(0.5)))


def draw_sizes(g):
    draw = sampler(g)
    lengths = [g.op("ReduceMax", g.cast(passed_through(g, draw), INT64), keepdims=0) for _ in range(2)]
    return [g.op("Range", 0, length, 1) for length in lengths][-1]


RECIPES = [draw_twice, draw_twice, draw_in_function, draw_sizes]
