"""Questions about bounded symbols, with or without a graph."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from symshape.errors import ShapeError, SymshapeError
from symshape.expr import (
    Condition,
    Dim,
    Expr,
    Formula,
    Pool,
    Symbol,
    all_of,
    le,
    minimum,
    negate,
    parse,
    substitute,
    to_text,
)
from symshape.expr.names import is_symbol_name
from symshape.solver import Scope, negated, upper_bound

# The thorough queries and sympy are imported where they are used, because inference needs neither.


class Reasoner:
    """The queries that `ShapeEnv`, `GraphBuilder` and `Analysis` all answer. Each takes text or sympy."""

    _scope: Scope

    def decide(self, claim: object) -> bool | None:
        """True if the claim always holds, False if it never does, None if that depends or is not known.

        A claim does not hold where it divides by zero.
        """
        from symshape.solver.search import decide_thoroughly

        return decide_thoroughly(self._scope, self._condition(claim))

    def counterexample(self, claim: object) -> dict[str, int] | None:
        """Small admitted sizes, one for every symbol, at which the claim fails; None if none are found."""
        from symshape.solver.search import witness

        return witness(self._scope, negate(self._condition(claim)))

    def interval(self, expr: object) -> tuple[int | None, int | None]:
        """The least and the greatest value over all admitted sizes; None where it is unbounded."""
        from symshape.solver.search import tight_extent

        return tight_extent(*self._where_defined(expr))

    def bounds(self, expr: object) -> tuple[Any, Any]:
        """A lower and an upper bound in the input symbols, as sympy; `-oo` or `oo` where there is none."""
        from symshape.expr.sympy_bridge import range_to_sympy

        scope, dim = self._where_defined(expr)
        low, high = _bound_in_inputs(scope, -dim), _bound_in_inputs(scope, dim)
        return range_to_sympy(None if low is None else negated(low), high)

    def maximize(self, expr: object) -> dict[str, int] | None:
        """Admitted sizes at which the expression is greatest; None if it is unbounded, or none are found."""
        from symshape.solver.search import maximizer

        return maximizer(*self._where_defined(expr))

    def simplify(self, expr: object) -> Any:
        """A simpler expression or condition, as sympy, that is equal to it at all admitted sizes."""
        from symshape.expr.sympy_bridge import to_sympy

        formula, scope = self._parse(expr), self._scope
        if formula.is_condition:
            return to_sympy(scope.simplify_condition(formula.condition(scope.pool.symbols)))
        return to_sympy(scope.simplify(formula.dim(scope.pool.symbols)))

    def _parse(self, item: object) -> Formula:
        return parse(item)

    def _condition(self, claim: object) -> Condition:
        return self._parse(claim).condition(self._scope.pool.symbols)

    def _where_defined(self, expr: object) -> tuple[Scope, Dim]:
        formula, scope = self._parse(expr), self._scope
        dim, domain = formula.dim_and_domain(scope.pool.symbols)
        if not scope.proves(domain):
            scope = scope.child()
            if not scope.learn(domain):
                raise SymshapeError(f"{formula.text!r} divides by zero at all admitted sizes")
        return scope, dim


class ShapeEnv(Reasoner):
    """Bounded symbols and what is assumed of them: the reasoner without a graph.

    >>> env = ShapeEnv()
    >>> B, S = env.symbol("B", 1, 8), env.symbol("S", 1, 512)
    >>> n = env.symbol("n", 0, B * S)
    >>> env.bounds(n), env.interval(n), env.decide(n <= 8 * S)
    ((0, B*S), (0, 4096), True)
    """

    def __init__(self) -> None:
        self._scope = Scope(Pool())
        self._assumed: list[tuple[str, Condition]] = []
        self._ended: set[str] = set()

    def symbol(self, name: str, lower: object = 0, upper: object = None) -> Any:
        """Declare a symbol and return it as sympy. A bound is an int, an expression in older symbols, or None."""
        import sympy

        pool = self._scope.pool
        if not isinstance(name, str) or not is_symbol_name(name):
            raise SymshapeError(f"{name!r} cannot name a symbol: use a Python identifier other than min and max")
        if name in pool.symbols:
            raise SymshapeError(f"there is already a symbol {name!r}")
        (low, low_domain), (high, high_domain) = self._bound(lower, -1), self._bound(upper, 1)
        # The symbol has a value, so its bounds leave room for one.
        room = all_of(low_domain, high_domain, low is None or high is None or le(low, high))
        if room is False:
            raise ShapeError(f"{name} can have no value: its lower bound {low} is above its upper bound {high}")
        if room is not True and not self._scope.proves(room):
            self._assume(_range_text(name, low, high), room)
        kind = "data" if isinstance(low, Expr) or isinstance(high, Expr) else "input"
        Symbol(pool, name, low, high, kind)
        return sympy.Symbol(name)

    def assume(self, condition: object) -> None:
        """Take the condition as true. If it cannot be, raise `ShapeError` naming the clash, and change nothing."""
        formula = self._parse(condition)
        self._assume(formula.text, formula.condition(self._scope.pool.symbols))

    @contextmanager
    def assuming(self, *conditions: object) -> Iterator[None]:
        """Hold the conditions for a `with` block. What is declared or assumed inside the block ends with it.

        >>> env = ShapeEnv()
        >>> S = env.symbol("S")
        >>> with env.assuming(S <= 512):
        ...     env.interval(2 * S)
        (0, 1024)
        >>> env.interval(2 * S)
        (0, None)
        """
        outer, assumed, first_age = self._scope, self._assumed, self._scope.pool.next_age
        self._scope, self._assumed = outer.child(), list(assumed)
        try:
            for condition in conditions:
                self.assume(condition)
            yield
        finally:
            self._scope, self._assumed = outer, assumed
            self._ended.update(symbol.name for symbol in outer.pool.remove_symbols(first_age))

    def _parse(self, item: object) -> Formula:
        formula = parse(item)
        for name in sorted((formula.names & self._ended) - self._scope.pool.symbols.keys()):
            raise SymshapeError(f"{name!r} (in {formula.text!r}) was declared in an `assuming` block that has ended")
        return formula

    def _bound(self, bound: object, side: int) -> tuple[Dim | None, Condition]:
        if bound is None or type(bound) is int:
            return bound, True
        if isinstance(bound, bool):
            raise SymshapeError(f"a bound is an int, an expression or None, not {bound}")
        if not isinstance(bound, str) and (bound == side * float("inf")) is True:
            return None, True
        return self._parse(bound).dim_and_domain(self._scope.pool.symbols)

    def _assume(self, text: str, condition: Condition) -> None:
        from symshape.solver.search import is_possible

        scope = self._scope.child()
        if not (scope.learn(condition) and is_possible(scope, condition)):
            raise ShapeError(self._clash_message(text, condition))
        self._scope = scope
        self._assumed.append((text, condition))

    def _clash_message(self, text: str, condition: Condition) -> str:
        from symshape.solver.search import clash_with_bounds

        indices, symbols = clash_with_bounds(self._scope.pool, [*(known for _, known in self._assumed), condition])
        others = [_range_text(symbol.name, symbol.lower, symbol.upper) for symbol in symbols]
        others += [self._assumed[index][0] for index in indices if index < len(self._assumed)]
        return f"{text} cannot hold" + (f" together with {' and '.join(dict.fromkeys(others))}" if others else "")


def _range_text(name: str, low: Dim | None, high: Dim | None) -> str:
    if high is None:
        return name if low is None else f"{name} >= {to_text(low)}"
    return f"{name} <= {to_text(high)}" if low is None else f"{to_text(low)} <= {name} <= {to_text(high)}"


def _bound_in_inputs(scope: Scope, dim: Dim) -> Dim | None:
    from symshape.solver.search import tight_most

    while isinstance(dim, Expr) and (named := {s: s.definition for s in dim.symbols if s.definition is not None}):
        dim = substitute(dim, named)
    bound = upper_bound(scope, dim, lambda symbol: symbol.kind != "input")
    if bound == scope.simplify(dim) or (number := tight_most(scope, dim)) is None:
        return bound
    if bound is None:
        return number
    reach = tight_most(scope, bound)
    return bound if reach is not None and reach <= number else scope.simplify(minimum(bound, number))
