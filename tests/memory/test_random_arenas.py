"""Random graphs run inside their arenas, and hold their peak formulas."""

import pytest

import symshape
from symshape.check.checker import Checker
from symshape.memory.execution import hold_against_run
from tests.memory.plans import value_of
from tests.random_graphs import generate
from tests.random_graphs.inputs import input_sizes


def capped(sample):
    """Input sizes are capped at the largest that occur, so that runs fill their rooms; other sizes as needed."""
    seen = [input_sizes(sample.model, feeds) for feeds in sample.input_sets]
    dims = {name: (0, max(sizes[name] for sizes in seen)) for name in seen[0]}
    for _ in range(8):
        analysis = symshape.infer(sample.model, dims=dims)
        notes = [note["message"] for note in analysis.plan().to_dict()["notes"] if note["kind"] == "unbounded"]
        if not (named := [note.split()[2] for note in notes if note.startswith("nothing bounds")]):
            break
        dims[named[0]] = (-12, 12)
    return analysis


def examine(seed):
    """How many runs were compared inside an arena."""
    sample = generate(seed)
    try:
        analysis = capped(sample)
    except symshape.ShapeError:
        return 0  # A cap clashes with what the model needs.
    plan, checker, compared = analysis.plan(16, in_place=seed % 2 == 0), Checker(analysis._result), 0
    static = plan.to_dict()
    for end in filter(None, (static["profile"]["min"], static["profile"]["max"])):
        assert plan.at(end["sizes"]).to_dict()["at"].items() >= end["sizes"].items()
    if (peak := static["peak"])["sizes"] and known(peak["formula"], peak["sizes"]):
        assert value_of(peak["formula"], **peak["sizes"]) == peak["bytes"]
    for feeds in sample.input_sets[:4] if (plan.arena_bytes or 0) in range(1, 2**28) else ():
        if not (check := analysis.check(feeds)).ok:
            continue
        symbols = analysis._result.pool.symbols
        given = {name: size for name, size in check.sizes.items() if symbols[name].kind == "input"}
        dynamic = plan.at(given).to_dict()
        assert dynamic["peak"]["bytes"] <= dynamic["arena_bytes"] <= static["arena_bytes"]
        for guard in (*static["entry"], *static["guards"]):
            if known(guard["condition"], check.sizes):
                assert value_of(guard["condition"], **check.sizes), guard
        if known(static["peak"]["formula"], check.sizes):
            assert value_of(static["peak"]["formula"], **check.sizes) <= static["peak"]["bytes"] <= plan.arena_bytes
        for document in (static, dynamic):
            compared += hold_against_run(checker.runtime, feeds, document)
    return compared


def known(formula, sizes):
    return set(compile(formula, "", "eval").co_names) <= {*sizes, "min", "max"}


@pytest.mark.parametrize("start", range(0, 60, 30))
def test_random_graphs_run_inside_their_arenas(start):
    assert sum(map(examine, range(start, start + 30))) >= 60
