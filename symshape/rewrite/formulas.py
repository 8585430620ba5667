"""The cheapest way to compute formulas in a graph, from the shapes and the sizes that it has by then."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from functools import reduce
from typing import Any, NamedTuple

from symshape.expr import Atom, Dim, Expr, Extremum, Symbol, all_of, ge, ne, product
from symshape.expr.presentation import Division, summands
from symshape.frontends.onnx.tensors import DTYPE_CODES
from symshape.ir import Shape
from symshape.rewrite.facts import Facts
from symshape.rewrite.terms import Term, Terms, cheapest, cost

# How many sources of one size are remembered. The first are kept, which are nearest to the inputs.
_MOST_SOURCES = 4
_LONGEST_SPLIT = 12
_INT64 = range(-(2**63), 2**63)


class _Axes(NamedTuple):
    """Some adjacent axes of a tensor."""

    tensor: Term
    dims: Shape
    start: int
    end: int


class _Held(NamedTuple):
    """A small integer tensor whose elements are known."""

    term: Term
    shape: tuple[int, ...]
    dtype: str


class Formulas:
    def __init__(self, terms: Terms, facts: Facts, outer: Formulas | None) -> None:
        self._terms = terms
        self._facts = facts
        self._opset = terms.editor.opset
        self._index: dict[Hashable, list[Any]] = {}
        self._outer = outer
        self._single: dict[tuple[Dim, int], Term | None] = {}
        self._tensors: dict[Hashable, Term | None] = {}
        self._sources = 0
        self._found_at: Hashable = None  # The state for which `_tensors` holds.

    def add_shape(self, tensor: Term, dims: Shape) -> None:
        """From now on, sizes may be read from this tensor's shape."""
        if self._find("whole", dims) or all(isinstance(dim, int) for dim in dims):
            return
        self._add("whole", dims, tensor)
        self._add("size", product(dims), tensor)
        for start, dim in enumerate(dims):
            self._add_form(dim)
            for end in range(start + 1, min(len(dims), start + _LONGEST_SPLIT) + 1):
                self._add("axes", dims[start:end], _Axes(tensor, dims, start, end), always=end - start == len(dims))

    def add_value(self, term: Term, elements: Shape, shape: tuple[int, ...], dtype: str) -> None:
        """From now on, this tensor may stand for its elements."""
        if all(held.term is not term for held in self._find("value", elements)):
            self._add("value", elements, _Held(term, shape, dtype), always=term.value is not None)
            if len(elements) == 1:
                self._add_form(elements[0])

    def tensor(self, elements: Shape, shape: tuple[int, ...], dtype: str) -> Term | None:
        """None if no way to compute it is known."""
        if self._found_at != (state := self._state()):
            self._found_at, self._tensors = state, {}
        if (key := (elements, shape, dtype)) not in self._tensors:
            self._tensors[key] = self._tensor(*key)
        return self._tensors[key]

    def _state(self) -> Hashable:
        """What is cheapest changes only as sources are added and terms are emitted."""
        return self._sources, self._terms.spent, self._outer and self._outer._state()

    def _tensor(self, elements: Shape, shape: tuple[int, ...], dtype: str) -> Term | None:
        if all(isinstance(element, int) for element in elements):
            return self._terms.constant(elements, shape, dtype)  # type: ignore[arg-type]
        self._single = {}
        ways = list(self._conversions(elements, shape, dtype))
        if self._opset >= 7 and min(map(cost, ways), default=2) > 1:
            rank = min(len(shape), 1)
            built = self._one(elements[0], rank) if len(elements) == 1 else self._vector(elements)
            if built is not None:
                ways.append(self._converted(_Held(built, (len(elements),) * rank, "int64"), shape, dtype))
        return cheapest(ways)

    def _conversions(self, elements: Shape, shape: tuple[int, ...], dtype: str) -> Iterator[Term]:
        for held in self._find("value", elements):
            if self._opset >= 7 or held[1:] == (shape, dtype):
                yield self._converted(held, shape, dtype)

    def _converted(self, held: _Held, shape: tuple[int, ...], dtype: str) -> Term:
        term = held.term if held.dtype == dtype else self._terms.op("Cast", held.term, to=DTYPE_CODES[dtype])
        return term if held.shape == shape else self._terms.op("Reshape", term, self._list(*shape))

    def _vector(self, elements: Shape) -> Term | None:
        # best[j] is the cheapest list of pieces that make up the first j elements.
        best: list[list[Term] | None] = [[]]
        for end in range(1, len(elements) + 1):
            starts = [start for start in range(max(end - _LONGEST_SPLIT, 0), end) if best[start] is not None]
            pieces = ((start, self._piece(elements[start:end])) for start in starts)
            ways = [[*(best[start] or ()), piece] for start, piece in pieces if piece is not None]
            best.append(min(ways, key=lambda way: (cost(self._joined(way)), len(way)), default=None))
        first = next(element for element in elements if not isinstance(element, int))
        shapes = [axes for axes in self._find("axes", (first,)) if set(elements) <= set(axes.dims)]
        gathered = [self._gathered(axes, self._list(*map(axes.dims.index, elements))) for axes in shapes]
        return cheapest([self._joined(best[-1]) if best[-1] else None, *gathered])

    def _joined(self, pieces: list[Term]) -> Term:
        return pieces[0] if len(pieces) == 1 else self._terms.op("Concat", *pieces, axis=0)

    def _piece(self, elements: Shape) -> Term | None:
        if all(isinstance(element, int) for element in elements):
            return self._list(*elements)  # type: ignore[arg-type]
        if len(elements) == 1:
            return self._one(elements[0], 1)
        held = self._conversions(elements, (len(elements),), "int64")
        return cheapest([*held, *[way for axes in self._find("axes", elements) for way in self._read(axes)]])

    def _read(self, axes: _Axes) -> Iterator[Term]:
        tensor, dims, start, end = axes
        if end - start == len(dims):
            yield self._terms.op("Shape", tensor)
            return
        yield self._gathered(axes, self._list(*range(start, end)))
        if self._opset >= 15:
            yield self._terms.op("Shape", tensor, start=start, end=end)

    def _gathered(self, axes: _Axes, indices: Term) -> Term:
        return self._terms.op("Gather", self._terms.op("Shape", axes.tensor), indices, axis=0)

    def _one(self, dim: Dim, rank: int) -> Term | None:
        """One int64, as a scalar or as a vector."""
        if isinstance(dim, int):
            return self._terms.constant([dim], (1,) * rank) if dim in _INT64 else None
        if (dim, rank) not in self._single:
            self._single[dim, rank] = None  # No way may lead through itself.
            self._single[dim, rank] = cheapest([*self._found(dim, rank), *self._computed(dim, rank)])
        return self._single[dim, rank]

    def _found(self, dim: Expr, rank: int) -> Iterator[Term]:
        yield from self._conversions((dim,), (1,) * rank, "int64")
        for axes in self._find("axes", (dim,)):
            yield from self._read(axes) if rank else [self._gathered(axes, self._terms.constant([axes.start], ()))]
        for tensor in self._find("size", dim):
            yield self._converted(_Held(self._terms.op("Size", tensor), (), "int64"), (1,) * rank, "int64")

    def _computed(self, dim: Expr, rank: int) -> Iterator[Term | None]:
        if isinstance(dim.atom, Symbol):
            yield None if dim.atom.definition is None else self._one(dim.atom.definition, rank)
            return
        # An element of int64 data may be so large that another order of operations overflows. A dim is not.
        origins = self._facts.result.origins
        if any(origins[symbol].element and not origins[symbol].counts for symbol in dim.symbols):
            return
        for near in self._find("form", dim.terms):
            if near is not dim:
                yield self._apply("Add", cheapest(self._found(near, rank)), self._one(dim - near, rank))
        for atom in dim.atoms():
            factor, rest = dim.split(atom)
            if rest == 0 and factor != 1:
                yield self._apply("Mul", self._one(factor, rank), self._one(atom.expr, rank))
        total: Term | None = None
        for at, (coefficient, factors) in enumerate(summands(dim)):
            scale = abs(coefficient) if at else coefficient
            parts = [self._factor(factor, rank) for factor in factors]
            parts += [self._one(scale, rank)] if scale != 1 or not parts else []
            summand = reduce(lambda a, b: self._apply("Mul", a, b), parts)
            total = self._apply("Add" if coefficient > 0 else "Sub", total, summand) if at else summand
        yield total

    def _factor(self, factor: Atom | Division, rank: int) -> Term | None:
        if isinstance(factor, Symbol):
            return self._one(factor.expr, rank)
        if isinstance(factor, Extremum):
            kind, parts = "Max" if factor.sign > 0 else "Min", [self._one(arg, rank) for arg in factor.args]
            built = self._apply(kind, *parts) if self._opset >= 13 else None
            return cheapest([*self._found(factor.expr, rank), built])
        if not isinstance(factor, Division):
            return cheapest(self._found(factor.expr, rank))
        operator, a, k = factor
        whole = a // k if operator == "//" else a % k
        found = cheapest(self._found(whole, rank)) if isinstance(whole, Expr) else None
        graph, numerator, divisor = self._terms.graph, self._one(a, rank), self._one(k, rank)
        if operator == "//" and self._facts.proves(graph, all_of(ge(a, 0), ge(k, 1))):
            return cheapest([found, self._apply("Div", numerator, divisor)])
        if self._opset < 10 or not self._facts.proves(graph, ne(k, 0)):
            return found
        # Div truncates, but Mod is Python's, so a - a % k divides exactly and gives the floor.
        built = self._apply("Mod", numerator, divisor)
        if operator == "//":
            built = self._apply("Div", self._apply("Sub", numerator, built), divisor)
        return cheapest([found, built])

    def _apply(self, op_type: str, *operands: Term | None) -> Term | None:
        known = [each for each in operands if each is not None]
        return self._terms.op(op_type, *known) if len(known) == len(operands) else None

    def _list(self, *elements: int) -> Term:
        return self._terms.constant(elements, (len(elements),))

    def _add_form(self, dim: Dim) -> None:
        """Sizes that differ by a constant share a form."""
        if isinstance(dim, Expr) and dim not in self._find("form", dim.terms):
            self._add("form", dim.terms, dim)

    def _add(self, kind: str, key: Hashable, source: object, *, always: bool = False) -> None:
        sources = self._index.setdefault((kind, key), [])
        if len(sources) < _MOST_SOURCES * (1 + always):
            sources.append(source)
            self._sources += 1

    def _find(self, kind: str, key: Hashable) -> list[Any]:
        own = self._index.get((kind, key), [])
        return [*self._outer._find(kind, key), *own] if self._outer else own
