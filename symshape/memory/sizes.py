"""How many bytes a value takes: as a formula, and at most."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import NamedTuple

from symshape.expr import Dim, Expr, Symbol, all_of, ceildiv, ge, maximum, minimum, product, select, total
from symshape.expr.conditions import divisors
from symshape.ir import Map, Optional, Tensor, Value, dtypes
from symshape.ir import Sequence as SequenceValue
from symshape.memory.symbols import in_pool
from symshape.result import Frame, possible_cases
from symshape.solver import Scope, upper_bound


class Size(NamedTuple):
    formula: Dim
    most: int | None  # Over all admitted sizes; None if there is no bound.
    scope: Scope  # Where the formula holds.


class Unsized(NamedTuple):
    """Why a value has no size. A string or a map lives outside the arena, so the rest can still be planned."""

    reason: str
    lives_outside: bool = False


_STRING = Unsized("strings have no fixed size; keep it outside the arena", lives_outside=True)
_MAP = Unsized("maps have no fixed size; keep it outside the arena", lives_outside=True)
_NO_DTYPE = Unsized("its dtype is not known")
_NO_RANK = Unsized("its shape is not known")
_NO_ITEM_BOUND = Unsized("nothing bounds the size of its items")


def worst_case(size: Size) -> int | None:
    return size.most


def bytes_of(scope: Scope, value: Value) -> Dim | Unsized:
    """A sequence's items lie back to back, each in whole bytes."""
    if isinstance(value, Optional):
        return 0 if value.present is False else bytes_of(scope, value.value)
    if isinstance(value, Map) or value.dtype == "map":
        return _MAP
    if value.dtype == "string":
        return _STRING
    if isinstance(value, SequenceValue):
        return _sequence_bytes(scope, value)
    if value.dims is None:
        return _largest_case(scope, value)
    return _packed(value.size, value.dtype)


def form_of(value: Value) -> object:
    """Values of one form take the same room, whatever their elements."""
    return value[:2] if isinstance(value, Tensor) and not value.cases else value


def most_bytes(scope: Scope, value: Value | None, size: Dim) -> int | None:
    """A bound on `size`, the value's bytes, over all admitted sizes."""
    if isinstance(size, int):
        return max(size, 0)  # A node that cannot run may have a negative dim, if it feeds no output.
    bounds = [scope.most(size)]
    # Without clauses, a multiple of one symbol can only be bounded by way of that symbol.
    if isinstance(value, Tensor) and value.dims is not None and (scope.clauses or (scope.relations and size.size > 1)):
        # Only a tensor with elements takes room, and many a requirement is of the form "it is empty, or else ...".
        factors = [dim for dim in value.dims if isinstance(dim, Expr) and isinstance(dim.atom, Symbol)]
        positive = all_of(*[ge(dim, 1) for dim in factors if _may_be_empty_by_clause(scope, dim)])
        filled = scope.supposing(positive, widely=True)
        if not filled.feasible:
            return 0
        # Multiplying out can hide what is known of a dim: `a*(a + b)` with `a + b <= 512`.
        dims = [filled.most(dim) for dim in value.dims]
        by_dims = None if None in dims else _packed(prod(max(dim or 0, 0) for dim in dims), value.dtype)
        bounds += [filled.most(size), by_dims if isinstance(by_dims, int) else None]
    return min([max(bound, 0) for bound in bounds if bound is not None], default=None)


def _may_be_empty_by_clause(scope: Scope, dim: Expr) -> bool:
    clauses = (clause for symbol in dim.symbols for clause in scope.clauses_on.get(symbol, ()))
    return scope.interval(dim)[0] < 1 and any(clause in scope.clauses for clause in clauses)


def _packed(elements: Dim, dtype: str | None) -> Dim | Unsized:
    if dtype not in dtypes.BITS:
        return _NO_DTYPE
    bits = dtypes.BITS[dtype]
    return elements * (bits // 8) if bits % 8 == 0 else ceildiv(elements * bits, 8)


def _largest_case(scope: Scope, x: Tensor) -> Dim | Unsized:
    largest: Dim | None = None
    for condition, case in reversed(possible_cases(scope, x)):
        size = bytes_of(scope, case)
        if isinstance(size, Unsized):
            return size
        # A case's formula may divide by what only its condition keeps from being 0.
        guarded = largest is not None and (divisors(size) or divisors(largest))
        largest = size if largest is None else select(condition, size, largest) if guarded else maximum(size, largest)
    return _NO_RANK if largest is None else largest


def _sequence_bytes(scope: Scope, sequence: SequenceValue) -> Dim | Unsized:
    if sequence.length == 0:
        return 0
    if sequence.items is not None:
        sizes = [bytes_of(scope, item) for item in sequence.items]
        unsized = next((size for size in sizes if isinstance(size, Unsized)), None)
        return unsized or total(size for size in sizes if not isinstance(size, Unsized))
    if sequence.axes is None:
        return _NO_RANK
    highs = [axis.high for axis in sequence.axes if axis.high is not None]
    if len(highs) < len(sequence.axes):
        return _NO_ITEM_BOUND
    if dtypes.BITS.get(sequence.dtype, 0) % 8 == 0:
        for at, axis in enumerate(sequence.axes):
            if axis.total is not None and not axis.uniform:
                return _packed(product([*highs[:at], axis.total, *highs[at + 1 :]]), sequence.dtype)
    item = _packed(product(highs), sequence.dtype)
    return item if isinstance(item, Unsized) else item * sequence.length


class Sizer:
    """Sizes the values of one graph. `frames` are its readings: the spec's, the runtime's, or both."""

    def __init__(self, scope: Scope, frames: Sequence[Frame]) -> None:
        self._scope = scope
        self._frames = frames
        self._has_spec = frames[0].scope is scope  # A body that only the runtime runs is sized in an outer scope.
        self._sizes: dict[object, Size | Unsized] = {}

    def __call__(self, name: str) -> Size | Unsized:
        values = [frame.values[name] for frame in self._frames]
        key = tuple(map(form_of, values))
        size = self._sizes.get(key)
        if size is None:
            size = self._sizes[key] = self._size(values)
        return size

    def _size(self, values: list[Value]) -> Size | Unsized:
        sizes = []
        for frame, value in zip(self._frames, values):
            formula = bytes_of(frame.scope, value)
            if isinstance(formula, Unsized):
                return formula
            most = most_bytes(frame.scope, value, formula)
            sizes.append(Size(0 if most == 0 else frame.scope.simplify(formula), most, frame.scope))
        if len(sizes) == 1 and self._has_spec:
            return sizes[0]
        return self._room_for_all(sizes)

    def _room_for_all(self, sizes: list[Size]) -> Size | Unsized:
        """The two readings agree on what an input's symbol means, but not always on one born from data."""
        most = greatest([size.most for size in sizes])
        outer = list(map(self._in_inputs, sizes))
        if len(sizes) == 2 and outer[0] == outer[1] and str(sizes[0].formula) == str(sizes[1].formula):
            return Size(sizes[0].formula, most, self._scope)
        if self._has_spec:
            outer[0] = sizes[0].formula
        formulas = [formula for formula in outer if formula is not None]
        if len(formulas) < len(outer):
            runtime = self._frames[0].result.program.front_end.own_reading
            return Unsized(f"{runtime} reads the model otherwise than the spec, and nothing bounds it then")
        return Size(self._scope.simplify(maximum(*formulas)), most, self._scope)

    def _in_inputs(self, size: Size) -> Dim | None:
        bound = upper_bound(size.scope, size.formula, lambda symbol: symbol.kind != "input")
        return None if bound is None else in_pool(self._scope.pool, bound)


def seen_from_outside(size: Size, outer: Scope, is_local: Callable[[Symbol], bool]) -> Size:
    """A body's size without its local symbols, and defined and within bounds even at sizes that skip the body."""
    formula = upper_bound(size.scope, size.formula, is_local)
    if formula is None or not outer.is_defined(formula):
        return size if size.most is None else Size(size.most, size.most, outer)
    if not outer.at_least(formula, 0):
        formula = maximum(formula, 0)
    if size.most is not None and ((most := outer.most(formula)) is None or most > size.most):
        formula = minimum(formula, size.most)
    return Size(formula, size.most, outer)


def greatest(bounds: Sequence[int | None]) -> int | None:
    """None stands for no bound."""
    return None if None in bounds else max(filter(None, bounds), default=0)
