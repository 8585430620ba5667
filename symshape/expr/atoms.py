"""Min, Max and Select: the atoms that take the value of one of their arguments."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar

from symshape.expr.polynomial import Atom, Dim, Expr, Pool, Terms, fingerprint_of, size_of

if TYPE_CHECKING:
    from symshape.expr.conditions import Predicate


class Extremum(Atom):
    __slots__ = ("args",)
    sign: ClassVar[int]  # 1 if it is at least each argument, -1 if at most

    def __init__(self, pool: Pool, args: tuple[Dim, ...]) -> None:
        self.args = args
        symbols = frozenset().union(*[arg.symbols for arg in args if isinstance(arg, Expr)])
        super().__init__(pool, symbols, 1 + sum(map(size_of, args)), hash((self.sign, *map(fingerprint_of, args))))


class Min(Extremum):
    __slots__ = ()
    sign = -1


class Max(Extremum):
    __slots__ = ()
    sign = 1


class Select(Atom):
    """`then if condition else otherwise`; built by `conditions.select`."""

    __slots__ = ("condition", "otherwise", "then")

    def __init__(self, condition: Predicate, then: Dim, otherwise: Dim) -> None:
        self.condition = condition
        self.then = then
        self.otherwise = otherwise
        symbols = condition.symbols.union(*[arm.symbols for arm in (then, otherwise) if isinstance(arm, Expr)])
        size = 1 + condition.size + size_of(then) + size_of(otherwise)
        fingerprint = hash((condition.fingerprint, fingerprint_of(then), fingerprint_of(otherwise)))
        super().__init__(condition.pool, symbols, size, fingerprint)


def minimum(*dims: Dim) -> Dim:
    return extremum(Min, dims)


def maximum(*dims: Dim) -> Dim:
    return extremum(Max, dims)


def extremum(kind: type[Extremum], dims: Iterable[Dim]) -> Dim:
    dims = tuple(dims)
    for dim in dims:
        if isinstance(dim, Expr):
            return dim.pool.intern(_extremum, kind.sign, dims)
    return max(dims) if kind.sign > 0 else min(dims)  # type: ignore[type-var]


def _extremum(sign: int, dims: tuple[Dim, ...]) -> Dim:
    kind = Max if sign > 0 else Min
    # Of arguments that differ by a constant only one can win.
    best: dict[Terms, Dim] = {}
    for dim in dims:
        for arg in _flattened(kind, dim):
            terms = () if isinstance(arg, int) else arg.terms
            if terms not in best or (_const(arg) - _const(best[terms])) * kind.sign > 0:
                best[terms] = arg
    args = tuple(sorted(best.values(), key=_argument_order))
    if len(args) == 1 or not isinstance(args[0], Expr):
        return args[0]
    return args[0].pool.intern(kind, args[0].pool, args).expr


def _flattened(kind: type[Extremum], dim: Dim) -> Iterable[Dim]:
    # min(min(a, b) + c, d) == min(a + c, b + c, d), and -max(a, b) == min(-a, -b)
    if isinstance(dim, Expr) and len(dim.terms) == 1:
        (atom, *others), coefficient = dim.terms[0]
        if not others and isinstance(atom, Extremum) and coefficient * atom.sign * kind.sign > 0:
            return [arg * coefficient + dim.const for arg in atom.args]
    return (dim,)


def _const(dim: Dim) -> int:
    return dim if isinstance(dim, int) else dim.const


def _argument_order(dim: Dim) -> tuple[bool, int, int]:
    return (True, 0, 0) if isinstance(dim, int) else (False, dim.top.order, dim.fingerprint)
