"""One primitive: a lower bound on a polynomial, found by eliminating its highest atom again and again.

A polynomial is linear in its highest atom, so that atom can be replaced by its lower bound where its coefficient is
positive, and by its upper bound where it is negative. An atom's bounds have only lower atoms, so this ends in a number.
For example, with `n <= B*S`, `B*S + 1 - n` is at least `B*S + 1 - B*S`, which is 1.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import gcd, inf
from typing import TYPE_CHECKING

from symshape.expr import Atom, Dim, Expr, Extremum, FloorDiv, Select, Symbol, exact_quotient, negate, total
from symshape.expr.polynomial import all_terms, from_terms, intern_terms
from symshape.solver.bounds.ratios import largest_quotient
from symshape.solver.intervals import End, ceil_over, finite, plus, times
from symshape.solver.proving.ranges import interval_is_exact

if TYPE_CHECKING:
    from symshape.solver.scope import Scope

# Limits count steps, not seconds, so that an answer is the same on every machine.
PROOF_STEPS = (60, 24, 6, 1)  # By how many suppositions deep, since each case starts searches of its own.
BOUND_STEPS = 200
_DEEPEST = 60
# A detour is a relation that brings in a younger atom than it cancels. Each multiplies the paths to search.
_MOST_DETOURS = 2
_DETOUR_STEPS = 16
_FEW_TERMS = 4  # With more terms than this, the symbols that have one bound are eliminated together.
LONG_SUM = 8  # With more terms than this, it pays to take a sum in bulk.


class Search:
    """One search, with its budget. A goal of `inf` asks for the best bound found within the budget."""

    def __init__(self, steps: int) -> None:
        self.steps = steps
        self.detour_steps = _DETOUR_STEPS
        self.depth = 0
        self.found: End = -inf  # With a goal of `inf`, the bound that the steps above have already. Less is of no use.
        self.tried: dict[tuple[Scope, Expr, End], End] = {}

    def least(self, scope: Scope, dim: Dim, goal: End, detours: int = 0) -> End:
        """A number that `dim` never falls below. The search ends early once it reaches `goal`."""
        if isinstance(dim, int):
            return dim
        best, most = scope.interval(dim)
        if best >= min(goal, most) or most < goal < inf or self.steps <= 0 or self.depth >= _DEEPEST:
            return best
        if goal == inf and most <= self.found:
            return best
        if self.depth and most == goal < inf and len(dim.terms) > 1:
            return best  # Every term would have to be stuck at an end of its range.
        if (detours and self.detour_steps <= 0) or interval_is_exact(scope, dim):
            return best
        if (key := (scope, dim, goal)) in self.tried:
            return self.tried[key]
        self.tried[key] = best  # Coming back to it by way of relations gains nothing.
        self.steps -= 1
        self.detour_steps -= bool(detours)
        self.depth += 1
        found = self.found
        self.found = max(found, best)
        for bound in self._bounds(scope, dim, goal, detours):
            best = max(best, bound)
            if best >= min(goal, most):
                break
            self.found = max(found, best)
        self.found = found
        self.depth -= 1
        self.tried[key] = best
        return best

    def _bounds(self, scope: Scope, expr: Expr, goal: End, detours: int) -> Iterator[End]:
        if len(expr.terms) > _FEW_TERMS and (shorter := _without_simple_symbols(scope, expr)) is not expr:
            yield -inf if shorter is None else self.least(scope, shorter, goal, detours)
            return
        atom = expr.top
        slope, rest = expr.split(atom)
        sign = self._sign(scope, slope)

        def at(value: Dim) -> End:
            return self.least(scope, slope * value + rest, goal, detours)

        if isinstance(atom, Extremum):
            if sign == atom.sign:
                yield from map(at, atom.args)  # max(a, b) is at least a, and at least b
            else:
                yield _in_every_case(map(at, atom.args), goal)  # and it is one of them
        elif isinstance(atom, Select):
            arms = ((atom.condition, atom.then), (negate(atom.condition), atom.otherwise))
            cases = ((scope.supposing(condition), slope * value + rest) for condition, value in arms)
            yield _in_every_case(
                (self.least(case, case.simplify(dim), goal, detours) for case, dim in cases if case.feasible), goal
            )
        relations = self._relations(scope, atom, sign)
        if expr.size == 1:
            relations = [each for relation in relations for each in _on_symbol_alone(scope, relation, atom, sign)]
        for relation in _likeliest_first(relations, expr):
            # With the budget spent, a relation may still settle the question itself by intervals alone.
            if self.steps <= 0 and self.depth > 1:
                break
            if relation.top.order <= atom.order:
                yield self._subtract(scope, expr, sign, relation, goal, detours)
            elif self.depth == 1 or (self.detour_steps > 0 and detours < _MOST_DETOURS):
                yield self._subtract(scope, expr, sign, relation, goal, detours + 1)
        # Linear in the atom for any one value of the slope, so least at an end of its range.
        low, high = scope.interval(atom.expr)
        if goal == inf and sign < 0 and isinstance(atom, FloorDiv) and isinstance(atom.denominator, Expr):
            high = min(high, largest_quotient(scope, atom))
        if sign and isinstance(atom, Symbol) and _formula_and_number(scope, atom, sign)[1] is None:
            return
        ends = (low,) if sign > 0 else (high,) if sign < 0 else (low, high)
        yield _in_every_case((at(end) if isinstance(end, int) else -inf for end in ends), goal)

    def _relations(self, scope: Scope, atom: Atom, sign: int) -> list[Expr]:
        """Polynomials that are never negative and may cancel the atom."""
        found: list[Dim] = []
        if isinstance(atom, Symbol):
            if sign >= 0 and isinstance(atom.lower, Expr):
                found.append(atom.expr - scope.simplify(atom.lower))
            if sign <= 0 and isinstance(atom.upper, Expr):
                found.append(scope.simplify(atom.upper) - atom.expr)
        elif isinstance(atom, FloorDiv) and sign and self.least(scope, atom.denominator, 1) >= 1:
            # 0 <= a - k*(a//k) <= k - 1
            remainder = atom.numerator - atom.denominator * atom.expr
            found.append(remainder if sign < 0 else atom.denominator - 1 - remainder)
            if sign < 0 and isinstance(atom.denominator, Expr) and self.least(scope, atom.numerator, 0) >= 0:
                found.append(atom.numerator - atom.expr)
        found += reversed(scope.relations.get(atom, ()))
        return [relation for relation in found if isinstance(relation, Expr)]

    def _subtract(self, scope: Scope, expr: Expr, sign: int, relation: Expr, goal: End, detours: int) -> End:
        """Bound `expr` by subtracting the multiple of `relation` that cancels its highest atom.

        Let `expr = s*x + ...` and `relation = w*x + ...`, which is never negative. For any `m >= 0`,
        `expr >= expr - m*relation`, and with `m = s/w` the right side has no `x`. For example `B*S*h - n*h`, less `h`
        times the relation `B*S - n`, is 0. To stay in integers, `expr` is first scaled by the common factor of `w`.
        """
        slope, weight = expr.slope(expr.top), relation.slope(expr.top)
        if isinstance(weight, int) and weight * sign <= 0:
            return -inf
        if isinstance(weight, int):
            scale = abs(weight)
            multiple: Dim | None = slope if weight > 0 else -slope
        else:
            scale = gcd(*[c for _, c in all_terms(weight)])
            multiple = exact_quotient(slope * scale, weight)
            if multiple is None and goal == inf:
                # Cancel the leading term only: `-B*S`, less the relation `24 - B*S - S`, is `S - 24`.
                scale = abs(weight.terms[0][1])
                multiple = exact_quotient(_leading_term(slope) * scale, _leading_term(weight))
        if multiple is not None:
            if self.least(scope, multiple, 0) < 0:
                return -inf
            scaled_goal = goal if scale == 1 else plus(times(plus(goal, -1), scale), 1)
            found, self.found = self.found, times(self.found, scale)
            bound = self.least(scope, expr * scale - multiple * relation, scaled_goal, detours)
            self.found = found
            return ceil_over(bound, scale)
        if isinstance(goal, int) and sign and self.least(scope, weight * sign, 1) >= 1:
            # Where `w` does not divide `s`, multiply through by it: `w*(expr - goal + 1) >= 1` gives `expr >= goal`.
            reduced = (weight * (expr - goal + 1) - slope * relation) * sign
            return goal if self.least(scope, reduced, 1, detours) >= 1 else -inf
        return -inf

    def _sign(self, scope: Scope, dim: Dim) -> int:
        if isinstance(dim, int):
            return 1 if dim >= 0 else -1
        return 1 if self.least(scope, dim, 0) >= 0 else -1 if self.least(scope, -dim, 0) >= 0 else 0


def _leading_term(dim: Dim) -> Dim:
    return dim if isinstance(dim, int) else from_terms(dim.pool, dict(dim.terms[:1]))


def _formula_and_number(scope: Scope, symbol: Symbol, sign: int) -> tuple[Expr | None, int | None]:
    """Its lower bounds if `sign` is positive, else its upper ones; no number that merely follows from the formula."""
    own, number = symbol.lower if sign > 0 else symbol.upper, scope.interval(symbol.expr)[sign < 0]
    if not isinstance(own, Expr):
        return None, finite(number)
    return own, finite(number) if number != scope.interval(own)[sign < 0] else None


def _on_symbol_alone(scope: Scope, relation: Expr, atom: Atom, sign: int) -> list[Expr]:
    """What a long relation says of the symbol that leads it, which a formula in that symbol alone can use."""
    if len(relation.terms) <= LONG_SUM or relation.terms[0][0] != (atom,):
        return [relation]
    if relation.terms[0][1] * sign < 0:
        return []  # It bounds the symbol from the other side.
    slope, rest = relation.split(atom)
    most = _without_simple_symbols(scope, rest, -1) if isinstance(rest, Expr) else rest
    shorter = None if most is None else slope * atom.expr + most
    return [shorter] if isinstance(shorter, Expr) else []


def _without_simple_symbols(scope: Scope, expr: Expr, sign: int = 1) -> Dim | None:
    """Eliminate together the leading symbols that have just one bound to try. None if one of them is unbounded.

    The result is a lower bound if `sign` is 1, and an upper bound if it is -1.
    """
    const, formulas, count, known = expr.const, list[Dim](), 0, scope.only_bounds
    floor = -1  # A bound may cancel against the terms below it, so those wait.
    for monomial, c in expr.terms:
        atom = monomial[0]
        if len(monomial) > 1 or atom.order <= floor:
            break
        if (key := (atom, sign if c > 0 else -sign)) not in known:
            known[key] = only_bound(scope, *key)
        if isinstance(bound := known[key], int):
            const += bound * c
        elif isinstance(bound, Expr):
            formulas.append(bound * c)
            floor = max(floor, bound.top.order)
        elif bound is None:
            break
        else:
            return None
        count += 1
    if not count:
        return expr
    rest = intern_terms(expr.pool, expr.terms[count:], const) if count < len(expr.terms) else const
    return total([rest, *formulas]) if formulas else rest


def only_bound(scope: Scope, atom: Atom, sign: int) -> Dim | float | None:
    """A symbol's lower bound if `sign` is 1, or else its upper one, which may be infinite. None if it has several."""
    if not isinstance(atom, Symbol):
        return None
    for relation in scope.relations.get(atom, ()):
        leading, c = relation.terms[0]
        if leading != (atom,) or c * sign > 0:
            return None  # Only one that leads with the symbol, and bounds it from the other side, is surely of no use.
    formula, number = _formula_and_number(scope, atom, sign)
    if formula is None:
        return -sign * inf if number is None else number
    return scope.simplify(formula) if number is None else None


def _likeliest_first(relations: list[Expr], expr: Expr) -> list[Expr]:
    """The relations, sorted so that those come first that cancel the most terms of `expr` and add the fewest."""
    if len(relations) > 1:
        positive = {monomial: c > 0 for monomial, c in expr.terms}
        relations.sort(key=lambda relation: sum([-1 if positive.get(m) == (c > 0) else 1 for m, c in relation.terms]))
    return relations


def _in_every_case(bounds: Iterator[End], goal: End) -> End:
    """The bound that holds in every case; a proof gives up at the first case that fails."""
    worst: End | None = None
    for bound in bounds:
        if bound == -inf or bound < goal < inf:
            return -inf
        worst = bound if worst is None else min(worst, bound)
    return -inf if worst is None else worst
