import pytest

pytest.importorskip("torch")

from symshape.frontends.torch import lowering
from symshape.frontends.torch.aliasing import effects_of
from symshape.frontends.torch.rules import indexing, numbers
from symshape.ir import Tensor
from symshape.shapes.writes import Writes
from tests.random_programs.trial import examine


def test_analysis_agrees_with_eager_torch():
    outcomes = {seed: examine(seed, may_export=False) for seed in range(80)}
    assert {seed: outcome.findings for seed, outcome in outcomes.items() if outcome.findings} == {}
    assert sum(outcome.tally["runs compared"] for outcome in outcomes.values()) > 150


def test_hunt_finds_writes_that_the_analysis_misses(monkeypatch):
    monkeypatch.setattr(lowering, "effects_of", lambda *call: effects_of(*call)._replace(written=()))
    assert any(examine(seed, may_export=False).findings for seed in range(10))


def test_hunt_finds_writes_through_views_that_are_not_counted(monkeypatch):
    monkeypatch.setattr(numbers, "Writes", lambda number, most: Writes(0, most))
    assert any(examine(seed, ["marks"], may_export=False).findings for seed in range(10))


def test_hunt_finds_a_weight_that_index_add_ignores(monkeypatch):
    monkeypatch.setattr(indexing, "converted", lambda op, x, dtype: Tensor(dtype, (), (1,)))
    assert any(examine(seed, ["histogram"], may_export=False).findings for seed in range(10))
