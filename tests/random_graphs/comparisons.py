"""Slower comparisons, which a share of the graphs get once their reports have held.

To add one, write a function of a `Checked` graph that yields (a message, the feeds that show it) for each fault, and
list it in `COMPARISONS`. The seeded pass, the hunt and the reducer then use it; `hunt.py --compare NAME` gives it to
every graph. To run a rewritten model beside the original, use `Program(rewritten).run(feeds)` on each of `runs`.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import onnx

import symshape

from .diffs import wrong_verdicts
from .executor import Run
from .oracle import Oracle
from .queries import wrong_answers
from .rewrites import simplified_differs


class Checked(NamedTuple):
    """`runs` are those that met the assumptions and in which no node failed, each with its feeds."""

    model: onnx.ModelProto
    options: dict
    analysis: symshape.Analysis
    oracle: Oracle
    runs: list[tuple[dict, Run]]


class Comparison(NamedTuple):
    faults: Callable[[Checked], Iterable[tuple[str, dict]]]
    share: float


COMPARISONS = {
    "query": Comparison(wrong_answers, 0.03),
    "simplify": Comparison(simplified_differs, 0.25),
    "diff": Comparison(wrong_verdicts, 0.05),
}
