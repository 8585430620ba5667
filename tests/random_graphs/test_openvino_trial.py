"""A short seeded pass on OpenVINO. `benchmarks/hunt.py --openvino` runs a long one."""

from collections import Counter

import numpy as np
import pytest

from symshape.frontends.openvino.rules import RULES
from tests.random_graphs.openvino_trial import examine_in_openvino, run_ir, succeeds, write_ir
from tests.random_graphs.trial import random_case
from tests.random_graphs.written import written_case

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


def test_an_endless_loop_does_not_stop_the_hunt(monkeypatch, tmp_path):
    text = """(float[1] x, bool go) => (float[1] y) {
        y = Loop("", go, x) <body = b (int64 i, bool on, float[1] old) => (bool[1] again, float[1] new) {
            new = Abs(old)  again = Equal(new, new)
        }>
    }"""
    path = tmp_path / "model.xml"
    assert succeeds(write_ir, written_case(text).model.SerializeToString(), path)
    assert succeeds(run_ir, path, [np.float32([1]), np.array(False)])
    monkeypatch.setattr("tests.random_graphs.openvino_trial.MOST_SECONDS", 1)
    assert not succeeds(run_ir, path, [np.float32([1]), np.array(True)])
