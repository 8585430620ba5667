import subprocess
import sys

import pytest

from symshape.expr import Symbol, eq, evaluate, holds, le, ne, negate, parse, to_text, total
from symshape.solver import Scope, lower_bound, upper_bound
from symshape.solver.region import region_of
from symshape.solver.search.smt import Smt
from tests.expr.formula_texts import python_value
from tests.solver.small_worlds import World, scope_of


def scope_with(*facts):
    return scope_of(*facts, B=(1, 8), S=(1, 512), H=(0, None), W=(0, None), k=(1, None), n=(0, "B*S"))


def is_data(symbol):
    return symbol.kind == "data"


def check_claims(world, scope, points):
    for _ in range(3):
        text = world.size_text()
        dim, values = world.dim(text), [python_value(text, point) for point in points]
        simplified = scope.simplify(dim)
        assert [evaluate(simplified, point) for point in points] == values, text
        for low, high in (scope.extent(dim), scope.interval(dim)):
            assert (low is None or low <= min(values)) and (high is None or max(values) <= high), text
        for side, bound in ((1, upper_bound(scope, dim, is_data)), (-1, lower_bound(scope, dim, is_data))):
            if bound is not None:
                assert not any(map(is_data, getattr(bound, "symbols", ())))
                assert all((evaluate(bound, point) - value) * side >= 0 for point, value in zip(points, values)), text
        # Claims that only just fail are the ones that an off-by-one would prove.
        for claim in (world.fact_text(), f"{text} < {max(values)}", f"{text} > {min(values)}"):
            condition = scope.simplify_condition(world.condition(claim))
            assert all(holds(condition, point) == python_value(claim, point) for point in points), claim


@pytest.mark.parametrize("seed", [*range(50), 3026, 3061, 3079])
def test_what_a_scope_claims_holds_at_every_admitted_size(seed):
    world = World(seed, open_ended=seed % 2)
    scope, points = world.scope, world.points
    while points and scope.suppositions < 3:
        check_claims(world, scope, points[:: len(points) // 60 + 1])
        text = world.fact_text()
        points = [point for point in points if python_value(text, point)]
        outer, scope = scope, scope.supposing(world.condition(text))
        assert scope.feasible or not points
        if scope is outer:
            break
    check_claims(world, world.scope, world.points[:60])


@pytest.mark.parametrize("seed", range(25))
def test_z3_finds_no_exception_however_large_the_sizes(seed):
    world = World(seed, open_ended=True)
    scope, dim, condition = world.scope, world.dim(world.size_text()), world.condition(world.fact_text())
    # A scope that knows nothing, so that z3 is told only the symbols' bounds and the facts.
    smt = Smt(region_of(Scope(world.pool), world.pool.symbols.values()).where(*scope.known))
    claims = [f"({dim}) == ({scope.simplify(dim)})", f"({condition}) == ({scope.simplify_condition(condition)})"]
    claims += [f"({dim}) <= ({end})" for end in (scope.most(dim), upper_bound(scope, dim, is_data)) if end is not None]
    for claim in claims:
        assert not isinstance(smt.find(negate(world.condition(claim))), dict), claim


@pytest.mark.parametrize(
    ("facts", "text", "simplified"),
    [
        ([], "min(n, B*S)", "n"),
        ([], "max(S - 1, 0)", "S - 1"),
        ([], "min(H, 128) + max(H - 128, 0)", "H"),
        ([], "(H + 1)//2 + (max(H - 1, 0) + 1)//2", "H"),
        ([], "(H//4 - (H + 4)//8 + 1)*(W - W//2)*B", "B*(H//8 + 1)*((W + 1)//2)"),
        ([], "min(min(H, k) + S, k)", "min(S + H, k)"),
        ([], "S//1024", "0"),
        ([], "H//k//2", "H//(2*k)"),
        ([], "-(-H//k) - (H + k - 1)//k", "0"),
        ([], "0 if W == 0 else H//W", "0 if W == 0 else H//W"),
        (["H % 8 == 0"], "2*((H + 7)//8)", "H//4"),
        (["H % 4 == 0", "H % 6 == 0"], "H % 12", "0"),
        (["H % 32 == 0 and W % 32 == 0"], "H*(W//16) - (H//4)*(W//4)", "0"),
        (["H % 32 == 0 and W % 32 == 0"], "(H//2)*(W//32)", "(H//8)*(W//8)"),
        (["H % 32 == 0 and W % 32 == 0", "H*W >= 1"], "8*(H//4)*(W//4)//(64*(H//16)*(W//16))", "2"),
        (["H == W + 2"], "H - W", "2"),
        (["W < k"], "(H*k + W)//k", "H"),
        (["H == W or H == 1", "H >= 2"], "H - W", "0"),
    ],
)
def test_simplify_uses_what_is_known(facts, text, simplified):
    scope = scope_with(*facts)
    assert to_text(scope.simplify(parse(text).dim(scope.pool.symbols))) == simplified


@pytest.mark.parametrize(
    ("text", "bound"), [("n + 1", "B*S + 1"), ("B*S - n", "B*S"), ("n*H", "B*S*H"), ("min(n, 100)", "min(B*S, 100)")]
)
def test_a_data_size_is_bounded_in_the_inputs(text, bound):
    scope = scope_with()
    assert to_text(upper_bound(scope, parse(text).dim(scope.pool.symbols), is_data)) == bound


@pytest.mark.parametrize(
    ("facts", "claim"),
    [
        (["H == W or H == 1"], "H == W or H == 1 or k == 3"),
        (["H + W + k <= B*S"], "H < B*S"),
        (["H % 8 == 0", "H//8 <= W"], "H//4 <= 2*W"),
    ],
)
def test_the_quick_prover_proves(facts, claim):
    scope = scope_with(*facts)
    assert scope.proves(parse(claim).condition(scope.pool.symbols))


def test_part_of_a_sum_of_many_counts_is_at_most_the_whole():
    scope = scope_with()
    tokens = parse("H*W").dim(scope.pool.symbols)
    counts = [Symbol(scope.pool, f"c{expert}", 0, tokens, "data").expr for expert in range(16)]
    scope.learn(eq(total(counts), tokens), substituting=False)
    for some in (counts[:15], counts[:2], counts[3:12:2]):
        assert scope.proves(le(total(some), tokens))


def test_a_long_sum_bounds_each_part_by_what_the_others_leave():
    scope = scope_with()
    tokens = parse("S").dim(scope.pool.symbols)
    counts = [Symbol(scope.pool, f"c{expert}", expert % 3, tokens, "data").expr for expert in range(18)]
    scope.learn(le(total(counts), tokens), substituting=False)
    assert [scope.most(count) for count in counts] == [512 - 18 + expert % 3 for expert in range(18)]


@pytest.mark.parametrize(
    ("fact", "size", "extent"),
    [
        ("min(H, W) <= 24", "min(H, W)", (0, 24)),
        ("(min(H, W, k) + 1)//2 <= 12", "B*((min(H, W, k) + 1)//2)", (0, 96)),
        ("max(H, 2*W) >= 9", "max(H, 2*W)", (9, None)),
        ("H <= 24 or W <= 30", "min(H, W)", (0, 30)),
        ("H <= 24 or W <= 30", "max(H, W)", (0, None)),
    ],
)
def test_a_bound_on_a_min_or_a_max_holds_though_it_bounds_no_argument(fact, size, extent):
    scope = scope_with(fact)
    assert scope.extent(parse(size).dim(scope.pool.symbols)) == extent


@pytest.mark.parametrize(("size", "extent"), [("(H + 1) % 6//2", (0, 2)), ("H//4 % -3", (-2, 0))])
def test_a_remainder_of_an_unbounded_size_is_bounded(size, extent):
    scope = scope_with()
    assert scope.extent(parse(size).dim(scope.pool.symbols)) == extent


def test_bounds_that_square_each_other_stop_growing():
    scope = scope_with("H >= 2", "H > W*W", "W > H*H")
    assert 2 < scope.least(scope.pool.symbols["H"].expr) < 2**5000


def test_a_count_of_nothing_is_zero():
    scope = scope_with()
    Symbol(scope.pool, "m", 0, parse("H*W").dim(scope.pool.symbols), "data")
    assert scope.proves(parse("m == 0 or (H >= 1 and W >= 1)").condition(scope.pool.symbols))


def test_a_child_keeps_what_it_learns_to_itself():
    scope = scope_with()
    nonzero = ne(scope.pool.symbols["H"].expr, 0)
    child = scope.child()
    child.learn(nonzero)
    assert (child.decide(nonzero), scope.decide(nonzero)) == (True, None)


def test_a_symbol_never_comes_to_be_bounded_by_itself():
    free = (0, None)
    scope = scope_of("whole == past + new", "new == count", whole=free, past=free, count=(0, "whole"), new=free)
    assert scope.proves(parse("whole == past + count").condition(scope.pool.symbols))


def test_inference_needs_neither_z3_nor_sampling_nor_sympy():
    heavy = "{'z3', 'sympy', 'symshape.solver.search'}"
    code = f"import sys, symshape.env; print({heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
