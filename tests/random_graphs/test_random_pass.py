"""A short seeded pass. `benchmarks/hunt.py` runs a long one."""

from collections import Counter

import pytest

from tests.random_graphs.recipes import FAMILIES
from tests.random_graphs.reducer import describe, reduce_case
from tests.random_graphs.trial import examine, random_case


def tally_of_sound(cases):
    tally = Counter()
    for case in cases:
        outcome = examine(case)
        if outcome.findings:
            pytest.fail(describe(*reduce_case(case, outcome.findings[0])))
        tally += outcome.tally
    return tally


def test_mixed_graphs_meet_every_claim_and_most_claims_are_precise():
    tally = tally_of_sound(map(random_case, range(200)))
    assert tally["runs that succeed"] > 1000
    assert tally["unknown"] < 0.05 * (tally["exact"] + tally["related"])
    assert tally["failures foreseen"] > 3 * tally["failures not foreseen"]


@pytest.mark.parametrize("family", FAMILIES)
def test_graphs_of_one_family_meet_every_claim(family):
    assert tally_of_sound(random_case(seed, [family]) for seed in range(15))["runs that succeed"] > 50
