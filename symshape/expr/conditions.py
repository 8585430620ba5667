"""Conditions on sizes, in a normal form. One that is true or false of all integers is a plain `bool`.

Every comparison is a range on a *form*: a polynomial with no constant, no common divisor and a positive lead. So
`2*a < 2*b + 1` and `b - a >= 0` are the same object, and ranges on one form merge under `and` and `or`.
"""

from __future__ import annotations

from collections.abc import Iterable
from math import gcd
from typing import ClassVar, NoReturn, TypeAlias

from symshape.expr.atoms import Extremum, Select, maximum, minimum
from symshape.expr.division import FloorDiv, cancel, common_factors, exact_quotient
from symshape.expr.polynomial import Atom, Dim, Expr, Pool, Symbol, intern_terms

Condition: TypeAlias = "bool | Predicate"

# Unfolding min, max and conditionals doubles a condition, so large ones stay folded.
_LARGEST_UNFOLDED = 24


class Predicate:
    """A condition that depends on symbols."""

    __slots__ = ("fingerprint", "pool", "size", "symbols")
    pool: Pool
    symbols: frozenset[Symbol]
    size: int
    fingerprint: int

    def __bool__(self) -> NoReturn:
        raise TypeError(f"the condition {self} has no truth value; ask `decide` about it")

    def __repr__(self) -> str:
        from symshape.expr.printer import to_text

        return to_text(self)


class Comparison(Predicate):
    __slots__ = ("form",)

    def __init__(self, form: Expr, *details: int) -> None:
        self.form = form
        self.pool, self.symbols, self.size = form.pool, form.symbols, form.size
        self.fingerprint = hash((form.fingerprint, *details))


class Within(Comparison):
    """`low <= form <= high`; None leaves that side open."""

    __slots__ = ("high", "low")

    def __init__(self, form: Expr, low: int | None, high: int | None) -> None:
        super().__init__(form, 1 if low is None else 2 * low, 1 if high is None else 2 * high)
        self.low = low
        self.high = high


class Differs(Comparison):
    """`form != value`."""

    __slots__ = ("value",)

    def __init__(self, form: Expr, value: int) -> None:
        super().__init__(form, 2 * value)
        self.value = value


class Junction(Predicate):
    __slots__ = ("parts",)
    absorbing: ClassVar[bool]  # The value of a part that decides the whole.

    def __init__(self, *parts: Predicate) -> None:
        self.parts = parts
        self.pool = parts[0].pool
        self.symbols = frozenset().union(*[part.symbols for part in parts])
        self.size = sum([part.size for part in parts])
        self.fingerprint = hash((self.absorbing, *[part.fingerprint for part in parts]))


class And(Junction):
    __slots__ = ()
    absorbing = False


class Or(Junction):
    __slots__ = ()
    absorbing = True


def eq(a: Dim, b: Dim) -> Condition:
    return a is b or within(a - b, 0, 0)


def ne(a: Dim, b: Dim) -> Condition:
    return negate(eq(a, b))


def ge(a: Dim, b: Dim) -> Condition:
    return within(a - b, 0, None)


def gt(a: Dim, b: Dim) -> Condition:
    return within(a - b, 1, None)


def le(a: Dim, b: Dim) -> Condition:
    return within(a - b, None, 0)


def lt(a: Dim, b: Dim) -> Condition:
    return within(a - b, None, -1)


def all_of(*conditions: Condition) -> Condition:
    return junction(And, conditions)


def any_of(*conditions: Condition) -> Condition:
    return junction(Or, conditions)


def implies(premise: Condition, conclusion: Condition) -> Condition:
    return any_of(negate(premise), conclusion)


def within(dim: Dim, low: int | None, high: int | None) -> Condition:
    """`low <= dim <= high`."""
    if isinstance(dim, int):
        return (low is None or low <= dim) and (high is None or dim <= high)
    return dim.pool.intern(_within, dim, low, high)


def negate(condition: Condition) -> Condition:
    if isinstance(condition, Within):
        form, low, high = condition.form, condition.low, condition.high
        if low == high:
            return form.pool.intern(Differs, form, low)
        below = low is not None and within(form, None, low - 1)
        return any_of(below, high is not None and within(form, high + 1, None))
    if isinstance(condition, Differs):
        return within(condition.form, condition.value, condition.value)
    if isinstance(condition, Junction):
        return junction(Or if isinstance(condition, And) else And, map(negate, condition.parts))
    return not condition


def junction(kind: type[Junction], conditions: Iterable[Condition]) -> Condition:
    parts: dict[Predicate, None] = {}
    for condition in conditions:
        if isinstance(condition, bool):
            if condition is kind.absorbing:
                return condition
        elif isinstance(condition, kind):
            parts.update(dict.fromkeys(condition.parts))
        else:
            parts[condition] = None
    if len(parts) < 2:
        return next(iter(parts), not kind.absorbing)
    by_form: dict[Expr, list[Comparison]] = {}
    merges: list[Condition] = []
    for part in list(parts):
        if isinstance(part, Comparison):
            unmerged = by_form.setdefault(part.form, [])
            for other in unmerged:
                if (merged := _both(part, other) if kind is And else _either(part, other)) is not None:
                    merges.append(merged)
                    unmerged.remove(other)
                    del parts[part], parts[other]
                    break
            else:
                unmerged.append(part)
    if merges:
        return junction(kind, [*merges, *parts])
    ordered = sorted(parts, key=_part_order)
    return ordered[0].pool.intern(kind, *ordered)


def select(condition: Condition, then: Dim, otherwise: Dim) -> Dim:
    """`then if condition else otherwise`."""
    if isinstance(condition, bool):
        return then if condition else otherwise
    if isinstance(condition, Differs) or (isinstance(condition, Within) and condition.low is None):
        return select(negate(condition), otherwise, then)
    if isinstance(then, Expr) and isinstance(inner := then.atom, Select) and inner.condition is condition:
        then = inner.then
    if isinstance(otherwise, Expr) and isinstance(inner := otherwise.atom, Select) and inner.condition is condition:
        otherwise = inner.otherwise
    if then == otherwise:
        return then
    if isinstance(condition, Within) and condition.low is not None:
        gap, low = then - otherwise, condition.low
        # (a if a == b else b) == b, unless the condition is what keeps b from dividing by zero
        if condition.high == low and exact_quotient(gap, condition.form - low) is not None and not divisors(otherwise):
            return otherwise
        # (a if a >= b else b) == max(a, b), and so with >
        for margin in (condition.form - low, condition.form - low + 1) if condition.high is None else ():
            if isinstance(slope := exact_quotient(gap, margin), int):
                return maximum(then, otherwise) if slope > 0 else minimum(then, otherwise)
    return condition.pool.intern(Select, condition, then, otherwise).expr


def divisors(item: Dim | Condition) -> list[Expr]:
    """The formulas that it divides by, guarded or not."""
    return [
        atom.denominator
        for atom in atoms_within(item)
        if isinstance(atom, FloorDiv) and isinstance(atom.denominator, Expr)
    ]


def atoms_within(*items: Dim | Condition) -> list[Atom]:
    """Every atom at any depth, once, each after some atom that contains it."""
    found: dict[Atom, None] = {}
    pending = list(items)
    for item in pending:
        if not isinstance(item, Expr):
            pending += operands(item)
            continue
        for atom in item.atoms():
            if atom not in found:
                found[atom] = None
                pending += operands(atom)
    return list(found)


def operands(item: Atom | Dim | Condition) -> tuple[Dim | Condition, ...]:
    """The formulas directly inside an atom or a condition."""
    if isinstance(item, FloorDiv):
        return item.numerator, item.denominator
    if isinstance(item, Select):
        return item.condition, item.then, item.otherwise
    if isinstance(item, Comparison):
        return (item.form,)
    return item.args if isinstance(item, Extremum) else item.parts if isinstance(item, Junction) else ()


def form_of(expr: Expr) -> tuple[Expr, int]:
    """`(form, scale)` such that `expr == scale*form + expr.const`."""
    terms = expr.terms
    scale = terms[0][1]
    if scale not in (1, -1):
        scale = gcd(*[c for _, c in terms]) * (1 if scale > 0 else -1)
    if scale == -1:
        return form_of(-expr)[0], -1
    if scale != 1:
        terms = tuple([(monomial, c // scale) for monomial, c in terms])
    elif not expr.const:
        return expr, 1
    return intern_terms(expr.pool, terms, 0), scale


def _within(expr: Expr, low: int | None, high: int | None) -> Condition:
    form, scale = form_of(expr)
    if scale < 0:
        low, high = high, low
    low = None if low is None else -((expr.const - low) // scale)
    high = None if high is None else (high - expr.const) // scale
    if low is None and high is None:
        return True
    if low is not None and high is not None and low > high:
        return False
    unfolded = _unfold(form, low, high)
    return form.pool.intern(Within, form, low, high) if unfolded is None else unfolded


def _unfold(form: Expr, low: int | None, high: int | None) -> Condition | None:
    """The same range, said of simpler forms."""
    top = form.top
    # a*b == 0 is a == 0 or b == 0
    if low == high == 0 and form.atom is None and (factors := common_factors(form)):
        return any_of(*[eq(atom.expr, 0) for atom in factors], eq(cancel(form.pool, form, factors), 0))
    # a // k >= c is a >= k*c
    if form.atom and isinstance(top, FloorDiv) and isinstance(k := top.denominator, int):
        return within(top.numerator, None if low is None else low * k, None if high is None else high * k + k - 1)
    if not isinstance(top, (Extremum, Select)) or form.size > _LARGEST_UNFOLDED:
        return None
    slope, rest = form.split(top)
    if not isinstance(slope, int):
        return None
    arms = [arg * slope + rest for arg in (top.args if isinstance(top, Extremum) else (top.then, top.otherwise))]
    if rest != 0 and not any(isinstance(arm, int) for arm in arms):
        return None
    if isinstance(top, Select):
        return _by_cases(top.condition, within(arms[0], low, high), within(arms[1], low, high))
    # max(a, b) >= c if either is, and max(a, b) <= c if both are
    above, below = (Or, And) if top.sign > 0 else (And, Or)
    return all_of(
        junction(above, [within(arm, low, None) for arm in arms]),
        junction(below, [within(arm, None, high) for arm in arms]),
    )


def _by_cases(condition: Condition, then: Condition, otherwise: Condition) -> Condition:
    if then is True:
        return any_of(condition, otherwise)
    if otherwise is True:
        return implies(condition, then)
    return any_of(all_of(condition, then), all_of(negate(condition), otherwise))


def _both(a: Comparison, b: Comparison) -> Condition | None:
    """Two comparisons on one form as one, if their conjunction can be."""
    if isinstance(a, Within) and isinstance(b, Within):
        lows, highs = ([end for end in ends if end is not None] for ends in ((a.low, b.low), (a.high, b.high)))
        return within(a.form, max(lows, default=None), min(highs, default=None))
    if isinstance(a, Differs) and isinstance(b, Within):
        a, b = b, a
    if isinstance(a, Within) and isinstance(b, Differs):
        if not within(b.value, a.low, a.high):
            return a
        if b.value == a.low:
            return within(a.form, b.value + 1, a.high)
        if b.value == a.high:
            return within(a.form, a.low, b.value - 1)
    return None


def _either(a: Comparison, b: Comparison) -> Condition | None:
    """Two comparisons on one form as one, if their disjunction can be."""
    if isinstance(a, Within) and isinstance(b, Within):
        for first, second in ((a, b), (b, a)):
            if first.high is not None and second.low is not None and first.high + 1 < second.low:
                one_hole = first.low is None and second.high is None and first.high + 2 == second.low
                return ne(a.form, first.high + 1) if one_hole else None
        low = None if a.low is None or b.low is None else min(a.low, b.low)
        return within(a.form, low, None if a.high is None or b.high is None else max(a.high, b.high))
    if isinstance(b, Differs):
        a, b = b, a
    return True if not isinstance(b, Within) or (isinstance(a, Differs) and within(a.value, b.low, b.high)) else a


def _part_order(part: Predicate) -> tuple[int, int, int, int]:
    if not isinstance(part, Comparison):
        return (1, part.size, 0, part.fingerprint)
    end = (part.low if part.low is not None else part.high) if isinstance(part, Within) else 0
    return (0, part.form.top.order, end or 0, part.fingerprint)
