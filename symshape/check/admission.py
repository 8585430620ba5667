"""Whether given sizes lie within an analysis, and every shape at those that do."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from functools import cache, partial
from typing import Any

from symshape.errors import ShapeError, SymshapeError
from symshape.expr import Condition, Dim, Formula, Predicate, Symbol, eq, holds, substitute, substitute_condition
from symshape.ir import Tensor
from symshape.ir.values import unwrapped
from symshape.result import Claim, Frame, Result, settled
from symshape.solver import Scope, own_conditions
from symshape.solver.region import fixed_at
from symshape.solver.search import clash, is_possible, nearest_sizes, tight_extent

_NO_BOUND = 2**63
_MOST_LISTED = 8
_KINDS = {
    "user": "your assumption",
    "model": "the model's own assumption",
    "assumption": "symshape's assumption",
    "requirement": "the requirement",
    "fact": "the fact",
}


def admit(result: Result, sizes: Mapping[Any, Any]) -> dict[str, int]:
    """The sizes by name, with the input dims that follow from them.

    Raises ShapeError if they break a condition.
    """
    given = _by_name(result, sizes)
    if reasons := _objections(result, given):
        lines = [f"the sizes {sizes_text(given)} are not admitted", *reasons[:_MOST_LISTED]]
        if len(reasons) > _MOST_LISTED:
            lines.append(f"and {len(reasons) - _MOST_LISTED} more")
        if nearest := nearest_sizes(_with_every_condition(result), given):
            lines.append(f"the nearest sizes that run are {' and '.join(map(sizes_text, nearest))}")
        raise ShapeError("\n  ".join(lines))
    scope, missing = scope_at(result.root, given), []
    for symbol, origin in result.origins.items():
        if origin.input and not origin.element and symbol.name not in given:
            low, high = tight_extent(scope, symbol.expr)
            if low is None or low != high:
                missing.append(f"{symbol.name} ({origin.why})")
            else:
                given[symbol.name] = low
    if missing:
        raise SymshapeError(f"no size was given for {', '.join(missing)}")
    return given


def scope_at(frame: Frame, sizes: Mapping[str, int]) -> Scope:
    """What is known in the frame at these sizes. It is not feasible if the frame's body cannot run at them."""
    scope = frame.scope.child()
    for symbol, size in _by_symbol(frame.result, sizes).items():
        scope.learn(eq(symbol.expr, size))
    return scope


def shapes_at(result: Result, sizes: Mapping[str, int]) -> dict[str, tuple[int | range, ...] | None]:
    """Each tensor's shape at admitted sizes. Bodies that cannot run at them are left out."""
    shapes: dict[str, tuple[int | range, ...] | None] = {}
    known = _by_symbol(result, sizes)
    for frame in result.frames:
        if (scope := scope_at(frame, sizes)).feasible:
            extent = cache(partial(_extent, scope, known))
            for name, value in frame.values.items():
                if name not in frame.graph.constants and isinstance(x := unwrapped(value), Tensor):
                    dims = settled(scope, x).dims
                    shapes[frame.path + name] = None if dims is None else tuple(map(extent, dims))
    return shapes


def given_on_inputs(result: Result) -> tuple[Formula, ...]:
    """The user's assumptions that name no symbol born in the graph."""
    inputs = {name for name, symbol in result.pool.symbols.items() if symbol.kind == "input"}
    return tuple([formula for formula in result.given if formula.names <= inputs])


def given_claims(result: Result, other: Result) -> list[Claim]:
    """The user's assumptions, in the symbols of another inference of the model that was made without them."""
    symbols = other.pool.symbols
    conditions = [(each.condition(symbols), each.text) for each in result.given if each.names <= symbols.keys()]
    return [Claim("user", condition, text) for condition, text in conditions if isinstance(condition, Predicate)]


def sizes_text(sizes: Mapping[str, int]) -> str:
    return ", ".join(f"{name}={size}" for name, size in sizes.items())


def _extent(scope: Scope, known: Mapping[Symbol, int], dim: Dim) -> int | range:
    low, high = tight_extent(scope, substitute(dim, known))
    if low is not None and low == high:
        return low
    return range(max(low or 0, 0), _NO_BOUND if high is None else high + 1)


def _by_symbol(result: Result, sizes: Mapping[str, int]) -> dict[Symbol, int]:
    return {symbol: sizes[name] for name, symbol in result.pool.symbols.items() if name in sizes}


def _by_name(result: Result, sizes: Mapping[Any, Any]) -> dict[str, int]:
    if not isinstance(sizes, Mapping):
        raise SymshapeError(f"sizes map each symbol to an integer, as in {{'B': 2}}; got a {type(sizes).__name__}")
    given = {}
    for key, size in sizes.items():
        name = result.symbol(str(key)).name
        try:
            given[name] = operator.index(size)
        except TypeError:
            raise SymshapeError(f"the size of {name} must be an integer, not {size!r}") from None
    return given


def _objections(result: Result, given: Mapping[str, int]) -> list[str]:
    known = _by_symbol(result, given)

    def is_broken(condition: Condition) -> bool:
        if isinstance(condition, bool) or condition.symbols <= known.keys():
            return not holds(condition, given)
        try:
            return substitute_condition(condition, known) is False
        except ZeroDivisionError:
            return True

    bounds = [(symbol, bound) for symbol in known for bound in own_conditions(symbol) if is_broken(bound)]
    reasons = [f"they break the fact {bound}: {symbol} is {result.origins[symbol].why}" for symbol, bound in bounds]
    claims = result.root.claims
    broken = [claim for claim in claims if is_broken(claim.condition)]
    # The requirements as reported read better than as first stated.
    if restated := broken and [claim for claim in result.requires if is_broken(claim.condition)]:
        broken = [*[claim for claim in broken if claim.kind != "requirement"], *restated]
    if reasons or broken:
        return list(dict.fromkeys([*reasons, *(f"they break {_claim_text(claim)}" for claim in broken)]))
    # No one condition is broken, but together they may leave no size for a symbol that was not given.
    fixed = fixed_at(known, given)
    learned = [claim for claim in claims if claim.learned]
    if scope_at(result.root, given).feasible and is_possible(result.root.scope, fixed):
        return []
    involved = clash(result.pool, [fixed, *[claim.condition for claim in learned]])
    reasons = [f"they leave no way to meet {_claim_text(learned[index - 1])}" for index in involved if index]
    return reasons or ["they leave no size for a symbol that was not given"]


def _claim_text(claim: Claim) -> str:
    text = f"{_KINDS[claim.kind]} {claim.condition}"
    if claim.place is None:
        return text
    return f"{text} at {claim.place.node.operator.name} {claim.place.label!r}" + (f": {claim.why}" if claim.why else "")


def _with_every_condition(result: Result) -> Scope:
    """The root scope leaves out what dead nodes need, and assumptions that no shape rests on."""
    scope = result.root.scope.child()
    for claim in result.root.claims:
        if not claim.learned and all(symbol.kind == "input" for symbol in claim.condition.symbols):
            scope.learn(claim.condition)
    return scope
