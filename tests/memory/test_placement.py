import copy
import itertools
import random
import sys

import pytest

import symshape
from symshape.expr import Pool, Symbol, evaluate, minimum, total
from symshape.expr.polynomial import all_terms
from symshape.memory import placement, planner
from symshape.memory.audit import faults_of
from symshape.memory.envelope import Envelope
from symshape.memory.placement import Buffer, floor_of, height_of, place
from symshape.solver import Scope
from tests.memory.plans import BRANCHES, CHAIN, floats, runs_inside
from tests.texts import infer


def random_buffers(rng, count, scales):
    starts = [rng.randrange(count) for _ in range(count)]
    return [Buffer(at, at + rng.choice((0, 1, 2, 9)), rng.randrange(9) * rng.choice(scales) * 8) for at in starts]


def overlaps(buffers, offsets):
    return [
        (a, b)
        for (a, x), (b, y) in itertools.combinations(zip(buffers, offsets), 2)
        if max(a.first, b.first) <= min(a.last, b.last) and max(x, y) < min(x + a.size, y + b.size)
    ]


@pytest.fixture
def no_solver(monkeypatch):
    monkeypatch.setitem(sys.modules, "omnimalloc", None)


def test_buffers_alive_together_never_overlap(no_solver):
    for seed in range(40):
        buffers = random_buffers(random.Random(seed), 40, (1, 1, 5000))
        offsets = place(buffers)
        assert overlaps(buffers, offsets) == []
        assert all(offset % 8 == 0 for offset in offsets)
        assert floor_of(buffers) <= height_of(buffers, offsets) <= 1.1 * floor_of(buffers)


def test_the_search_beats_largest_first(no_solver):
    buffers = [Buffer(0, 1, 4), Buffer(1, 2, 3), Buffer(2, 3, 3), Buffer(3, 4, 4)]  # Largest first takes 10.
    assert height_of(buffers, place(buffers)) == 7


def test_omnimalloc_closes_a_gap_that_the_search_leaves(monkeypatch):
    if placement._solved([Buffer(0, 0, 1)]) is None:
        pytest.skip("omnimalloc is not installed")
    monkeypatch.setattr(placement, "_EFFORT", 0)
    buffers = random_buffers(random.Random(1), 40, (1, 3))
    solved = place(buffers)
    monkeypatch.setitem(sys.modules, "omnimalloc", None)
    assert overlaps(buffers, solved) == []
    assert height_of(buffers, solved) < height_of(buffers, place(buffers))


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda plan, inner: plan["tensors"]["r"].update(offset=plan["tensors"]["y"]["offset"]), "y overlaps r"),
        (lambda plan, inner: plan["tensors"]["y"].update(offset=plan["arena_bytes"]), "y lies outside"),
        (lambda plan, inner: plan["tensors"]["r"].update(offset=2), "r is not aligned"),
        (lambda plan, inner: inner["If_1/then_branch/t"].update(inner["If_1/then_branch/big"]), "t overlaps"),
        (lambda plan, inner: inner["If_1/else_branch/e"].update(plan["tensors"]["r"]), "e lies outside"),
    ],
)
def test_the_overlap_checker_finds_a_planted_fault(spoil, fault):
    analysis = infer(*BRANCHES, dims={"N": 4})
    document = analysis.plan(4).to_dict()
    assert faults_of([analysis._result.root], document) == []
    spoil(document, document["workspaces"]["y"]["tensors"])
    assert fault in faults_of([analysis._result.root], document)[0]


def test_no_plan_is_given_out_unless_it_passes_the_checker(monkeypatch):
    def flattened(*arguments):
        layout = lay_out(*arguments)
        return layout._replace(offsets=dict.fromkeys(layout.offsets, 0))

    lay_out = planner.lay_out
    monkeypatch.setattr(planner, "lay_out", flattened)
    with pytest.raises(symshape.SymshapeError, match="b overlaps a"):
        infer(*CHAIN, dims={"B": 1, "S": 1}).plan()


def test_execution_finds_a_tensor_that_was_overwritten():
    analysis = infer("(float[4] x) => (y)", "a = Relu(x) b = Neg(x) y = Sub(a, b)")
    document = analysis.plan().to_dict()
    assert runs_inside(analysis, document, x=floats(4))
    document["tensors"]["b"] = copy.copy(document["tensors"]["a"])
    with pytest.raises(symshape.ShapeError, match="'y' differs"):
        runs_inside(analysis, document, x=floats(4))


def test_the_pruned_formula_is_never_below_any_sum_nor_above_their_bound():
    for seed in range(40):
        rng, pool = random.Random(seed), Pool()
        a, b = Symbol(pool, "a", rng.randrange(2), 9).expr, Symbol(pool, "b", rng.choice((-2, 0, 2)), 7).expr
        n = Symbol(pool, "n", 0, 2 * a, "data").expr
        parts = [1, a, b, n, a * a, a * b, (a + 1) // 2, b * ((a + 3) // 4), minimum(n, 3), a - 1]
        sums = [total(rng.choice(parts) * rng.randrange(1, 50) for _ in range(3)) for _ in range(12)]
        envelope, terms = Envelope(Scope(pool)), [dict(all_terms(each)) for each in sums]
        ceiling = max(map(envelope.scope.most, sums))
        formula = envelope.formula([terms[index] for index in envelope.undominated(terms)], ceiling)
        low = {name: symbol.lower for name, symbol in pool.symbols.items()}
        for point in itertools.product(range(low["a"], 10), range(low["b"], 8), range(0, 19, 3)):
            sizes = dict(zip("abn", point))
            if sizes["n"] <= 2 * sizes["a"]:
                assert max(evaluate(each, sizes) for each in sums) <= evaluate(formula, sizes) <= ceiling
