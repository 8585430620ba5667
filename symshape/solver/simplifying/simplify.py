"""Rewrites that need what a scope knows."""

from __future__ import annotations

from typing import TYPE_CHECKING

from symshape.expr import (
    And,
    Atom,
    Condition,
    Differs,
    Dim,
    Expr,
    Extremum,
    FloorDiv,
    Or,
    Predicate,
    Select,
    Symbol,
    Within,
    all_of,
    any_of,
    by_age,
    eq,
    floordiv,
    ge,
    ne,
    negate,
    select,
    size_of,
    within,
)
from symshape.expr.atoms import extremum
from symshape.expr.cases import replace_atom
from symshape.expr.conditions import Junction, atoms_within, junction
from symshape.expr.division import divide
from symshape.expr.evaluation import map_atoms
from symshape.solver.simplifying.extrema import distributed, divided_inside, with_extrema_merged
from symshape.solver.simplifying.quotients import with_quotients_merged
from symshape.solver.simplifying.residues import under_congruences

if TYPE_CHECKING:
    from symshape.solver.scope import Scope

# Comparing every pair of arguments is quadratic.
_MOST_ARGUMENTS_COMPARED = 12
_LONGEST_SPLIT = 16


def simplify_expr(scope: Scope, expr: Expr) -> Dim:
    atom = expr.atom
    if isinstance(atom, Symbol) and atom not in scope.replacements:
        low, high = scope.interval(expr)
        return low if low == high and isinstance(low, int) else expr
    result = _simplify_atom(scope, atom) if atom else map_atoms(expr, lambda part: scope.simplify(part.expr))
    if isinstance(result, Expr) and len(result.terms) > 1 and result.size > len(result.symbols):
        result = min([with_quotients_merged(result), *with_extrema_merged(result)], key=size_of)
    if scope.congruences and isinstance(result, Expr) and (tied := result.symbols & scope.congruences.keys()):
        result = under_congruences(result, {symbol: scope.congruences[symbol] for symbol in by_age(tied)})
    if scope.zeros and isinstance(result, Expr):
        for zero in [zero for symbol in by_age(scope.zeros.keys() & result.symbols) for zero in scope.zeros[symbol]]:
            if isinstance(result, Expr) and zero.top.symbols <= result.symbols:
                result = min(result, divide(result, zero)[1], key=_cost)
    low, high = scope.interval(result)
    return low if low == high and isinstance(low, int) else result


def has_too_many_cases(condition: Predicate) -> bool:
    """Long, and with several conditionals. Simplifying it would multiply their cases, again with each new fact."""
    if condition.size <= _LONGEST_SPLIT or isinstance(condition, And) or condition.size == len(condition.symbols):
        return False
    return sum(isinstance(atom, Select) for atom in atoms_within(condition)) > 1


def _cost(dim: Dim) -> tuple[bool, int]:
    """A formula in the inputs beats any that data decides; then the shorter wins."""
    return isinstance(dim, Expr) and any(symbol.kind != "input" for symbol in dim.symbols), size_of(dim)


def simplify_predicate(scope: Scope, condition: Predicate) -> Condition:
    if condition in scope.clauses:
        return True
    if has_too_many_cases(condition):
        return condition
    if isinstance(condition, Junction):
        result = junction(type(condition), map(scope.simplify_condition, condition.parts))
        if isinstance(result, Or) and (_is_subsumed(scope, result) or _holds_by_bounds(scope, result)):
            return True
        return False if scope.clauses and isinstance(result, And) and negate(result) in scope.clauses else result
    if isinstance(condition, Differs):
        return _simplify_differs(scope, condition)
    assert isinstance(condition, Within)
    form = scope.simplify(condition.form)
    restated = condition if form is condition.form else within(form, condition.low, condition.high)
    return _simplify_within(scope, condition) if restated is condition else scope.simplify_condition(restated)


def _is_subsumed(scope: Scope, clause: Or) -> bool:
    if not scope.clauses:
        return False
    parts = set(clause.parts)
    near = scope.clauses_on.near(clause.symbols)
    return any(isinstance(known, Or) and parts.issuperset(known.parts) and known in scope.clauses for known in near)


def _holds_by_bounds(scope: Scope, clause: Or) -> bool:
    """With `n <= B*S`, `n == 0 or B >= 1` holds: where the part on the oldest symbols fails, the rest does not."""
    if scope.suppositions or not any(isinstance(s.lower, Expr) or isinstance(s.upper, Expr) for s in clause.symbols):
        return False
    oldest = min(clause.parts, key=lambda part: max([symbol.age for symbol in part.symbols]))
    rest = any_of(*[part for part in clause.parts if part is not oldest])
    parts = oldest.parts if isinstance(oldest, And) else (oldest,)
    cases = (scope.bare().supposing(negate(part)) for part in parts)
    return all(not case.feasible or case.proves(rest) for case in cases)


def _simplify_differs(scope: Scope, condition: Differs) -> Condition:
    equal = scope.simplify_condition(negate(condition))
    if isinstance(equal, Within) and equal.low is not None and equal.low == equal.high:
        low, high = scope.interval(equal.form)
        if low == equal.low:
            return within(equal.form, equal.low + 1, None)
        if high == equal.low:
            return within(equal.form, None, equal.low - 1)
    return negate(equal)


def _simplify_within(scope: Scope, condition: Within) -> Condition:
    form, low, high = condition.form, condition.low, condition.high
    above = low is None or scope.at_least(form, low)
    below = high is None or scope.at_most(form, high)
    if above and below:
        return True
    # To lie under the range it must be at most `high` too, so that is tried only if the weaker claim was proved.
    if (low is not None and below and scope.at_most(form, low - 1)) or (
        high is not None and above and scope.at_least(form, high + 1)
    ):
        return False
    if low is not None and low == high:
        if scope.clauses and ne(form, low) in scope.clauses:
            return False
        modulus, residue = scope.congruences.get(form.top, (1, 0))
        if form.atom and (low - residue) % modulus:
            return False
    elif (above and low is not None) or (below and high is not None):
        return scope.simplify_condition(within(form, None if above else low, None if below else high))
    elif low is None and high is not None and high == scope.interval(form)[0]:
        return eq(form, high)
    # A product of sizes is positive, or is 1, just when each of them is.
    factors = form.terms[0][0]
    is_product = len(form.terms) == 1 and len(factors) > 1
    if low == 1 and high in (1, None) and is_product and all(scope.at_least(atom.expr, 0) for atom in factors):
        return scope.simplify_condition(all_of(*[(eq if high else ge)(atom.expr, 1) for atom in factors]))
    return condition


def _simplify_atom(scope: Scope, atom: Atom) -> Dim:
    if isinstance(atom, Symbol):
        return scope.simplify(scope.replacements[atom])
    if isinstance(atom, FloorDiv):
        return _simplify_division(scope, scope.simplify(atom.numerator), scope.simplify(atom.denominator))
    if isinstance(atom, Extremum):
        return _simplify_extremum(scope, atom)
    assert isinstance(atom, Select)
    return _simplify_select(scope, atom)


def _simplify_division(scope: Scope, numerator: Dim, denominator: Dim) -> Dim:
    result = floordiv(numerator, denominator)
    if isinstance(result, Expr):
        if isinstance(denominator, int) and (inside := divided_inside(numerator, denominator)) is not None:
            return min(result, scope.simplify(inside), key=size_of)
        for atom in result.atoms():
            if isinstance(atom, FloorDiv) and (simpler := _simpler_quotient(scope, atom)) is not None:
                return scope.simplify(replace_atom(result, atom, simpler))
    return result


def _simpler_quotient(scope: Scope, atom: FloorDiv) -> Dim | None:
    a, k = atom.numerator, atom.denominator
    inner = a.atom if isinstance(a, Expr) else None
    if isinstance(k, Expr):
        if not scope.at_least(k, 1):
            return None
        # a // k == q for q*k <= a < (q + 1)*k
        for q in (0, -1):
            if scope.at_least(a - q * k, 0) and scope.at_least((q + 1) * k - a, 1):
                return q
        # -a // k == -((a - 1) // k) - 1 for k > 0
        if isinstance(a, Expr) and all(c < 0 for _, c in a.terms):
            return -floordiv(-a - 1, k) - 1
    # (a // j) // k == a // (j*k) for k > 0
    return floordiv(inner.numerator, inner.denominator * k) if isinstance(inner, FloorDiv) else None


def _simplify_extremum(scope: Scope, atom: Extremum) -> Dim:
    kind, args = type(atom), [scope.simplify(arg) for arg in atom.args]
    result = _without_dominated(scope, kind, args)
    wider = [part for arg in args for part in distributed(kind, arg)]
    if len(args) < len(wider) <= _MOST_ARGUMENTS_COMPARED and isinstance(result, Expr):
        return min(result, _without_dominated(scope, kind, [scope.simplify(part) for part in wider]), key=size_of)
    return result


def _without_dominated(scope: Scope, kind: type[Extremum], args: list[Dim]) -> Dim:
    args = list(dict.fromkeys(args))
    if len(args) <= _MOST_ARGUMENTS_COMPARED:
        for arg in sorted(args, key=size_of, reverse=True):
            for other in args:
                if other != arg and _is_at_least(scope, *(other, arg)[:: kind.sign]):
                    args.remove(arg)
                    break
    return extremum(kind, args)


def _is_at_least(scope: Scope, a: Dim, b: Dim) -> bool:
    """Where the intervals settle it, the difference is not built."""
    (a_low, a_high), (b_low, b_high) = scope.interval(a), scope.interval(b)
    return a_low >= b_high or (a_high >= b_low and scope.at_least(scope.simplify(a - b), 0))


def _can_replace(case: Scope, arm: Dim, other: Dim) -> bool:
    """Whether `arm` gives the other arm's value in the other's case, and does not divide by zero there."""
    return case.equal(arm, other) and case.is_defined(arm)


def _simplify_select(scope: Scope, atom: Select) -> Dim:
    condition = scope.simplify_condition(atom.condition)
    if isinstance(condition, bool):
        return scope.simplify(atom.then if condition else atom.otherwise)
    then, otherwise = scope.simplify(atom.then), scope.simplify(atom.otherwise)
    if isinstance(then, Expr) or isinstance(otherwise, Expr):
        when, unless = scope.supposing(condition), scope.supposing(negate(condition))
        if not when.feasible or _can_replace(when, otherwise, then):
            return otherwise
        if not unless.feasible or _can_replace(unless, then, otherwise):
            return then
        then = min(then, when.simplify(then), key=size_of)
        otherwise = min(otherwise, unless.simplify(otherwise), key=size_of)
    result = select(condition, then, otherwise)
    return scope.simplify(result) if isinstance(result, Expr) and isinstance(result.atom, Extremum) else result
