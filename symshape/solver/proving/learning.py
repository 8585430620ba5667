"""Storing a condition where the prover and the simplifier will find it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from symshape.expr import (
    And,
    Atom,
    Condition,
    Dim,
    Expr,
    Extremum,
    Predicate,
    Select,
    Symbol,
    Within,
    all_of,
    by_age,
    ge,
    le,
    symbols_of,
    within,
)
from symshape.expr.conditions import Comparison
from symshape.solver.index import youngest
from symshape.solver.intervals import EVERYTHING, finite, from_ends, meet, plus, times
from symshape.solver.proving.propagation import narrowed_ranges
from symshape.solver.proving.prover import LONG_SUM, only_bound
from symshape.solver.requirements.one_symbol import solutions
from symshape.solver.requirements.size_sets import SizeSet
from symshape.solver.simplifying.residues import rise_and_period
from symshape.solver.simplifying.simplify import has_too_many_cases

if TYPE_CHECKING:
    from symshape.solver.scope import Scope

# Eliminating symbols pair by pair can multiply the relations, and two relations can narrow each other for ever.
_MOST_CONSEQUENCES = 150
# A relation is always listed under its highest atom, but under a lower one only while that has fewer than this. The
# prover tries each, and the batch size may be in a relation for every layer.
_MOST_DETOURS = 8
_MOST_CONDITIONALS = 2


def absorb(scope: Scope, condition: Condition, substituting: bool) -> None:
    """Add a condition to the scope's tables, with the consequences that are cheap to draw."""
    pending, allowance = [condition], _MOST_CONSEQUENCES
    while pending and scope.feasible:
        if _narrows_alone(scope, current := pending.pop()):
            continue
        current = _to_store(scope, current)
        if isinstance(current, bool):
            scope.feasible = current
        elif isinstance(current, And):
            pending += current.parts
        else:
            follow_ups = _store(scope, current, substituting)
            is_clause = current in scope.clauses
            scope.clear_caches(keep_intervals=is_clause)
            if isinstance(current, Within) and not is_clause:
                consequences = [*_propagated(scope, current), *_consequences(scope, current)][:allowance]
                allowance -= len(consequences)
                follow_ups += consequences + _shortened_clauses(scope, current)
            pending += reversed(follow_ups)


def learning_order(condition: Condition) -> tuple[int, ...]:
    """A sort key that puts any set of conditions in one order, so that the order they were given in cannot matter.

    The ranges of single symbols come first, as they were given: they only intersect. Equalities come last. Each
    replaces a symbol by a formula, which then inherits the range that all the other conditions gave the symbol.
    """
    if isinstance(condition, bool) or (isinstance(condition, Within) and isinstance(condition.form.atom, Symbol)):
        return (0,)
    parts = condition.parts if isinstance(condition, And) else (condition,)
    equates = any(isinstance(part, Within) and part.low == part.high and len(part.symbols) > 1 for part in parts)
    return 1 + equates, len(condition.symbols), condition.size, condition.fingerprint


def _narrows_alone(scope: Scope, condition: Condition) -> bool:
    """Store a range on a symbol that nothing ties to another, which has no consequences. Most conditions are such."""
    if not (isinstance(condition, Within) and isinstance(symbol := condition.form.atom, Symbol)):
        return False
    if isinstance(symbol.lower, Expr) or isinstance(symbol.upper, Expr):
        return False
    for table in (scope.relations, scope.watchers, scope.clauses_on, scope.replacements, scope.congruences):
        if symbol in table:
            return False
    known = scope.interval(condition.form)
    low, high = meet(known, from_ends(condition.low, condition.high))
    if low < high and (low, high) != known:
        scope.ranges[condition.form] = low, high
        scope.clear_caches()
    return low < high


def _to_store(scope: Scope, condition: Condition) -> Condition:
    """The condition, simplified. A range is kept even if the prover can show it, unless intervals alone can.

    The prover shows `S <= 512` from `B*S <= 512` and `B >= 1` when it is asked, but may not come upon it in a longer
    proof. Dropping the range would then lose a bound that the scope has without `B*S <= 512`.
    """
    if isinstance(condition, And):
        return condition
    simplified = scope.simplify_condition(condition)
    if not isinstance(condition, Within) or simplified is False or simplified is condition:
        return simplified
    plain = within(scope.simplify(condition.form), condition.low, condition.high)
    if isinstance(plain, Within) and (simplified is True or getattr(simplified, "form", None) is plain.form):
        known = scope.interval(plain.form)
        if meet(known, from_ends(plain.low, plain.high)) != known:
            return all_of(simplified, plain)
    return simplified


def _store(scope: Scope, condition: Predicate, substituting: bool) -> list[Condition]:
    """Store one condition, and return those that must be stored after it."""
    follow_ups = _store_residues(scope, condition) if len(condition.symbols) == 1 else []
    if not isinstance(condition, Within) or has_too_many_cases(condition):
        scope.clauses[condition] = None
        if condition not in scope.clauses_on.get(youngest(condition), ()):
            scope.clauses_on.add(condition, condition.symbols)
        return follow_ups
    form = condition.form
    if form not in scope.ranges and not isinstance(form.atom, Symbol):
        scope.mentions.add(form, form.symbols)
    low, high = scope.ranges[form] = meet(scope.interval(form), from_ends(condition.low, condition.high))
    if low > high:
        return [False]
    if not isinstance(form.atom, Symbol):
        for relation in _relations_of(condition):
            _store_relation(scope, relation)
    if isinstance(low, int) and low == high:
        follow_ups += _store_equality(scope, form - low, substituting)
    return follow_ups


def _relations_of(condition: Within) -> list[Expr]:
    form, low, high = condition.form, condition.low, condition.high
    relations = (low is not None and form - low, high is not None and high - form)
    return [relation for relation in relations if isinstance(relation, Expr)]


def _leading_slope(relation: Expr) -> int:
    """The coefficient of its youngest symbol, if that stands alone and nowhere else; otherwise 0."""
    (top, *others), coefficient = relation.terms[0]
    return coefficient if isinstance(top, Symbol) and not others else 0


def _consequences(scope: Scope, added: Within) -> list[Condition]:
    """What follows for the older symbols, by Fourier-Motzkin elimination of the youngest.

    A lower and an upper bound on it give a condition without it: `n >= 9` and `n <= 2*H` give `2*H >= 9`. With these
    stored, a proof can eliminate the symbols youngest first and never return to one.
    """
    symbol, found = added.form.top, list[Dim]()
    if not isinstance(symbol, Symbol) or symbol in scope.replacements:
        return []
    others = [(other, _leading_slope(other)) for other in scope.relations.get(symbol, ()) if other.top is symbol]
    low, high = scope.ranges.get(symbol.expr, EVERYTHING)
    for relation in _relations_of(added):
        if slope := _leading_slope(relation):
            rest = relation.split(symbol)[1]
            own, learned = (symbol.upper, high) if slope > 0 else (symbol.lower, low)
            found += [slope * end + rest for end in (own, finite(learned)) if end is not None]
            found += [relation * abs(k) + other * abs(slope) for other, k in others if k * slope < 0]
    return [ge(_shortened(scope, dim), 0) for dim in found if scope.interval(dim)[0] < 0]


def _shortened(scope: Scope, relation: Dim) -> Dim:
    """Go on eliminating from a long sum that is never negative, while each step only adds a relation.

    That is so while the youngest symbol has just one bound, a number, and the relation does not narrow its range.
    """
    given, slack = relation, scope.interval(relation)[1]
    while isinstance(relation, Expr) and len(relation.terms) > LONG_SUM and (slope := _leading_slope(relation)):
        symbol = relation.top
        low, high = scope.interval(symbol.expr)
        end = only_bound(scope, symbol, -1 if slope > 0 else 1)
        if not isinstance(end, int) or symbol in scope.replacements or times(abs(slope), plus(high, -low)) > slack:
            break
        scope.relations[symbol] = (*scope.relations.get(symbol, ()), relation)
        relation = relation.split(symbol)[1] + slope * end
    if relation is not given:
        scope.clear_caches()
    return relation


def _store_relation(scope: Scope, relation: Expr) -> None:
    """Store `relation >= 0` under each atom that the prover may cancel with it."""
    # Where there is a leading slope, the older atoms are bounded through `_consequences`.
    for atom in (relation.top,) if _leading_slope(relation) else relation.atoms():
        listed = scope.relations.get(atom, ())
        if atom is relation.top:
            scope.relations[atom] = (*listed, relation)
        elif _has_cases(relation) and _is_in_many_cases(scope, atom):
            scope.relations[atom] = tuple([other for other in listed if not _has_cases(other)])
        elif len(relation.symbols) > 1 and len(listed) < _MOST_DETOURS:
            scope.relations[atom] = (*listed, relation)
    ends = {end for symbol in relation.symbols for end in (symbol.lower, symbol.upper)}
    scope.watchers.add(relation, symbols_of(relation, *ends))


def _has_cases(relation: Expr) -> bool:
    return isinstance(relation.top, Extremum | Select)


def _is_in_many_cases(scope: Scope, atom: Atom) -> bool:
    """Whether several conditionals are related to it. A proof through one would split on each of the others too."""
    recent = scope.watchers.get(atom, ())[-_MOST_DETOURS:] if isinstance(atom, Symbol) else ()
    return len({relation.top for relation in recent if _has_cases(relation)}) >= _MOST_CONDITIONALS


def _narrowed_by(relation: Expr) -> list[Symbol]:
    return by_age(relation.top.symbols if _leading_slope(relation) else relation.symbols)


def _propagated(scope: Scope, added: Within) -> list[Condition]:
    """The ranges that narrow because of a new relation, or because of a symbol's new range."""
    relations = [] if isinstance(added.form.atom, Symbol) else _relations_of(added)
    if len(added.symbols) == 1 and added.symbols.isdisjoint(scope.replacements):
        relations += scope.watchers.near(added.symbols, scope.reach)
    return [bound for relation in relations for bound in narrowed_ranges(scope, relation, _narrowed_by(relation))]


def _store_equality(scope: Scope, zero: Dim, substituting: bool) -> list[Condition]:
    assert isinstance(zero, Expr)
    solution = _solve(zero) if substituting else None
    if solution is None:
        scope.zeros.add(zero, [youngest(zero)])
        return []
    symbol, value = solution
    low, high = scope.interval(symbol.expr)
    scope.replacements[symbol] = value
    scope.ranges.pop(symbol.expr, None)
    scope.congruences.pop(symbol, None)
    # What was known of the symbol is now known of its value.
    return [
        within(value, finite(low), finite(high)),
        all_of(symbol.lower is None or ge(value, symbol.lower), symbol.upper is None or le(value, symbol.upper)),
        *_mentioning(scope, symbol),
    ]


def unit_solutions(zero: Dim) -> list[tuple[Symbol, Dim]]:
    """Each symbol that `zero == 0` can be solved for without dividing, youngest first, and its value."""
    found = []
    for (atom, *others), coefficient in () if isinstance(zero, int) else zero.terms:
        if isinstance(atom, Symbol) and not others and abs(coefficient) == 1:
            value = atom.expr - zero * coefficient
            if isinstance(value, int) or atom not in value.symbols:
                found.append((atom, value))
    return found


def _solve(zero: Expr) -> tuple[Symbol, Dim] | None:
    """The symbol to replace, and by what: the youngest, so that a size from data never stands for an input's."""
    options = unit_solutions(zero)
    # Among plain input sizes any may go, and `total = past + new` reads better than `past = total - new`.
    if all(symbol.kind == "input" and symbol.lower == 0 and symbol.upper is None for symbol in zero.symbols):
        for symbol, value in options:
            if isinstance(value, int) or (all(c > 0 for _, c in value.terms) and not _bounds_between(symbol, value)):
                return symbol, value
    return options[0] if options and options[0][0] is zero.top else None


def _bounds_between(symbol: Symbol, value: Expr) -> bool:
    """Whether a symbol bounded by a formula was created between the two. It could come to be bounded by itself."""
    last = youngest(value).age
    if last < symbol.age:
        return False
    between = [other for other in symbol.pool.symbols.values() if symbol.age < other.age < last]
    return any(isinstance(other.lower, Expr) or isinstance(other.upper, Expr) for other in between)


def _store_residues(scope: Scope, condition: Predicate) -> list[Condition]:
    """Conditions that repeat may amount to a congruence: `2*(H//4) == H//2` and `H % 2 == 0` give `H % 4 == 0`."""
    (symbol,) = condition.symbols
    shape = rise_and_period(condition.form) if isinstance(condition, Comparison) else None
    if shape is None or shape[0] != 0:
        return []
    allowed = solutions(condition, scope.residues.get(symbol, SizeSet.between(*EVERYTHING)))
    if not allowed:
        return [] if allowed is None else [False]
    scope.residues[symbol] = allowed
    ((_, pattern),) = allowed.pieces
    congruence = pattern.congruence()
    if congruence[0] == 1 or congruence == scope.congruences.get(symbol):
        return []
    scope.congruences[symbol] = congruence
    scope.clear_caches()
    low, high = scope.interval(symbol.expr)
    return [low <= high, *_mentioning(scope, symbol)]


def _mentioning(scope: Scope, symbol: Symbol) -> list[Condition]:
    """What is known of the symbol, as it was given and as it is stored, to be simplified and stored again."""
    found = scope.mentions.near(symbol.symbols, scope.reach)
    stored = [within(form, *map(finite, scope.ranges[form])) for form in found if isinstance(form, Expr)]
    return list(dict.fromkeys([*[known for known in found if isinstance(known, Predicate)], *stored]))


def _shortened_clauses(scope: Scope, added: Predicate) -> list[Condition]:
    """Take out the clauses that the new condition may shorten, to be stored again."""
    if not scope.clauses:
        return []
    near = scope.clauses_on.near(added.symbols, scope.reach)
    touched = [clause for clause in near if clause in scope.clauses]
    for clause in touched:
        del scope.clauses[clause]
    return list(touched)
