"""For your own test suite: an assertion, and hypothesis strategies for sizes and inputs.

def test_shapes_are_sound():
    symshape.testing.assert_sound("model.onnx")

@given(symshape.testing.inputs(analysis))
def test_my_backend(inputs): ...
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from symshape.analysis import Analysis, result_behind
from symshape.api import infer
from symshape.check.campaign import Explorer
from symshape.check.checker import Checker
from symshape.check.inputs import STYLES, InputMaker
from symshape.check.sizes import SizeChooser
from symshape.check.verdict import campaign_text
from symshape.errors import SymshapeError

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

__all__ = ["assert_sound", "inputs", "sizes"]


def assert_sound(
    model: object,
    inputs: Mapping[Any, Any] | None = None,
    *,
    runs: int | None = None,
    seed: int = 0,
    runtime: str | None = None,
) -> None:
    """Raise AssertionError unless the model executes and bears out its analysis, as in `symshape check`.

    `model` is an `Analysis`, or anything that `infer` takes. With `inputs`, it runs once, on those.
    """
    __tracebackhide__ = True  # pytest then points at the caller.
    if runs is not None and runs < 1:
        raise SymshapeError("runs must be at least 1")
    checker = Checker(result_behind(_analysis(model)), runtime)
    if inputs is not None:
        if not (check := checker.check(inputs)).ok:
            raise AssertionError(str(check))
    elif not (campaign := Explorer(checker).campaign(runs, seed)).ok:
        raise AssertionError(campaign_text(checker, campaign))


def sizes(model: object, *, spread: int = 16) -> SearchStrategy[dict[str, int]]:
    """Admitted sizes for the input symbols, each aimed at no more than `spread` above its least.

    They shrink towards the smallest, and `Analysis.concretize` accepts them all.
    """
    strategies, analysis = _strategies(), _analysis(model)
    if spread < 0:
        raise SymshapeError("spread cannot be negative")
    result = result_behind(analysis)
    chooser = SizeChooser(result, map(str, result.symbols), result.requires)
    targets = {name: strategies.integers(least, least + spread) for name, least in chooser.smallest.items()}
    found: SearchStrategy[dict[str, int]] = strategies.fixed_dictionaries(targets).map(chooser.near)
    return found


def inputs(model: object, *, spread: int = 16) -> SearchStrategy[dict[str, Any]]:
    """numpy inputs at admitted sizes: indices lie within their tables, and masks run from all false to all true."""
    strategies, analysis = _strategies(), _analysis(model)
    maker = InputMaker(result_behind(analysis))
    styles = strategies.lists(strategies.sampled_from(STYLES), min_size=1, max_size=max(len(maker.names), 1))
    found: SearchStrategy[dict[str, Any]] = strategies.builds(
        maker.make, sizes(analysis, spread=spread), styles, strategies.integers(0, 2**16)
    )
    return found


def _analysis(model: object) -> Analysis:
    return model if isinstance(model, Analysis) else infer(model)


def _strategies() -> Any:
    try:
        from hypothesis import strategies
    except ImportError:
        raise SymshapeError("the strategies need hypothesis; run `pip install hypothesis`") from None
    return strategies
