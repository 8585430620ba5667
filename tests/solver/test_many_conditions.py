"""A symbol that every layer has conditions on costs no more than one that few have, and loses nothing of note."""

import pytest

from symshape.expr import all_of, ge, le, parse
from symshape.solver import index, restate
from symshape.solver.proving import learning
from tests.solver.small_worlds import World, scope_of
from tests.solver.test_scope import check_claims


def layered(layers, *patterns):
    facts = [pattern.format(k=f"k{at}", v=f"v{at}") for at in range(layers) for pattern in patterns]
    caches = {f"{kind}{at}": (0, 99) for at in range(layers) for kind in "kv"}
    return scope_of(*facts, S=(0, 64), T=(0, 128), **caches)


def condition(scope, text):
    return parse(text).condition(scope.pool.symbols)


@pytest.mark.parametrize("size", ["max(T, S + {k})", "(T if S + {k} == 1 else S + {k})"])
def test_each_layer_stores_as_many_conditions_as_the_last(monkeypatch, size):
    stored, store = [], learning._store
    monkeypatch.setattr(learning, "_store", lambda *arguments: stored.append(1) or store(*arguments))
    counts = []
    for layers in (20, 40, 60):
        stored.clear()
        layered(layers, "T == 1 or S + {k} == T or S + {k} == 1", "S + {v} == " + size)
        counts.append(len(stored))
    assert counts[2] - counts[1] == counts[1] - counts[0] > 0


def test_a_condition_on_a_hub_still_reaches_every_layer():
    scope = layered(50, "T == 1 or {k} == {v}")
    assert not scope.proves(condition(scope, "k0 == v0"))
    scope.learn(condition(scope, "T >= 2"))
    assert all(scope.proves(condition(scope, f"k{at} == v{at}")) for at in range(50))


def test_a_supposition_on_one_layer_uses_that_layers_conditions():
    scope = layered(50, "T == 1 or S + {k} == T")
    assert scope.supposing(condition(scope, "S + k7 < T")).proves(condition(scope, "T == 1"))


def test_a_requirement_that_a_later_one_implies_is_dropped_among_many():
    scope = layered(30)
    texts = [f"S + k{at} <= T" for at in range(30)] + ["S + k3 + v3 <= T"]
    stated = restate(scope.pool, [], [condition(scope, text) for text in texts])
    assert [at for _, at in stated] == [at for at in range(31) if at != 3]


@pytest.mark.parametrize("seed", range(20))
def test_claims_hold_when_every_symbol_counts_as_a_hub(monkeypatch, seed):
    monkeypatch.setattr(index, "_MOST_ITEMS", 0)
    monkeypatch.setattr(learning, "_MOST_DETOURS", 1)
    world = World(seed)
    check_claims(world, world.scope, world.points)


def test_thousands_of_ranges_merge():
    sizes = [symbol.expr for symbol in layered(1500).pool.symbols.values()]
    merged = all_of(*[ge(size, 1) for size in sizes], *[le(size, 9) for size in sizes])
    assert [(part.low, part.high) for part in merged.parts] == [(1, 9)] * len(sizes)


@pytest.mark.parametrize("text", ["n <= 5", "n_1 == 0", "_n >= 1234567890123456789"])
def test_a_plain_bound_is_read_as_the_full_parser_reads_it(text):
    assert parse(text)[1:] == parse(f"({text})")[1:]


def test_a_wide_supposition_on_a_hub_shortens_its_clauses():
    scope = layered(20, "S == 0 or {k} <= 7")
    filled = scope.supposing(condition(scope, "S >= 1"), widely=True)
    assert {filled.most(scope.pool.symbols[f"k{at}"].expr) for at in range(20)} == {7}
