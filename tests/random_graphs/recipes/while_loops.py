"""Loops that end by their own test, or move rows from one value to another, and loops that only look so."""

import numpy as np

from ..grower import FLOAT, INT64
from .control import enter, finish, named, start
from .numbers import as_scalar, dim, operand, size, test
from .ranges import bounded

END = 2**63 - 1


def hop(body, trip):
    """A step of one element, which is likely to be positive."""
    match body.rng.randrange(6):
        case 0:
            return body.op("Where", test(body), [body.one_of(1, 1, 2, 0)], [body.one_of(1, 3, -1)])
        case 1:
            flag = body.op("Equal", body.op("Mod", trip, 2), [0])
            return body.op("Where", flag, [body.one_of(1, 2)], size(body, 1, 3))
        case 2 | 3:
            data = body.one_of(bounded(body), body.input(INT64, [3]))
            one = body.op("Gather", body.op("Reshape", body.cast(data, INT64), [-1]), [0])
            if body.chance(0.3):
                return body.op("Max", one, [body.one_of(1, 1, 0)])
            return body.op("Clip", one, body.one_of(1, 1, 0, 2), body.one_of(2, 3, END))
    return named(body, size(body, 1, 3))


def moved(body, at, trip, direction):
    """A counter's next value, at times chosen by a branch."""
    if body.depth > 1 or body.chance(0.7):
        return body.op(direction, at, hop(body, trip))
    arms = {}
    for name in ("then_branch", "else_branch"):
        arm = enter(body, body.scopes)
        arms[name] = finish(arm, [], [arm.op(direction, at, hop(arm, trip))])
    return body.op("If", test(body), **arms)


def close(g, body, inputs, state, results, go_on, emitted=()):
    """`go_on(grower, values)` is the test, made both before the loop and after each trip."""
    first = as_scalar(g, go_on(g, state)) if g.chance(0.7) else True
    again = go_on(body, results if g.chance(0.85) else [value.name for value in inputs[2:]])
    if g.chance(0.2):
        again = body.op(g.one_of("And", "And", "And", "Or"), again, test(body))
    graph = finish(body, inputs, [as_scalar(body, again), *results, *emitted])
    limit = g.one_of(None, END, 40, as_scalar(g, size(g, 0, 6)))
    made = g.op("Loop", limit, first, *state, body=graph, outputs=len(state) + len(emitted))
    return g.one_of(*made)


def pointer(g):
    """One or two counters that data advances, and perhaps the rows that the first passes over."""
    x, end = g.tensor((FLOAT,), (1,)), named(g, operand(g, 2, 9))
    rises = g.chance(0.7)
    state = [named(g, operand(g, -1, 2) if rises else operand(g, 3, 9))] + [g.constant([0])] * g.one_of(0, 0, 1)
    counters = len(state)
    state += [g.op("Slice", x, [0], [g.one_of(0, 0, 1)])] * g.one_of(0, 1)
    body, inputs, (trip, at, *others) = start(g, state)
    results = [moved(body, at, trip, "Add" if rises else "Sub")]
    results += [moved(body, other, trip, g.one_of("Add", "Sub")) for other in others[: counters - 1]]
    for rows in others[counters - 1 :]:
        stop = results[0] if g.chance(0.7) else body.op("Add", at, [g.one_of(1, 2)])
        results.append(body.op("Concat", rows, body.op("Slice", x, at, stop), axis=0))
    relation = g.one_of("Less", "LessOrEqual") if rises else g.one_of("Greater", "GreaterOrEqual")
    joint = g.one_of("Add", "Sub") if counters == 2 and g.chance(0.6) else None

    def go_on(h, values):
        return h.op(relation, h.op(joint, *values[:2]) if joint else values[0], end if rises else [0])

    return close(g, body, inputs, state, results, go_on, [trip] * g.one_of(0, 1))


def resized(g):
    """A vector that grows or shrinks until its length ends the loop."""
    x, other = g.tensor((FLOAT,), (1,)), g.tensor((FLOAT,), (1,))
    grows, end = g.chance(0.5), named(g, operand(g, 0, 9))
    body, inputs, (trip, now) = start(g, [x])
    if grows:
        more = g.one_of(now, other, body.op("Concat", kept(body, g.one_of(now, other)), np.ones(1, FLOAT), axis=0))
        result = body.op("Concat", now, more, axis=0)
    else:
        result = body.op("Slice", now, g.one_of([0], [1], [2], hop(body, trip)), [END], [0], [g.one_of(1, 1, 2)])
        result = kept(body, result) if g.chance(0.4) else result

    def go_on(h, values):
        return h.op("Less", dim(h, values[0], 0), end) if grows else h.op("Greater", dim(h, values[0], 0), floor)

    floor = g.one_of([0], [1], end)
    return close(g, body, inputs, [x], [result], go_on, [trip] * g.one_of(0, 1))


def kept(body, x):
    return body.op("Compress", x, body.op("Greater", x, np.float32(0)))


def cut_and_joined(g):
    """Rows leave one vector for another, or for a sequence; some may be lost or repeated on the way."""
    x = g.tensor((FLOAT,), (1,))
    is_list = g.chance(0.4)
    empty = g.op("Slice", x, [0], [g.one_of(0, 0, 1)])
    state = [x, g.op("SequenceConstruct", *[empty] * g.one_of(1, 1, 2)) if is_list else empty]
    body, inputs, (trip, rest, done) = start(g, state)
    match g.rng.randrange(4):
        case 0:
            picks = body.op("Greater", rest, body.cast(trip, FLOAT))
            part = body.op("Compress", rest, picks)
            rest = body.op("Compress", rest, body.op("Not", picks) if g.chance(0.8) else picks)
        case 1:
            begin = body.op("Mul", trip, [stride := g.rng.randint(1, 3)])
            part = body.op("Slice", x, begin, body.op("Add", begin, [stride + g.one_of(0, 0, 1, -1)]))
        case _:
            length = hop(body, trip)
            part = body.op("Slice", rest, [0], length)
            rest = body.op("Slice", rest, length if g.chance(0.8) else hop(body, trip), [END])
    part = g.one_of(part, part, part, kept(body, part), body.op("Concat", part, part, axis=0))
    done = body.op("SequenceInsert", done, part) if is_list else body.op("Concat", done, part, axis=0)
    if g.chance(0.5):
        graph = finish(body, inputs, [inputs[1].name, rest, done])
        g.op("Loop", as_scalar(g, size(g, 0, 5)), True, *state, body=graph, outputs=2)
    else:
        close(g, body, inputs, state, [rest, done], lambda h, values: h.op("Greater", dim(h, values[0], 0), [0]))
    return g.op("ConcatFromSequence", g.pool[-1], axis=0) if is_list else g.pool[-1]


def part_by_part(g):
    """Each trip takes the rows of one class, or one piece of a split; some trips may take the same as another."""
    x = g.tensor((FLOAT,), (1,))
    labels = g.cast(g.op("Clip", x, np.float32(0), np.float32(2)), INT64)
    hot = g.cast(g.op("Equal", g.with_axes("Unsqueeze", labels, [1]), g.op("Range", 0, 17, 1)), INT64)
    lengths = g.op("Slice", g.with_axes("ReduceSum", hot, [0], keepdims=0), [0], g.one_of([17], [3], size(g, 3, 5)))
    pieces = g.op("SplitToSequence", x, lengths)
    state = [g.op("Slice", x, [0], [g.one_of(0, 0, 1)])]
    body, inputs, (trip, done) = start(g, state)
    number = g.one_of(trip, trip, trip, body.op("Sub", g.one_of(2, 1), trip), body.op("Div", trip, 2))
    if g.chance(0.5):
        part = body.op("SequenceAt", pieces, number)
    else:
        part = body.op("Compress", x, body.op("Equal", g.one_of(labels, labels, body.op("Add", labels, trip)), number))
    done = body.op("Concat", done, part, *g.one_of([], [], [part], [np.ones(1, FLOAT)]), axis=0)
    limit = g.one_of(3, as_scalar(g, size(g, 0, 3)), g.op("SequenceLength", pieces))
    return g.op("Loop", limit, True, *state, body=finish(body, inputs, [inputs[1].name, done]))


def gaining_rank(g):
    """A sum that has the rank of its addend after the first trip, or gains an axis on every trip."""
    first, x = g.tensor((FLOAT,), (0, 0, 1)), g.tensor((FLOAT,), (1, 2))
    body, inputs, (trip, total) = start(g, [first])
    addend = g.one_of(x, x, kept(body, body.op("Reshape", x, [-1])))
    if g.chance(0.2):
        addend = body.op("Slice", x, [0], body.op("Add", trip, [1]))
    result = (
        body.op("Add", body.op("Neg", total), addend) if g.chance(0.85) else body.with_axes("Unsqueeze", total, [0])
    )
    graph = finish(body, inputs, [inputs[1].name, result])
    return g.op("Neg", g.op("Loop", as_scalar(g, size(g, 0, 3)), True, first, body=graph))


RECIPES = [pointer, pointer, resized, resized, cut_and_joined, cut_and_joined, part_by_part, gaining_rank]
