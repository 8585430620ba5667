"""A short seeded pass on OpenVINO. `benchmarks/hunt.py --openvino` runs a long one."""

from collections import Counter

import pytest

from symshape.frontends.openvino.rules import RULES
from tests.random_graphs.openvino_trial import examine_in_openvino
from tests.random_graphs.trial import random_case

pytest.importorskip("openvino")
FAMILIES = ["sizes", "layout", "masks"]


def test_converted_graphs_meet_every_claim():
    outcomes = [examine_in_openvino(random_case(seed, FAMILIES)) for seed in range(15)]
    assert not [finding.message for outcome in outcomes for finding in outcome.findings]
    assert sum((outcome.tally for outcome in outcomes), Counter())["runs that succeed"] > 40


def test_a_wrong_rule_is_found(monkeypatch):
    (concat,) = RULES.rules["", "Concat"]
    monkeypatch.setitem(RULES.rules, ("", "Concat"), [concat._replace(function=lambda op, first, *others: first)])
    assert any(examine_in_openvino(random_case(seed, FAMILIES)).findings for seed in range(15))
