"""If, Loop and Scan, nested."""

import numpy as np
from onnx import TensorShapeProto, helper

from ..grower import BOOL, INT64, NUMBERS, Rejected, is_tensor
from . import layout, masks, sizes
from .numbers import arithmetic, as_scalar, as_vector, computed, dim, number, operand, size, test

MAX_DEPTH = 2


def enter(g, scopes):
    if g.depth == MAX_DEPTH:
        raise Rejected
    return g.body(scopes)


def fill(body):
    """A few random nodes, of any of the graph's families."""
    for _ in range(body.one_of(0, 1, 1, 2)):
        body.attempt(body.rng.choice(body.recipes if body.chance(0.6) else layout.RECIPES + sizes.RECIPES))


def finish(body, inputs, results):
    # A body's output must be made by one of its own nodes, and be listed once.
    made = {name for node in body.nodes for name in node.output}
    outputs = []
    for name in results:
        outputs.append(name if name in made and name not in outputs else body.op("Identity", name))
    return body.graph(inputs, [body.declare(name) for name in outputs])


def similar(body, like):
    """A value of the dtype of `like`, and nearly always of its rank."""
    return body.tensor((like.dtype,), (like.ndim,) if body.chance(0.93) else (1, 2))


def condition(g):
    if g.chance(0.15):
        return g.input(BOOL, g.one_of([], [1]))
    return test(g)


def taking(g, flag, side):
    """The witnesses that take one side of a branch, or all of them when none does."""
    return [scope for scope in g.scopes if scope[flag].size == 1 and scope[flag].item() == side] or g.scopes


def on_either_side(g, make):
    """An If whose branches each give what `make(body)` does."""
    flag = condition(g)
    sides = {"then_branch": enter(g, taking(g, flag, True)), "else_branch": enter(g, taking(g, flag, False))}
    return g.op("If", flag, **{name: finish(body, [], [make(body)]) for name, body in sides.items()})


def branch(g):
    flag, likes, bodies = condition(g), None, {}
    for name, side in g.rng.sample([("then_branch", True), ("else_branch", False)], 2):
        body = enter(g, taking(g, flag, side))
        fill(body)
        if likes is None:
            results = [number(body) if g.chance(0.3) else body.tensor() for _ in range(g.one_of(1, 1, 2))]
            likes = [body[result] for result in results]
        else:
            results = [number(body) if (x.dtype, x.shape) == (INT64, (1,)) else similar(body, x) for x in likes]
        bodies[name] = finish(body, [], results)
    return g.op("If", flag, outputs=len(likes), **bodies)[0]


def guarded_by_length(g):
    """A branch that may only run where a length is not 0, and may well divide by it."""
    length = computed(g)
    flag = g.op(g.one_of("Greater", "Greater", "Equal"), length, [g.one_of(0, 0, 1)])
    guarded, fallback = enter(g, taking(g, flag, True)), enter(g, g.scopes)
    result = guarded.op(g.one_of("Div", "Mod", "Sub"), number(guarded), length)
    if g.chance(0.3):
        result = dim(guarded, guarded.op("NonZero", guarded.op("ConstantOfShape", result)), 1)
    fill(guarded)
    then_branch = finish(guarded, [], [result])
    else_branch = finish(fallback, [], [fallback.op("Identity", size(fallback, 0, 1))])
    return g.op("ConstantOfShape", g.op("If", flag, then_branch=then_branch, else_branch=else_branch))


def guarded_squeeze(g):
    x = g.tensor()
    axis = g.axis(x)
    flag = g.op("Equal", dim(g, x, axis), [1])
    squeezed, kept = enter(g, taking(g, flag, True)), enter(g, g.scopes)
    then_branch = finish(squeezed, [], [squeezed.with_axes("Squeeze", x, [axis])])
    return g.op("If", flag, then_branch=then_branch, else_branch=finish(kept, [], [x]))


def parameter(body, first_value, shape=None):
    """A body's input, which takes `first_value(scope)` at each witness."""
    name = body.fresh_name("p")
    for scope in body.scopes:
        scope[name] = first_value(scope)
    body.pool.append(name)
    if shape is None:
        return body.declare(name)
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(body[name].dtype), shape)


def start(g, state):
    """A grower for a loop's body, its inputs, and the names of the trip and the carried values."""
    body = enter(g, g.scopes)
    inputs = [parameter(body, lambda _: np.array(0), []), parameter(body, lambda _: np.array(True), [])]
    inputs += [parameter(body, lambda scope, x=x: scope[x]) for x in state]
    return body, inputs, [inputs[0].name, *[value.name for value in inputs[2:]]]


def named(g, x):
    return x if isinstance(x, str) else g.constant(x)


def advance(body, state):
    """The next value of a carried tensor."""
    now = body[state]
    if now.dtype == INT64 and now.shape == (1,) and body.chance(0.85):
        return body.op("Add", state, size(body, -2, 3)) if body.chance(0.6) else arithmetic(body, state)
    axis = body.axis(state)
    match body.rng.randrange(7):
        case 0:
            return state
        case 1:
            return layout.slice_of(body, state)
        case 2:
            return body.op("Slice", state, [1], [2**63 - 1], [axis])
        case 3:
            return body.op("Concat", state, body.op("Slice", state, [0], size(body, 1, 2), [axis]), axis=axis)
        case 4 | 5:
            return body.op("Concat", state, similar(body, now), axis=axis)
    return similar(body, now)


def keep_going(body, trip, going, counters):
    match body.rng.randrange(5):
        case 0 | 1 if counters:
            counter = body.one_of(*counters)
            op_type = body.one_of("Less", "Less", "LessOrEqual", "Greater", "GreaterOrEqual")
            flag = body.op(op_type, counter, operand(body, 0, 8))
        case 2:
            flag = test(body, as_vector(body, trip) if body.chance(0.6) else None)
        case _:
            return going
    if body.chance(0.25):
        flag = body.op(body.one_of("And", "And", "Or"), flag, test(body))
    return as_scalar(body, flag)


def loop(g):
    limit = as_scalar(g, size(g, -1, 5)) if g.chance(0.8) else None
    first = g.one_of(None, True, True, True) if limit is not None else True
    if g.chance(0.2):
        first = as_scalar(g, test(g))
    state = [size(g) if g.chance(0.45) else g.tensor() for _ in range(g.one_of(1, 1, 2, 3))]
    state = [named(g, x) for x in state]
    body, inputs, (trip, *carried) = start(g, state)
    fill(body)
    results = [advance(body, x) for x in carried]
    if g.chance(0.1) and len({g[x].dtype for x in state}) == 1:
        results.reverse()
    counters = [x for x in carried + results if (body[x].dtype, body[x].shape) == (INT64, (1,))]
    going = inputs[1].name if first is None else keep_going(body, trip, inputs[1].name, counters)
    rows = [body.one_of(trip, body.tensor(), *counters)] if g.chance(0.35) else []
    if g.chance(0.15):
        masks.count(body, masks.mask(body))
    graph = finish(body, inputs, [going, *results, *rows])
    return g.op("Loop", limit, first, *state, body=graph, outputs=len(state) + len(rows))[0]


def scan(g):
    state = [g.tensor(NUMBERS, (0, 1, 2)) for _ in range(g.one_of(0, 1, 1))]
    scanned = [g.tensor() for _ in range(g.one_of(1, 1, 2))]
    axes = [g.axis(x) for x in scanned]

    def has_rows(scope):
        return all(scope[x].ndim == g[x].ndim and scope[x].shape[axis] for x, axis in zip(scanned, axes))

    if not has_rows(g.scopes[0]):
        raise Rejected
    body = enter(g, filter(has_rows, g.scopes))
    inputs = [parameter(body, lambda scope, x=x: scope[x]) for x in state]
    inputs += [parameter(body, lambda s, x=x, a=axis: np.asarray(s[x].take(0, a))) for x, axis in zip(scanned, axes)]
    fill(body)
    results = [body.op("Add", value.name, layout.partner(body, value.name)) for value in inputs[: len(state)]]
    row = body.find(is_tensor)
    output_axes = g.maybe(scan_output_axes=[g.rng.randint(-1, body[row].ndim)])
    attributes = {"num_scan_inputs": len(scanned), "scan_input_axes": axes, **output_axes}
    graph = finish(body, inputs, [*results, row])
    for output in graph.output:  # onnxruntime wants their ranks.
        output.type.tensor_type.shape.SetInParent()
        output.type.tensor_type.shape.dim.extend([TensorShapeProto.Dimension()] * body[output.name].ndim)
    return g.op("Scan", *state, *scanned, body=graph, outputs=len(state) + 1, **attributes)[-1]


RECIPES = [branch, branch, branch, guarded_by_length, guarded_squeeze, loop, loop, loop, scan, sizes.fill]
