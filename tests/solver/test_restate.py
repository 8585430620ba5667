import random

import pytest

from symshape.expr import Pool, Symbol, all_of, holds, negate, parse, to_text
from symshape.solver import Scope
from symshape.solver.region import region_of
from symshape.solver.requirements.restate import admitted_runs, restate
from symshape.solver.search.smt import Smt
from tests.expr.formula_texts import condition_text, python_value
from tests.solver.small_worlds import World

U_NET = ["H//8 >= 1", "2*(H//8) == H//4", "2*(H//4) == H//2", "2*(H//2) == H"]
PYRAMID = ["H >= 1", *[f"2*((H + {2 * k - 1})//{2 * k}) == (H + {k - 1})//{k} or H <= {k}" for k in (16, 8, 4)]]


def conditions(texts, pool=None):
    if pool is None:
        pool = Pool()
        for name in ("H", "W", "S", "P"):
            Symbol(pool, name)
    return pool, [parse(text).condition(pool.symbols) for text in texts]


@pytest.mark.parametrize(
    ("given", "required", "stated"),
    [
        ([], U_NET, {"H >= 8": 0, "H % 8 == 0": 3}),
        (["H >= 1"], U_NET, {"H % 8 == 0": 3}),
        (["H % 32 == 0", "H >= 1"], U_NET, {}),
        ([], ["S == min(S, 512) or S == 1 or min(S, 512) == 1"], {"S <= 512": 0}),
        ([], ["S >= 10", "(S - 10)//5 + 1 >= 3", "((S - 10)//5 - 2)//2 + 1 >= 39"], {"S >= 400": 2}),
        ([], PYRAMID, {"1 <= H <= 8 or 13 <= H <= 16 or (H >= 29 and (H + 3) % 32 <= 3)": 3}),
        ([], ["H//16 == 14"], {"H >= 224": 0, "H <= 239": 0}),
        ([], ["H >= 4", "H <= 4"], {"H == 4": 1}),
        ([], ["H != 3"], {"H != 3": 0}),
        ([], ["H % 3 != 1"], {"H % 3 != 1": 0}),
        ([], ["H*W >= 1"], {"H >= 1": 0, "W >= 1": 0}),
        ([], ["S + P >= 1", "S + P <= 4096", "S >= 1", "S + P <= 2048"], {"S >= 1": 2, "S + P <= 2048": 3}),
        ([], ["H == W or H == 1", "H >= 2"], {"W == H": 0, "H >= 2": 1}),
        ([], ["H >= 4", "H <= 2"], {"H >= 4": 0, "H <= 2": 1}),
    ],
)
def test_requirements_are_stated_simply_and_credited(given, required, stated):
    pool, both = conditions(given + required)
    assert {to_text(text): index for text, index in restate(pool, both[: len(given)], both[len(given) :])} == stated


@pytest.mark.parametrize("seed", range(60))
def test_restating_admits_the_same_sizes(seed):
    world = World(seed, open_ended=seed % 2)
    texts = [world.fact_text() for _ in range(world.random.randint(1, 4))]
    stated = restate(world.pool, world.scope.known, [world.condition(text) for text in texts])
    for point in world.points:
        assert all(holds(each, point) for each, _ in stated) == all(python_value(text, point) for text in texts)


@pytest.mark.parametrize("seed", range(60))
def test_solving_for_one_symbol_is_exact_however_large_it_is(seed):
    rng, pool = random.Random(seed), Pool()
    symbol = Symbol(pool, "H", rng.choice((0, 1, None)), rng.choice((None, None, 40)))
    texts = [condition_text(rng, ("H",), rng.randint(1, 3), guarded=True) for _ in range(rng.randint(1, 3))]
    _, required = conditions(texts[:-1] + texts[-1:] * 2, pool)
    given, required = required[: seed % 2], required[seed % 2 :]
    before, after = all_of(*required), all_of(*[each for each, _ in restate(pool, given, required)])
    region = region_of(Scope(pool), [symbol]).where(*given)
    for sizes in filter(region.admits, ({"H": size} for size in range(-30, 100))):
        assert holds(before, sizes) == holds(after, sizes)
    if seed % 4 == 0:
        for one, other in ((before, after), (after, before)):
            assert not isinstance(Smt(region).find(all_of(one, negate(other))), dict)


@pytest.mark.parametrize(
    ("texts", "runs"),
    [
        (PYRAMID, "1-8, 13-16, 29-32, ..."),
        (U_NET, "8, 16, 24, ..."),
        (["H != 3", "W == H"], "0-2, 4 and up"),
        (["H <= 512"], None),
        (["H*H % 7 == 2"], None),
    ],
)
def test_the_first_admitted_runs_are_listed(texts, runs):
    pool, required = conditions(texts)
    assert admitted_runs(pool.symbols["H"], required) == runs
