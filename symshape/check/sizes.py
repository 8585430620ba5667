"""Choosing the input sizes to run at."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from random import Random

from symshape.errors import ShapeError
from symshape.expr import Condition, Expr, all_of, eq, ge, negate, substitute_condition, symbols_of, within
from symshape.ir import Input, Tensor
from symshape.result import Claim, Result
from symshape.solver import conjuncts
from symshape.solver.search import sizes_near

_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)
_MOST_TARGETED = 8  # How many symbols, requirements and branches get sizes of their own.


def keeps_default(each: Input) -> bool:
    """Whether an input is left at the value that the model stores for it."""
    return each.default is not None and each.default.tensor.dims == each.type.dims


class SizeChooser:
    """Its symbols are the inputs' dims, and those elements of inputs that a shape or a condition uses."""

    def __init__(self, result: Result, listed: Iterable[str], requires: Iterable[Claim]) -> None:
        self._result = result
        self._symbols = [s for name in listed if (s := result.pool.symbols.get(name)) and s.kind == "input"]
        assumed = self._on_inputs(claim.condition for claim in result.root.claims if claim.kind != "requirement")
        bounds = [ge(symbol.expr, symbol.lower) for symbol in self._symbols if symbol.lower is not None]
        self._assumed = [*bounds, *assumed, *self._defaults()]
        self._required = self._on_inputs(claim.condition for claim in requires)
        # A requirement on a data symbol, such as n >= 1, may call for inputs that are not empty.
        floors = [ge(s.expr, least) for s in self._symbols if (least := result.root.scope.least(s.expr)) is not None]
        self._admitting = [*self._assumed, *self._required, *floors]
        smallest = sizes_near(self._symbols, self._admitting, {})
        if smallest is None:
            raise ShapeError("no input sizes were found that meet every assumption and requirement")
        self.smallest = smallest

    def near(self, targets: Mapping[str, int]) -> dict[str, int]:
        return sizes_near(self._symbols, self._admitting, targets) or dict(self.smallest)

    def ones(self) -> dict[str, int]:
        return self.near(dict.fromkeys(self.smallest, 1))

    def primes(self) -> dict[str, int]:
        return self.near(self._primes(_PRIMES))

    def edges(self) -> Iterator[dict[str, int]]:
        """Each symbol at 0 beside ones; then at 0 and at 1, and each element also at -1, beside primes."""
        for symbol in self._symbols[:_MOST_TARGETED]:
            if (sizes := sizes_near(self._symbols, [*self._admitting, eq(symbol.expr, 0)], self.ones())) is not None:
                yield sizes
        for symbol in self._symbols[:_MOST_TARGETED]:
            for size in (0, 1, -1) if self._result.origins[symbol].element else (0, 1):
                yield from self._where(*self._admitting, eq(symbol.expr, size))

    def into_branches(self) -> Iterator[dict[str, int]]:
        """Sizes for each body whose running depends on the inputs' sizes."""
        aims: dict[Condition, None] = {}
        for frame in self._result.root.family():
            guarded = [outer for outer in frame.lineage() if outer.owner and not outer.shares_scope]
            guards = [guard for outer in guarded for guard in outer.scope.known[outer.inherited :][:1]]
            if frame.reported and (on_inputs := self._on_inputs(guards)):
                aims[all_of(*on_inputs)] = None
        for aim in list(aims)[:_MOST_TARGETED]:
            yield from self._where(*self._admitting, aim)

    def breaking_requirements(self) -> Iterator[dict[str, int]]:
        """For each requirement, sizes that break it and no other, at which the model should fail."""
        for at, requirement in enumerate(self._required[:_MOST_TARGETED]):
            yield from self._where(*self._assumed, *self._required[:at], *self._required[at + 1 :], negate(requirement))

    def scattered(self, random: Random) -> dict[str, int]:
        """Small primes, and one dim that is large enough to outlast a few halvings."""
        targets = self._primes(random.sample(_PRIMES[:5], 5))
        if targets:
            name = random.choice(list(targets))
            targets[name] += random.randrange(8 + min(2 * targets[name], 500) + 40 * (random.random() < 0.5))
        return self.near(targets)

    def smaller(self, sizes: Mapping[str, int], *, admitted: bool) -> Iterator[dict[str, int]]:
        """Each symbol nearer to 0, the largest step first. Unless `admitted`, the sizes may break requirements."""
        for symbol in self._symbols:
            size, conditions = sizes[symbol.name], self._admitting if admitted else self._assumed
            conditions = [*conditions, within(symbol.expr, 1 - abs(size), abs(size) - 1)]
            for target in (0, 1, 2, size // 2, size):
                if (found := sizes_near(self._symbols, conditions, {**sizes, symbol.name: target})) is None:
                    break
                if sum(map(abs, found.values())) < sum(map(abs, sizes.values())):
                    yield found

    def _primes(self, primes: Sequence[int]) -> dict[str, int]:
        """One for each symbol, on top of its least size where that is large."""
        pairs = zip(self.smallest.items(), itertools.cycle(primes))
        return {name: prime + (least if least > 1 else 0) for (name, least), prime in pairs}

    def _where(self, *conditions: Condition) -> Iterator[dict[str, int]]:
        if (sizes := sizes_near(self._symbols, conditions, self._primes(_PRIMES))) is not None:
            yield sizes

    def _on_inputs(self, conditions: Iterable[Condition]) -> list[Condition]:
        found = []
        for condition in conditions:
            while named := {s: s.definition for s in symbols_of(condition) if s.definition is not None}:
                condition = substitute_condition(condition, named)
            found += [part for part in conjuncts([condition]) if symbols_of(part).issubset(self._symbols)]
        return found

    def _defaults(self) -> list[Condition]:
        pairs: list[tuple[object, object]] = []
        for each in self._result.program.graph.inputs:
            value = self._result.root.values[each.name]
            if each.default and keeps_default(each) and isinstance(value, Tensor):
                pairs += zip(value.data or (), each.default.tensor.data or ())
        return self._on_inputs(eq(e, stored) for e, stored in pairs if isinstance(e, Expr) and isinstance(stored, int))
