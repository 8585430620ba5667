"""Optionals: given, made, chosen by a branch, carried by a loop, and opened."""

from dataclasses import replace

from onnx import helper

from ..grower import INT64
from . import masks
from .control import enter, fill, finish, on_either_side, similar, start, taking
from .functions import contrast, twin
from .numbers import as_scalar, as_vector, size


def type_of(array):
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(array.dtype), None)


def wrap(g, x):
    """An optional that holds `x` or a tensor like it, or is empty."""
    inner = type_of(g[x])
    if g.chance(0.25):
        return g.optional(g.op("Optional", type=inner), inner)
    return g.optional(g.op("Optional", g.one_of(x, twin(g, x), similar(g, g[x]))), inner)


def given(g, x):
    """An optional input. It has the dims of a plain one, so every run shows their sizes."""
    spec = next((spec for spec in g.root.inputs if spec.name == x), None)
    if spec is None:
        return wrap(g, x)
    return g.optional(g.add_input(replace(spec, name=g.fresh_name("x"), is_optional=True)), type_of(g[x]))


def chosen(g, x):
    return g.optional(on_either_side(g, lambda body: wrap(body, x)), type_of(g[x]))


def carried(g, x):
    first, limit, inner = g.one_of(wrap, given)(g, x), as_scalar(g, size(g, 0, 3)), type_of(g[x])
    body, inputs, _ = start(g, [])
    state = body.fresh_name("p")
    for scope in body.scopes:
        scope[state] = scope[first]
    inputs.append(body.declare(body.optional(state, inner)))
    result = wrap(body, x)
    if g.chance(0.6):
        held = opened(body, state, x)
        longer = body.op("Concat", held, x, axis=body.axis(x)) if g.chance(0.6) else held
        result = body.optional(body.op("Optional", longer), inner)
    return g.optional(g.op("Loop", limit, True, first, body=finish(body, inputs, [inputs[1].name, result])), inner)


def opened(g, optional, default):
    if g.chance(0.25):
        return g.op("OptionalGetElement", optional)
    flag = g.op("OptionalHasElement", optional)
    present, absent = enter(g, taking(g, flag, True)), enter(g, taking(g, flag, False))
    then_branch = finish(present, [], [present.op("OptionalGetElement", optional)])
    fill(absent)
    return g.op("If", flag, then_branch=then_branch, else_branch=finish(absent, [], [default]))


def use(g):
    g.since(16)
    x = masks.mask(g) if g.chance(0.4) else g.tensor()
    optional = g.one_of(wrap, given, given, chosen, carried)(g, x)
    if g.chance(0.15):
        return g.op("ConstantOfShape", as_vector(g, g.cast(g.op("OptionalHasElement", optional), INT64)))
    result = opened(g, optional, x)
    return contrast(g, x, result) if g.chance(0.6) else result


RECIPES = [use, use, use, masks.count_relatives]
