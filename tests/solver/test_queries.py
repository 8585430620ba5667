import pytest

from symshape.expr import Symbol, ge, parse
from symshape.solver.region import region_of
from symshape.solver.search import clash, decide_thoroughly, maximizer, nearest_sizes, tight_extent, witness
from symshape.solver.search.splitting import is_empty
from tests.expr.formula_texts import python_value
from tests.solver.small_worlds import World, scope_of


def scope_with(*facts, **more):
    return scope_of(*facts, H=(1, None), W=(1, None), B=(1, None), **more)


@pytest.mark.parametrize("seed", range(40))
def test_queries_match_brute_force(seed):
    world = World(seed)
    scope, claim, text = world.scope, world.fact_text(), world.size_text()
    met, values = world.meeting(claim), world.values(text)
    expected = True if met == world.points else None if met else False
    assert decide_thoroughly(scope, world.condition(claim)) is expected
    assert witness(scope, world.condition(claim)) in (met or [None])
    assert tight_extent(scope, world.dim(text)) == (min(values), max(values))
    peak = maximizer(scope, world.dim(text))
    assert peak in world.points and python_value(text, peak) == max(values)


@pytest.mark.parametrize("seed", range(40))
def test_splitting_never_refutes_a_region_that_holds_sizes(seed):
    world = World(seed, open_ended=seed % 2)
    text = world.size_text()
    rarest = world.condition(f"{text} == {max(world.values(text))}")
    assert not is_empty(region_of(world.scope, world.pool.symbols.values()).where(rarest), 60)


@pytest.mark.parametrize(
    ("facts", "sizes", "nearest"),
    [
        (["H % 8 == 0"], {"H": 33, "W": 5}, [{"H": 32, "W": 5}, {"H": 40, "W": 5}]),
        (["H % 8 == 0"], {"H": 3}, [{"H": 8}]),
        (["H % 8 == 0"], {"H": 16}, []),
        (["H <= 512"], {"H": 10**6}, [{"H": 512}]),
        (["H % 8 == 0", "W % 8 == 0", "H*W <= 10000"], {"H": 33, "W": 9}, [{"H": 32, "W": 8}, {"H": 40, "W": 16}]),
        (["H == W + B"], {"H": 5, "W": 9, "B": 1}, [{"H": 5, "W": 4, "B": 1}]),
        (["H == 2*W", "W >= 3"], {"H": 2}, [{"H": 6}]),
        (["H == W", "H % 4 == 0"], {"H": 5, "W": 5}, [{"H": 4, "W": 4}, {"H": 8, "W": 8}]),
    ],
)
def test_the_nearest_sizes_change_as_little_as_they_can(facts, sizes, nearest):
    assert nearest_sizes(scope_with(*facts), sizes) == nearest


def test_emptying_the_batch_is_the_last_repair_offered():
    scope = scope_with("batch == 0 or H <= 512", batch=(0, None))
    assert nearest_sizes(scope, {"H": 600, "batch": 1}) == [{"H": 512, "batch": 1}]


@pytest.mark.parametrize(
    ("texts", "involved"),
    [
        (["H % 8 == 0", "W <= 4", "B == 2", "H == 33"], [0, 3]),
        (["H < W", "B >= 2", "W < B", "H <= 99", "B < H"], [0, 2, 4]),
        (["W <= 4", "H <= 0"], [1]),
        (["H % 2 == 1", "W <= 4", "H*H == 2*B"], [0, 2]),
        (["H % 8 == 0", "W <= 4"], []),
        ([], []),
    ],
)
def test_a_clash_names_only_the_conditions_involved(texts, involved):
    pool = scope_with().pool
    assert clash(pool, [parse(text).condition(pool.symbols) for text in texts]) == involved


@pytest.mark.parametrize("facts", [[], ["size == 0 or runs % 2 == 1"]])
def test_bounds_and_facts_of_a_symbol_from_a_branch_say_nothing_elsewhere(facts):
    scope = scope_of(*facts, size=(0, None), runs=(1, "size"))
    size, runs = scope.pool.symbols.values()
    assert decide_thoroughly(scope, ge(size.expr, 1)) is None
    assert tight_extent(scope, size.expr) == (0, None)
    assert witness(scope) == {"size": 0}
    assert witness(scope, ge(size.expr, 2)) == {"size": 2, "runs": 1}
    assert witness(scope, ge(runs.expr, 3)) == {"size": 3, "runs": 3}


def test_what_is_known_of_a_count_bears_on_the_sizes_that_bound_it():
    scope = scope_with("count >= 9", count=(0, "2*H"))
    assert tight_extent(scope, scope.pool.symbols["H"].expr) == (5, None)


def test_a_defined_symbol_equals_its_definition():
    scope = scope_with("H <= 4", "W <= 4")
    area = Symbol(scope.pool, "area", 0, None, "defined", parse("H*W").dim(scope.pool.symbols))
    assert tight_extent(scope, area.expr) == (1, 16)
