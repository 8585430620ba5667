"""One more assumption never loosens a bound, and the order of the assumptions changes none."""

import itertools
import math
import random

import pytest

import symshape
from tests.expr.formula_texts import python_value, size_text
from tests.solver.small_worlds import scope_of

INPUTS = ["B", "S", "P", "T"]


def assumptions_of(rng):
    """Products, sums, equalities, divisibility and ranges that all hold at one point. `n` counts nonzero elements."""
    b, s, p = rng.choice((1, 2, 8)), rng.choice((8, 32, 64)), rng.choice((8, 32, 64, 96))
    point = {"B": b, "S": s, "P": p, "T": rng.choice((p + s, p + s, b * s, s, 2 * p)), "n": rng.choice((8, b * s))}
    found, count = [], rng.randint(1, 4)
    while len(found) < count:
        x, y, z = rng.sample(INPUTS + ["n"] * (rng.random() < 0.4), 3)
        size = rng.choice([x, f"{x}*{y}", f"{x} + {y}", f"{x}*{y}*{z}", f"{x}*({y} + {z})", f"{x} - {y}", f"{x}*{x}"])
        value = python_value(size, point)
        others = [
            f"{x} == {y} + {z}",
            f"{x} == {y}*{z}",
            f"{x} == {y}",
            f"{x} == 2*{y}",
            f"{x} <= {y}",
            f"{x} % 8 == 0",
        ]
        others += [f"{size} == {value}", f"{size} >= {value // 2}", f"{x} % {y} == 0", f"{x} <= {y}*{z}", f"{x} <= {y}"]
        text = f"{size} <= {value + rng.choice((0, 7, 500))}" if rng.random() < 0.3 else rng.choice(others)
        found += [text] * python_value(text, point)
    found += [f"{x} <= {point[x] * rng.choice((1, 2, 8))}" for x in INPUTS if rng.random() < 0.8]
    return found + [f"{x} >= 1" for x in INPUTS if rng.random() < 0.5]


def graph_bounds(seed, assume):
    rng, g = random.Random(seed), symshape.GraphBuilder(assume=assume)
    values = [g.input(name.lower(), "float32", ["B", name, 4]) for name in "SPT"]
    columns = g.op("Cast", g.op("NonZero", values[0]), to=1)
    for _ in range(rng.randint(2, 5)):
        a, b, kind = rng.choice(values), rng.choice(values), rng.randrange(6)
        if kind == 0:
            values.append(g.op("Concat", a, b, axis=1))
        elif kind == 1:
            values.append(g.op("Slice", a, [rng.choice((0, 1, -16))], [rng.choice((48, 2**63 - 1))], [1], [2]))
        elif kind == 2:
            values.append(g.op("MatMul", g.op("MatMul", a, g.op("Transpose", b, perm=[0, 2, 1])), b))
        elif kind == 3:
            g.op("MatMul", g.op("Transpose", columns), columns)
        elif kind == 4:
            g.op("Concat", g.op("Flatten", a, axis=2), g.op("Flatten", b, axis=2), axis=0)
        else:
            values.append(g.op("Relu", a))
    analysis = symshape.infer(g)
    report, plan = analysis.to_dict(), analysis.plan()
    bounds = {(name, at): most for name in report["values"] for at, most in enumerate(analysis.max_shape(name))}
    bounds |= {name: entry["max"] for name, entry in report["symbols"].items()}
    bounds |= {(name, "bytes"): entry.get("size") for name, entry in plan.to_dict()["tensors"].items()}
    return bounds | {"peak": plan.peak_bytes, "arena": plan.arena_bytes}


def formula_bounds(seed, assume):
    rng, env = random.Random(seed), symshape.ShapeEnv()
    b, s, _, _ = map(env.symbol, INPUTS)
    env.symbol("n", 0, 4 * b * s)
    for text in assume:
        env.assume(text)
    texts = [size_text(rng, [*INPUTS, "n"], 2, guarded=True) for _ in range(2)]
    ends = {text: env.interval(text) for text in texts}
    return {(text, side): end and end * side for text in texts for side, end in zip((-1, 1), ends[text])}


def loosened(before, after):
    """Each bound that is higher afterwards; None stands for no bound."""
    before, after = ({key: math.inf if most is None else most for key, most in d.items()} for d in (before, after))
    return {key: (most, after[key]) for key, most in before.items() if after.get(key, most) > most}


@pytest.mark.parametrize(
    ("bounds", "seed"), [*[(graph_bounds, seed) for seed in range(30)], *[(formula_bounds, seed) for seed in range(8)]]
)
def test_random_assumptions(bounds, seed):
    rng = random.Random(seed)
    assume = assumptions_of(rng)
    full = bounds(seed, assume)
    assert bounds(seed, rng.sample(assume, len(assume))) == full, assume
    for at in (0, rng.randrange(len(assume))):
        assert not loosened(bounds(seed, assume[:at] + assume[at + 1 :]), full), (assume[at], assume)


@pytest.mark.parametrize(
    ("assume", "most"),
    [
        (["B*S <= 512", "B >= 1", "S <= 512"], {"S": 512}),
        (["T*B <= 4128", "T == 32"], {"B": 129}),
        (["B*P <= 64", "P >= 1", "P % 4 == 0"], {"B": 16}),
        (["S*S <= 1524"], {"S": 39}),
        (["T == S*B", "B >= 1", "T + S <= 24"], {"S": 12, "T": 24}),
        (["P - B == 95", "T*P <= 15367", "P == 96"], {"T": 160}),
    ],
)
def test_a_scope_reaches_the_same_bounds_in_whatever_order_it_learns(assume, most):
    for order in itertools.permutations(assume):
        scope = scope_of(*order, **dict.fromkeys(INPUTS, (0, None)))
        assert {name: scope.most(scope.pool.symbols[name].expr) for name in most} == most, order
