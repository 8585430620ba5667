"""The conditions on the inputs: without those that others imply, and the smallest and largest sizes that meet them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import inf
from typing import Any

from symshape.expr import Condition, Dim, Expr, Predicate, Symbol, Within, by_age, eq, evaluate, ge, symbols_of, within
from symshape.expr.conditions import divisors
from symshape.expr.evaluation import map_forms, with_definitions
from symshape.ir import Tensor
from symshape.memory.guards import Guard
from symshape.memory.symbols import depends_on_data, in_pool
from symshape.result import Result
from symshape.solver import Scope, Sizes, conjuncts, own_conditions, with_ancestors
from symshape.solver.region import Region
from symshape.solver.search import Sampler, optimum

# With more distinct input dims than this, sizes that run are still found, but may not be the furthest that do.
_MOST_SEARCHED = 32


class Entry:
    """`checks` admit the same inputs as all the guards for the start of a run."""

    def __init__(self, result: Result, guards: Sequence[Guard]) -> None:
        self._result = result
        self._scope = Scope(result.pool)
        self._conditions: list[Condition] = []
        self.checks: list[Guard] = []
        given = [guard for guard in guards if guard.place is None]
        # Plain ranges come first. So they are never dropped in favour of a product, which could overflow.
        for guard in sorted(_strictest(given), key=lambda guard: not _is_range(guard.condition)):
            condition = map_forms(guard.condition, lambda form: in_pool(result.pool, form))
            # The bounds of a name for a formula may rest on this very condition, so they must not prove it.
            is_plain = all(symbol.kind == "input" for symbol in symbols_of(condition))
            # A condition that divides by a formula also says that it is not 0, which a proof takes for granted.
            if is_plain and not (_is_range(guard.condition) or divisors(condition)) and self._scope.proves(condition):
                continue
            self.checks.append(guard)
            self._conditions.append(condition)
            if is_plain:
                self._scope.learn(condition)

    def profile(self) -> dict[str, Any]:
        """Each end is one set of sizes that pass every check together, or None if there is none or none was found."""
        origins = self._result.origins
        axes = [symbol for symbol, origin in origins.items() if origin.input and not origin.element]
        region = self._region(axes)
        symbols = with_definitions([*axes, *symbols_of(*self._conditions)])
        (smallest, least), (largest, most) = (_end(region, axes, sign) for sign in (-1, 1))
        return {
            "min": smallest and self._shapes(smallest, symbols) if axes else self._shapes({}, []),
            "max": largest and self._shapes(largest, symbols) if axes else self._shapes({}, []),
            "ranges": {symbol.name: [least[symbol], most[symbol]] for symbol in axes},
        }

    def _region(self, axes: list[Symbol]) -> Region:
        """The sizes that pass the entry checks, and at which some data passes the later guards too."""
        claims = [c for c in self._result.root.claims if c.learned and any(map(depends_on_data, c.condition.symbols))]
        later = [claim.condition for claim in claims if claim.kind != "fact"]
        symbols = with_ancestors([*axes, *symbols_of(*self._conditions, *later)])
        later += [claim.condition for claim in claims if claim.kind == "fact" and claim.condition.symbols <= symbols]
        scope = self._scope.child()
        for condition in later:
            scope.learn(condition)
        own = [condition for symbol in by_age(symbols) for condition in own_conditions(symbol)]
        return Region(scope, by_age(symbols), conjuncts([*own, *self._conditions, *later]))

    def _shapes(self, sizes: Sizes, symbols: list[Symbol]) -> dict[str, Any]:
        root = self._result.root
        inputs = {each.name: root.values[each.name] for each in root.graph.inputs if not each.default}
        return {
            "sizes": {symbol.name: sizes[symbol.name] for symbol in symbols if symbol.kind == "input"},
            "shapes": {
                name: None if x.dims is None else [evaluate(dim, sizes) for dim in x.dims]
                for name, x in inputs.items()
                if isinstance(x, Tensor)
            },
        }


def _end(region: Region, axes: list[Symbol], sign: int) -> tuple[Sizes | None, dict[Symbol, int | None]]:
    """Sizes that go as far in one direction as can be, the older symbols first; and how far each can go alone."""
    forms = {symbol: region.scope.simplify(sign * symbol.expr) for symbol in axes}
    far = {form: region.scope.most(form) for form in forms.values()}
    sizes = None
    if None not in far.values():
        sizes = Sampler(region).near(_targets(region.scope, axes, sign))
    is_corner = sizes is not None and all(evaluate(form, sizes) == end for form, end in far.items())
    if not is_corner and len(far) <= _MOST_SEARCHED:
        if None not in far.values():
            sizes = _greatest_in_turn(region, list(far)) or sizes
        for form, end in far.items():
            if end is not None and (sizes is None or evaluate(form, sizes) != end):
                far[form] = optimum(region, form).bound
    return sizes, {symbol: (end := far[form]) and sign * end for symbol, form in forms.items()}


def _targets(scope: Scope, axes: list[Symbol], sign: int) -> Sizes:
    """Each symbol's bound once the older ones are at theirs, for as long as the prover sees no clash in that."""
    tied = symbols_of(*[condition for condition in scope.known if len(condition.symbols) > 1])
    fixed, targets = scope.child(), {}
    for symbol in axes:
        end = (fixed if fixed.feasible and symbol in tied else scope).most(sign * symbol.expr)
        targets[symbol.name] = sign * (end or 0)
        if symbol in tied:
            fixed.learn(eq(symbol.expr, targets[symbol.name]))
    return targets


def _greatest_in_turn(region: Region, forms: list[Dim]) -> Sizes | None:
    region, sizes = region._replace(scope=region.scope.child()), None
    for form in forms:
        bound, sizes = optimum(region, form)
        if bound is None or sizes is None:
            return None
        region.scope.learn(ge(form, bound))
        region = region.where(ge(form, bound))
    return sizes


def _strictest(guards: list[Guard]) -> Iterator[Guard]:
    """The guards without limits that a stricter one implies, as `B <= 4` does `B <= 8`. Own bounds are kept."""
    limits = [g.condition for g in guards if isinstance(g.condition, Within) and not g.is_own_bound]
    by_form: dict[Expr, list[Within]] = {}
    # Of equal limits the first is kept, and an equality comes first, so that it stays whole.
    for limit in sorted(limits, key=lambda limit: limit.low != limit.high):
        by_form.setdefault(limit.form, []).append(limit)
    lows = {max(alike, key=lambda each: -inf if each.low is None else each.low) for alike in by_form.values()}
    highs = {min(alike, key=lambda each: inf if each.high is None else each.high) for alike in by_form.values()}
    for guard in guards:
        rest: Condition = guard.condition
        if isinstance(own := guard.condition, Within) and not guard.is_own_bound:
            rest = within(own.form, own.low if own in lows else None, own.high if own in highs else None)
        if isinstance(rest, Predicate):
            yield guard._replace(condition=rest)


def _is_range(condition: Predicate) -> bool:
    return isinstance(condition, Within) and isinstance(condition.form.atom, Symbol)
