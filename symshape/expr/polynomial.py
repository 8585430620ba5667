"""The integer normal form: a constant plus integer multiples of products of atoms.

Everything is interned in a `Pool`, so `==` is structural and costs a pointer comparison. A pool belongs to one
analysis and dies with it, which keeps long-lived processes flat and threads apart.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from operator import attrgetter
from typing import Any, NoReturn, TypeAlias, TypeVar

Dim: TypeAlias = "int | Expr"
Monomial: TypeAlias = "tuple[Atom, ...]"
Terms: TypeAlias = "tuple[tuple[Monomial, int], ...]"
_T = TypeVar("_T")

_order = attrgetter("order")
_age = attrgetter("age")


class Pool:
    """The symbols of one analysis, in order of creation, and everything built from them."""

    __slots__ = ("interned", "next_age", "renderings", "symbols")

    def __init__(self) -> None:
        self.symbols: dict[str, Symbol] = {}
        self.interned: dict[Any, Any] = {}
        self.renderings: dict[Hashable, Any] = {}  # Formulas as text and as sympy.
        self.next_age = 0

    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        # Unpickling a sympy expression would load sympy, and let it rewrite the expression.
        return None, {name: getattr(self, name) for name in self.__slots__} | {"renderings": {}}

    def intern(self, build: Callable[..., _T], *fields: Hashable) -> _T:
        """`build(*fields)`, worked out once: the same fields give the same object."""
        key = build, fields
        found: _T | None = self.interned.get(key)
        if found is None:
            found = self.interned[key] = build(*fields)
        return found

    def remove_symbols(self, first_age: int) -> list[Symbol]:
        """Remove the symbols of this age and younger, which frees their names, and return them."""
        removed = []
        while self.symbols and next(reversed(self.symbols.values())).age >= first_age:
            removed.append(self.symbols.popitem()[1])
        return removed


class Atom:
    """A factor that the polynomial does not look into.

    `order` sorts atoms by their youngest symbol, then by size, so an atom sorts above all that it contains. It depends
    on structure alone: equal formulas print alike however they were reached.
    """

    __slots__ = ("expr", "order", "pool", "size", "symbols")

    def __init__(self, pool: Pool, symbols: frozenset[Symbol], size: int, fingerprint: int) -> None:
        self.pool = pool
        self.symbols = symbols
        self.size = size
        age = max(map(_age, symbols))
        self.order: int = (age << 96) | (min(size, 0xFFFFFFFF) << 64) | (fingerprint & 0xFFFFFFFFFFFFFFFF)
        self.expr: Expr = intern_terms(pool, (((self,), 1),), 0)
        self.expr.atom = self


class Symbol(Atom):
    """A named integer. Its bounds and definition mention only older symbols."""

    __slots__ = ("age", "definition", "kind", "lower", "name", "upper")

    def __init__(
        self,
        pool: Pool,
        name: str,
        lower: Dim | None = 0,
        upper: Dim | None = None,
        kind: str = "input",
        definition: Dim | None = None,
    ) -> None:
        self.name = name
        self.lower = lower
        self.upper = upper
        self.kind = kind
        self.definition = definition
        self.age: int = pool.next_age
        pool.next_age += 1
        pool.symbols[name] = self
        super().__init__(pool, frozenset((self,)), 1, self.age)

    def __repr__(self) -> str:
        return self.name


class Expr:
    """A polynomial that is not a constant; a constant is always a plain `int`. The highest term comes first."""

    __slots__ = ("_fingerprint", "_negated", "atom", "const", "pool", "size", "symbols", "terms", "top")

    def __init__(self, pool: Pool, terms: Terms, const: int) -> None:
        self.pool = pool
        self.terms = terms
        self.const = const
        self.top: Atom = terms[0][0][0]  # The highest atom. No other atom of this polynomial contains it.
        self.atom: Atom | None = None  # The atom that it consists of, if it is nothing more; `Atom` sets that.
        self._fingerprint: int | None = None
        self._negated: Expr | None = None
        symbols, others, size = self.top.symbols, [], 0
        for monomial, _ in terms:
            for atom in monomial:
                size += atom.size
                if atom.symbols is not symbols:
                    others.append(atom.symbols)
        self.symbols: frozenset[Symbol] = symbols.union(*others) if others else symbols
        self.size: int = size

    @property
    def fingerprint(self) -> int:
        """A hash of its structure, the same in every process. The steps of a proof never need one."""
        if self._fingerprint is None:
            fingerprint = 2 * self.const
            for monomial, coefficient in self.terms:
                for atom in monomial:
                    fingerprint = hash((fingerprint, atom.order, 2 * coefficient))
            self._fingerprint = fingerprint
        return self._fingerprint

    def atoms(self) -> Iterable[Atom]:
        return {atom: None for monomial, _ in self.terms for atom in monomial}

    def slope(self, atom: Atom) -> Dim:
        """The first half of `split`."""
        monomial, coefficient = self.terms[0]
        return coefficient if monomial == (atom,) else self.split(atom)[0]

    def split(self, atom: Atom) -> tuple[Dim, Dim]:
        """`(a, b)` such that this is `a*atom + b`, and no term of `b` has the atom as a factor."""
        terms = self.terms
        if terms[0][0] == (atom,):  # A lone atom sorts below its products, so no other term has it.
            return terms[0][1], intern_terms(self.pool, terms[1:], self.const) if len(terms) > 1 else self.const
        factor: dict[Monomial, int] = {}
        rest: dict[Monomial, int] = {(): self.const}
        for monomial, coefficient in self.terms:
            if atom in monomial:
                at = monomial.index(atom)
                factor[monomial[:at] + monomial[at + 1 :]] = coefficient
            else:
                rest[monomial] = coefficient
        return from_terms(self.pool, factor), from_terms(self.pool, rest)

    def __add__(self, other: Dim) -> Dim:
        if isinstance(other, int):
            return intern_terms(self.pool, self.terms, self.const + other) if other else self
        return self._plus(other, 1) if isinstance(other, Expr) else NotImplemented

    __radd__ = __add__

    def __sub__(self, other: Dim) -> Dim:
        if isinstance(other, int):
            return intern_terms(self.pool, self.terms, self.const - other) if other else self
        return self._plus(other, -1) if isinstance(other, Expr) else NotImplemented

    def __rsub__(self, other: int) -> Dim:
        return -self + other

    def __neg__(self) -> Expr:
        if self._negated is None:
            self._negated = intern_terms(self.pool, tuple([(monomial, -c) for monomial, c in self.terms]), -self.const)
            self._negated._negated = self
        return self._negated

    def __mul__(self, other: Dim) -> Dim:
        if isinstance(other, int):
            if -1 <= other <= 1:
                return self if other > 0 else -self if other else 0
            return intern_terms(
                self.pool, tuple([(monomial, c * other) for monomial, c in self.terms]), self.const * other
            )
        return self.pool.intern(Expr._times, self, other) if isinstance(other, Expr) else NotImplemented

    def _times(self, other: Expr) -> Dim:
        total: dict[Monomial, int] = {}
        for left, a in all_terms(self):
            for right, b in all_terms(other):
                monomial = tuple(sorted(left + right, key=_order, reverse=True)) if left and right else left or right
                total[monomial] = total.get(monomial, 0) + a * b
        return from_terms(self.pool, total)

    __rmul__ = __mul__

    def __floordiv__(self, other: Dim) -> Dim:
        return _division.floordiv(self, other)

    def __rfloordiv__(self, other: int) -> Dim:
        return _division.floordiv(other, self)

    def __mod__(self, other: Dim) -> Dim:
        return self - other * _division.floordiv(self, other)

    def __rmod__(self, other: int) -> Dim:
        return other - self * _division.floordiv(other, self)

    def __bool__(self) -> NoReturn:
        raise TypeError(f"the symbolic size {self} has no truth value; ask `decide` about it")

    def __repr__(self) -> str:
        from symshape.expr.printer import to_text

        return to_text(self)

    def _plus(self, other: Expr, sign: int) -> Dim:
        total = dict(self.terms)
        for monomial, coefficient in other.terms:
            total[monomial] = total.get(monomial, 0) + sign * coefficient
        total[()] = self.const + sign * other.const
        return from_terms(self.pool, total)


def all_terms(dim: Dim) -> Terms:
    """The terms, with the constant as the empty monomial."""
    if isinstance(dim, int):
        return (((), dim),) if dim else ()
    return (*dim.terms, ((), dim.const)) if dim.const else dim.terms


def from_terms(pool: Pool, coefficients: Mapping[Monomial, int]) -> Dim:
    terms = [term for term in coefficients.items() if term[1] and term[0]]
    if not terms:
        return coefficients.get((), 0)
    if len(terms) > 1:
        terms.sort(key=_term_order, reverse=True)
    return intern_terms(pool, tuple(terms), coefficients.get((), 0))


def product(dims: Iterable[Dim]) -> Dim:
    constant = 1
    symbolic: Dim = 1
    for dim in dims:
        if isinstance(dim, int):
            constant *= dim
        else:
            symbolic = dim if isinstance(symbolic, int) else dim * symbolic
    return symbolic * constant


def total(dims: Iterable[Dim]) -> Dim:
    """The sum, built in one step: adding one by one would intern every partial sum."""
    coefficients: dict[Monomial, int] = {}
    pool, const = None, 0
    for dim in dims:
        if isinstance(dim, int):
            const += dim
            continue
        pool, const = dim.pool, const + dim.const
        for monomial, coefficient in dim.terms:
            coefficients[monomial] = coefficients.get(monomial, 0) + coefficient
    coefficients[()] = const
    return from_terms(pool, coefficients) if pool else const


def size_of(dim: Dim) -> int:
    """How many symbols and operators it takes to write the formula, roughly."""
    return 0 if isinstance(dim, int) else dim.size


def by_age(symbols: Iterable[Symbol]) -> list[Symbol]:
    """Oldest first. A set's own order differs from process to process, and answers must not."""
    return sorted(symbols, key=_order)


def fingerprint_of(dim: Dim) -> int:
    # Numbers are doubled here and in `Expr`, because Python gives -1 and -2 the same hash.
    return 2 * dim if isinstance(dim, int) else dim.fingerprint


def _term_order(term: tuple[Monomial, int]) -> tuple[int, ...]:
    monomial = term[0]
    return (monomial[0].order,) if len(monomial) == 1 else tuple(map(_order, monomial))


def intern_terms(pool: Pool, terms: Terms, const: int) -> Expr:
    """The one polynomial with these terms, which are in order already."""
    key = terms, const
    found: Expr | None = pool.interned.get(key)
    if found is None:
        found = pool.interned[key] = Expr(pool, terms, const)
    return found


# Division builds on this module, and `//` needs it back.
from symshape.expr import division as _division  # noqa: E402
