"""Holds the answers of `Analysis` beyond its report against a run that succeeded."""

import random

import numpy as np

import symshape

from .formulas import formula
from .inputs import input_sizes


def wrong_answers(checked):
    rng = random.Random(len(checked.runs))
    feeds, run = rng.choice(checked.runs)
    sizes = input_sizes(checked.model, feeds), checked.oracle.judge(run.frame).sizes
    for message in wrong_for_run(checked.analysis, checked.oracle, *sizes, run.frame.values, rng):
        yield message, feeds


def wrong_for_run(analysis, oracle, given, run_sizes, values, rng):
    """Messages for what `concretize`, `interval`, `bounds` and `decide` get wrong about one run."""
    try:
        shapes = analysis.concretize(given)
    except symshape.ShapeError as error:
        yield f"concretize refuses sizes that run: {error}"
        return
    tensors = {name: x for name, x in values.items() if isinstance(x, np.ndarray) and shapes.get(name) is not None}
    for name, x in tensors.items():
        fits = (seen in dim if isinstance(dim, range) else seen == dim for dim, seen in zip(shapes[name], x.shape))
        if len(shapes[name]) != x.ndim or not all(fits):
            yield f"concretize({given}) gives {name} the shape {shapes[name]}, not {x.shape}"

    dims = {
        text: seen
        for name, x in tensors.items()
        for text, seen in zip(oracle.entries[name].get("shape") or (), x.shape)
    }
    symbolic = [text for text in dims if formula(text).symbols]
    for text in rng.sample(symbolic, min(2, len(symbolic))):
        seen, (low, high) = dims[text], analysis.interval(text)
        if (low is not None and seen < low) or (high is not None and seen > high):
            yield f"interval({text}) is {low, high}, without {seen}"
        for bound, side in zip(analysis.bounds(text), (1, -1)):
            if {symbol.name for symbol in bound.free_symbols} <= run_sizes.keys():
                limit = bound.subs({symbol: run_sizes[symbol.name] for symbol in bound.free_symbols})
                if not limit.is_number or (seen - limit) * side < 0:
                    yield f"bounds({text}) has {bound}, which {seen} passes at {run_sizes}"
        other = rng.choice(list(dims))
        if analysis.decide(claim := f"({text}) - ({other}) == {seen - dims[other]}") is False:
            yield f"decide({claim}) is False, but it holds at {run_sizes}"
