"""Random scopes, with every size that they admit found by brute force."""

import itertools
import random

from symshape.expr import Pool, Symbol, parse
from symshape.solver import Scope
from tests.expr.formula_texts import condition_text, python_value, size_text

NAMES = ("a", "b", "c", "d")


def scope_of(*facts, **bounds):
    """A scope that has learned the facts. A symbol whose upper bound is a formula is one that data decides."""
    scope = Scope(Pool())
    for name, (low, high) in bounds.items():
        upper = high and parse(high).dim(scope.pool.symbols)
        Symbol(scope.pool, name, low, upper, "data" if isinstance(high, str) else "input")
    assert all(scope.learn(parse(fact).condition(scope.pool.symbols)) for fact in facts)
    return scope


class World:
    """Three or four symbols, some bounded by formulas, and up to three facts.

    In an open world some symbols have no upper bound, and `points` holds only some of what is admitted.
    """

    def __init__(self, seed, *, open_ended=False):
        self.random = rng = random.Random(seed)
        self.names = NAMES[: rng.choice((2, 3, 3, 4))]
        self.pool = Pool()
        self.points = [{}]
        for at in range(len(self.names)):
            self._add_symbol(self.names[at], self.names[:at], open_ended and rng.random() < 0.6)
        self.scope, self.facts = Scope(self.pool), []
        for _ in range(rng.randint(0, 3)):
            if left := self.meeting(text := self.fact_text()):
                self.points = left
                self.facts.append(text)
                assert self.scope.learn(self.condition(text), substituting=rng.random() < 0.8), self.facts

    def _add_symbol(self, name, older, open_ended):
        rng = self.random
        low = 0 if open_ended else rng.choice((0, 0, 1, 1, -3))
        high = low + rng.choice((2, 5, 9) if len(self.names) > 2 else (9, 34))
        if older and rng.random() < 0.35:
            x, y = rng.choice(older), rng.choice(older)
            low, high = rng.choice(
                [(0, x), (0, f"min({x}*{y}, 9)"), (f"min({x}, 1)", x), (x, f"{x} + 3"), (0, f"{x}//2")]
            )
            # As in a graph, it has a value wherever the older symbols have one.
            low = low if all(self._sizes(low, high, point) for point in self.points) else f"min({low}, {high})"
            open_ended = False
        self.points = [point | {name: size} for point in self.points for size in self._sizes(low, high, point)]
        kind = "input" if isinstance(high, int) else "data"
        Symbol(self.pool, name, self.dim(low), None if open_ended else self.dim(high), kind)

    @staticmethod
    def _sizes(low, high, point):
        return range(python_value(str(low), point), python_value(str(high), point) + 1)

    def fact_text(self):
        rng = self.random
        x, y, z = itertools.islice(itertools.cycle(rng.sample(self.names, len(self.names))), 3)
        k = rng.choice((2, 3, 4, 8))
        usual = [
            f"{x} == {y} + {z}", f"{x} == {y}", f"{x} == {y}*{z}", f"{x} % {k} == {rng.randrange(k)}",
            f"{x} + {y} <= {k + 3}", f"{x} == {y} or {x} == 1 or {y} == 1", f"{x} != {k - 2}", f"{x}*{y} == {k}*{z}",
            f"{y} >= 1 and {x} % {y} == 0", f"2*({x}//{2 * k}) == {x}//{k}", f"{x} < {y}", f"{x}*{y} >= 1",
            f"{x} <= {y}*{z}",
        ]  # fmt: skip
        return rng.choice(usual) if rng.random() < 0.7 else self.condition_text()

    def size_text(self):
        return size_text(self.random, self.names, self.random.randint(1, 3), guarded=True)

    def condition_text(self):
        return condition_text(self.random, self.names, self.random.randint(1, 2), guarded=True)

    def dim(self, text):
        return parse(text).dim(self.pool.symbols)

    def condition(self, text):
        return parse(text).condition(self.pool.symbols)

    def meeting(self, text):
        return [point for point in self.points if python_value(text, point)]

    def values(self, text):
        return [python_value(text, point) for point in self.points]
