"""What a model requires of its sizes, stated simply. It needs neither sampling nor z3."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from math import inf
from typing import TypeAlias

from symshape.expr import (
    Condition,
    Or,
    Pool,
    Predicate,
    Symbol,
    Within,
    all_of,
    any_of,
    ge,
    le,
    ne,
    symbols_of,
    within,
)
from symshape.solver.index import Index
from symshape.solver.intervals import End, finite
from symshape.solver.proving.learning import unit_solutions
from symshape.solver.region import conjuncts
from symshape.solver.requirements.one_symbol import solutions
from symshape.solver.requirements.size_sets import Pattern, SizeSet, TooIntricate
from symshape.solver.scope import Scope

# A condition, and the index of the requirement that it is credited to.
Statement: TypeAlias = "tuple[Condition, int]"

_MOST_RUNS = 6
_MOST_ROUNDS = 3
# Checking each statement against all its neighbours is quadratic.
_MOST_NEIGHBOURS = 12


def restate(pool: Pool, given: Sequence[Condition], required: Sequence[Condition]) -> list[Statement]:
    """The requirements, merged and without those that others imply. With `given` they admit exactly the same sizes."""
    if not required:
        return []
    base, on_inputs = Scope(pool), _is_on_inputs(*required)
    for condition in given:
        # Facts about counts can be many, and say nothing of the inputs.
        if not on_inputs or _is_on_inputs(condition):
            base.learn(condition)
    statements: list[Statement] = []
    for index, condition in enumerate(required):
        # Solving for one symbol does all that simplifying would.
        is_solvable = len(symbols := symbols_of(condition)) == 1 and symbols.isdisjoint(base.replacements)
        statements += [(condition, index)] if is_solvable else _simplified(base, condition, index)
    for _ in range(_MOST_ROUNDS):
        simple, related = _merged(base, statements)
        if not related:
            return sorted(simple, key=_credit)
        related = _in_turn(base, simple, related)
        statements = simple + related
        if all(len(symbols_of(condition)) > 1 for condition, _ in related):
            break
    return sorted(_without_implied(base, statements), key=_credit)


def admitted_runs(symbol: Symbol, conditions: Sequence[Condition], count: int = 3) -> str | None:
    """The first sizes that the conditions on this symbol alone admit: "1-4, 29-32, 61-64, ...".

    None if they admit one unbroken range, which a condition says as well, or cannot be solved.
    """
    own = all_of(*[condition for condition in conjuncts(conditions) if symbols_of(condition) == {symbol}])
    admitted = solutions(own, SizeSet.between(*Scope(symbol.pool).interval(symbol.expr)))
    if admitted is None or admitted.first() == -inf:
        return None
    runs = list(islice(admitted.runs(), count + 1))
    texts = [f"{low} and up" if high == inf else f"{low}-{high}" if low < high else str(low) for low, high in runs]
    return ", ".join(texts[:count] + ["..."] * (len(runs) > count)) if len(runs) > 1 else None


def _nearest_refused(condition: Condition, possible: SizeSet) -> int | None:
    """For a bound on one side of one symbol, the possible size that misses it by least."""
    if not (isinstance(condition, Within) and isinstance(condition.form.atom, Symbol)):
        return None
    if condition.high is None and condition.low is not None:
        size = (possible & SizeSet.between(-inf, condition.low - 1)).last()
    elif condition.low is None and condition.high is not None:
        size = (possible & SizeSet.between(condition.high + 1, inf)).first()
    else:
        return None
    return size if isinstance(size, int) else None


def _is_on_inputs(*conditions: Condition) -> bool:
    return all(symbol.kind == "input" for symbol in symbols_of(*conditions))


def _credit(statement: Statement) -> int:
    return statement[1]


def _simplified(scope: Scope, condition: Condition, index: int) -> list[Statement]:
    simplified = scope.simplify_condition(condition)
    # One that cannot hold says more as it stands.
    return [(part, index) for part in conjuncts([condition if simplified is False else simplified])]


def _merged(base: Scope, statements: list[Statement]) -> tuple[list[Statement], list[Statement]]:
    """Those on one symbol, solved; and the others."""
    by_symbol: dict[Symbol, list[tuple[Statement, SizeSet]]] = {}
    related: list[Statement] = []
    for statement in sorted(statements, key=_credit):
        symbol, *others = symbols_of(statement[0]) or (None,)
        if symbol and not others and (met := solutions(statement[0], _possible(base, symbol))) is not None:
            by_symbol.setdefault(symbol, []).append((statement, met))
        else:
            related.append(statement)
    simple: list[Statement] = []
    for symbol, solved in by_symbol.items():
        try:
            simple += _restated(symbol, _possible(base, symbol), solved)
        except TooIntricate:
            related += [statement for statement, _ in solved]
    return simple, related


def _possible(base: Scope, symbol: Symbol) -> SizeSet:
    possible = SizeSet.between(*base.interval(symbol.expr))
    for condition in conjuncts([known for known in base.mentions.get(symbol, ()) if isinstance(known, Predicate)]):
        if symbols_of(condition) == {symbol}:
            possible = solutions(condition, possible) or possible
    return possible


def _restated(symbol: Symbol, possible: SizeSet, solved: list[tuple[Statement, SizeSet]]) -> list[Statement]:
    admitted = _common(possible, [met for _, met in solved])
    if not admitted:
        raise TooIntricate
    parts = _description(symbol, possible, admitted)
    for part in list(parts):
        if not admitted ^ _common(possible, [met for other, met in parts if other is not part[0]]):
            parts = [other for other in parts if other is not part]
    statements = []
    for condition, met in parts:
        # A bound is credited to the first requirement that fails just beyond it, which is the node that a run would
        # stop at. Any other part is credited to the requirement that completes it, given the other parts.
        left = _common(possible, [other for _, other in parts if other is not met]) & ~met
        if (size := _nearest_refused(condition, possible)) is not None:
            left = SizeSet.between(size, size)
        for (_, index), own in solved:
            if not (left := left & own):
                statements.append((condition, index))
                break
    return statements


def _common(possible: SizeSet, sets: list[SizeSet]) -> SizeSet:
    for other in sets:
        possible &= other
    return possible


def _description(symbol: Symbol, possible: SizeSet, admitted: SizeSet) -> list[tuple[Condition, SizeSet]]:
    """Conditions that together pick the admitted sizes out of the possible ones, each with the sizes that meet it."""
    spans = admitted.spans()
    low, high = spans[0][0], spans[-1][1]
    ends: list[tuple[Condition, SizeSet]] = []
    if isinstance(low, int):
        ends.append((ge(symbol.expr, low), SizeSet.between(low, inf)))
    if isinstance(high, int):
        ends.append((le(symbol.expr, high), SizeSet.between(-inf, high)))
    if low == high and possible.first() != possible.last():
        return [(_range(symbol, low, high), admitted)]
    inside = possible & SizeSet.between(low, high)
    if not inside ^ admitted:
        return ends
    options = list(_inner_descriptions(symbol, inside, admitted))
    if not options:
        raise TooIntricate
    inner = min(options, key=lambda option: option.size if isinstance(option, Predicate) else 0)
    met = solutions(inner, possible)
    if met is None:
        raise TooIntricate
    return [*ends, (inner, met)]


def _inner_descriptions(symbol: Symbol, inside: SizeSet, admitted: SizeSet) -> Iterator[Condition]:
    """Ways to say which sizes are admitted between the first and the last."""
    for pattern in dict.fromkeys([pattern for _, _, pattern in reversed(admitted.spans()) if pattern.period > 1]):
        with suppress(TooIntricate):
            periodic = _periodic(symbol, pattern)
            irregular = (inside & SizeSet.repeating(pattern)) ^ admitted
            if (last := irregular.last()) is None:
                yield periodic
            elif not irregular & ~admitted and last == irregular.first():
                yield any_of(_range(symbol, last, last), periodic)
            elif isinstance(start := (admitted & SizeSet.between(last + 1, inf)).first(), int):
                early = _few_runs(admitted & SizeSet.between(-inf, last))
                yield any_of(*[_range(symbol, *run) for run in early], all_of(ge(symbol.expr, start), periodic))
    with suppress(TooIntricate):
        holes = _few_runs(inside ^ admitted)
        if len(holes) == 1 and isinstance(hole := holes[0][0], int) and hole == holes[0][1] != admitted.first():
            yield ne(symbol.expr, hole)
    with suppress(TooIntricate):
        yield any_of(*[_range(symbol, *run) for run in _few_runs(admitted)])


def _periodic(symbol: Symbol, pattern: Pattern) -> Condition:
    period, repeating = pattern.period, SizeSet.repeating(pattern)
    gap = (~repeating & SizeSet.between(0, inf)).first()
    assert isinstance(gap, int)
    if pattern.mask.bit_count() == period - 1 > 1:
        return ne(symbol.expr % period, gap)
    parts = []
    # Starting at a gap keeps a run that wraps around in one piece.
    for first, last in _few_runs(repeating & SizeSet.between(gap, gap + period - 1)):
        low, high = int(first) % period, int(last) % period
        if low > high:
            parts.append(le((symbol.expr + period - low) % period, high + period - low))
        elif low == high:
            parts.append(within(symbol.expr % period, low, high))
        else:
            parts.append(within(symbol.expr % period, low or None, high if high < period - 1 else None))
    return any_of(*parts)


def _few_runs(sizes: SizeSet) -> list[tuple[End, End]]:
    if any(pattern.period > 1 and first + _MOST_RUNS * pattern.period < last for first, last, pattern in sizes.spans()):
        raise TooIntricate
    runs = list(islice(sizes.runs(), _MOST_RUNS + 1))
    if len(runs) > _MOST_RUNS:
        raise TooIntricate
    return runs


def _range(symbol: Symbol, low: End, high: End) -> Condition:
    return within(symbol.expr, finite(low), finite(high))


def _in_turn(base: Scope, settled: list[Statement], related: list[Statement]) -> list[Statement]:
    """Each of the related statements, simplified by the settled ones and by those before it."""
    scope = base.child()
    for condition, _ in settled:
        scope.learn(condition)
    kept: list[Statement] = []
    # Plain comparisons go first, since they shorten the disjunctions.
    for statement in sorted(related, key=lambda statement: isinstance(statement[0], Or)):
        for condition, index in _simplified(scope, *statement) if scope.feasible else [statement]:
            kept.append((condition, index))
            scope.learn(condition)
    return kept


def _without_implied(base: Scope, statements: list[Statement]) -> list[Statement]:
    kept = dict(reversed(statements))
    positions = {condition: at for at, condition in enumerate(kept) if isinstance(condition, Predicate)}
    index: Index[Predicate] = Index()
    for condition in positions:
        index.add(condition, condition.symbols)
    for condition in positions:
        near = sorted(index.near(condition.symbols, _MOST_NEIGHBOURS), key=positions.__getitem__)
        others = [other for other in near if other is not condition and other in kept]
        if others and not _fixes_a_free_symbol(base, condition, index):
            scope = base.child()
            if all(scope.learn(other) for other in reversed(others[:_MOST_NEIGHBOURS])) and scope.proves(condition):
                del kept[condition]
    return list(reversed(kept.items()))


def _fixes_a_free_symbol(base: Scope, condition: Predicate, statements: Index[Predicate]) -> bool:
    """Whether it is an equation for an input size that nothing else ties to another. Nothing implies it then."""
    if not (isinstance(condition, Within) and condition.low == condition.high):
        return False
    for symbol, _ in unit_solutions(condition.form):
        low, high = base.interval(symbol.expr)
        is_tied = any(len(known.symbols) > 1 for known in base.mentions.get(symbol, ()))
        if symbol.kind == "input" and len(statements[symbol]) == 1 and low < high and not is_tied:
            return True
    return False
