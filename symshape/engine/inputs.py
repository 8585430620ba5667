"""From declared input types to values: a symbol for each dynamic dim, and for each element that could be a size."""

from __future__ import annotations

from collections.abc import Sequence

from symshape.engine.anchors import apply_anchored
from symshape.engine.elements import lacks_elements, with_element_symbols
from symshape.engine.frame import OpenFrame
from symshape.errors import SymshapeError
from symshape.expr import Dim, Formula, Pool, Symbol, parse
from symshape.expr.names import is_symbol_name, respell
from symshape.ir import Axis, Declared, Input, Map, Optional, Tensor, Value
from symshape.ir import Sequence as SequenceValue
from symshape.result import Note, SymbolOrigin
from symshape.result.advice import way_to_give


def declare_inputs(frame: OpenFrame, inputs: Sequence[Input]) -> None:
    """Inputs that share a dim name share the symbol. This may be called again, with more inputs."""
    run = frame.run
    before = len(run.pool.symbols)
    declarer = _Declarer(frame, inputs)
    for each in inputs:
        declarer.name_dims(each)
    for each in inputs:
        frame.values[each.name] = declarer.value(each.name, each.type)
    for each in inputs:
        if isinstance(value := frame.values[each.name], Tensor):
            frame.values[each.name] = element_symbols(frame, each.name, value, "input")
    run.apply_assumptions(frame, ["", *list(run.pool.symbols)[before:]])
    apply_anchored(frame, [each.name for each in inputs])


def element_symbols(frame: OpenFrame, name: str, x: Tensor, kind: str, reason: str = "") -> Tensor:
    """`x`, with symbols named after it for its elements."""

    def make(lower: Dim | None, upper: Dim | None, at: int | None) -> Dim:
        pool = frame.run.pool
        symbol = Symbol(pool, respell(name if at is None else f"{name}_{at}", pool.symbols), lower, upper, kind)
        what = f"{'the value' if at is None else f'element {at}'} of {'input ' * (kind == 'input')}{name!r}"
        position = (name, at or 0) if kind == "input" else None
        frame.run.origins[symbol] = SymbolOrigin(
            f"{what}: {reason}" if reason else what, None, True, position, dtype=x.dtype
        )
        return symbol.expr

    return with_element_symbols(x, make) if lacks_elements(x) else x


class _Declarer:
    def __init__(self, frame: OpenFrame, inputs: Sequence[Input]) -> None:
        self.frame = frame
        self.run = frame.run
        self.named: dict[object, Symbol] = {
            origin.declared or symbol.name: symbol
            for symbol, origin in self.run.origins.items()
            if origin.input and not origin.element
        }
        self.unnamed: dict[tuple[str, int], Symbol] = {}
        texts = [dim for each in inputs for dim in _dims(each.type) if isinstance(dim, str)]
        self.plain = {*map(str, self.named), *filter(is_symbol_name, set(texts))}
        self.taken = self.plain.union(self.run.pool.symbols)

    def name_dims(self, each: Input) -> None:
        for axis, dim in enumerate(_dims(each.type)):
            if dim is None:
                self.unnamed[each.name, axis] = self._symbol(f"{each.name}_{axis}", each.name, axis)
            elif isinstance(dim, str) and dim not in self.named and self._formula(dim) is None:
                self.named[dim] = self._symbol(dim, each.name, axis, declared=dim)

    def value(self, name: str, declared: Declared) -> Value:
        inner = declared.inner or Declared(None, None)
        if declared.kind == "optional":
            return Optional(self.value(name, inner))
        if declared.kind == "map":
            return Map(declared.dtype, inner.dtype)
        if declared.kind == "sequence":
            length = self._symbol(f"{name}_length", name, -1).expr
            # Items often differ on a named dim, so a name binds them only if a tensor has it too.
            dims = [
                self.named[d].expr if d in self.named else d if isinstance(d, int) else None for d in inner.dims or ()
            ]
            if inner.kind != "map" and (inner.dims is None or inner.dtype is None):
                missing = "shape" if inner.dims is None else "dtype"
                self.frame.notes.append(Note("no_input_type", f"input {name!r} declares no {missing} for its items"))
            axes = tuple(Axis(0, None) if dim is None else Axis(dim, dim) for dim in dims)
            return SequenceValue(
                "map" if inner.kind == "map" else inner.dtype, length, None if inner.dims is None else axes
            )
        if declared.dims is None:
            way = way_to_give(self.run.request, "shapes")
            self.frame.notes.append(Note("no_input_type", f"input {name!r} declares no shape; give one with {way}"))
            return Tensor(declared.dtype, None)
        if declared.dtype is None:
            self.frame.notes.append(Note("no_input_type", f"input {name!r} declares no dtype"))
        return Tensor(declared.dtype, tuple([self._dim(name, axis, dim) for axis, dim in enumerate(declared.dims)]))

    def _dim(self, name: str, axis: int, dim: int | str | None) -> Dim:
        if dim is None:
            return self.unnamed[name, axis].expr
        if isinstance(dim, int):
            return dim
        if dim in self.named or (formula := self._formula(dim)) is None:
            return self.named[dim].expr
        size = formula.dim(self.run.pool.symbols)
        if not isinstance(size, int):
            way = way_to_give(self.run.request, "shapes")
            message = f"axis {axis} of input {name!r} is taken to be {size}, as declared; {way} can say otherwise"
            self.frame.notes.append(Note("declared_formula", message))
        if not self.frame.scope.at_least(size, 0):
            self.frame.take_as_given("model", parse(f"({dim}) >= 0"))
        return size

    def _formula(self, text: str) -> Formula | None:
        """A dim name is a formula only if other dims define all its symbols: `batch-size` is just a name."""
        if text.isidentifier():
            return None
        try:
            formula = parse(text)
            if formula.is_condition or not formula.names <= self.plain:
                return None
            pool = Pool()
            formula.dim({name: Symbol(pool, name) for name in formula.names})
        except SymshapeError:
            return None
        return formula

    def _symbol(self, wish: str, name: str, axis: int, declared: str | None = None) -> Symbol:
        pool = self.run.pool
        spelled = respell(wish, pool.symbols if declared in self.plain else self.taken)
        self.taken.add(spelled)
        symbol = Symbol(pool, spelled)
        why = f"the length of input {name!r}" if axis < 0 else f"axis {axis} of input {name!r}"
        self.run.origins[symbol] = SymbolOrigin(
            why, None, False, (name, axis), None if declared == spelled else declared
        )
        return symbol


def _dims(declared: Declared) -> tuple[int | str | None, ...]:
    """Those of a tensor, even an optional one."""
    return _dims(declared.inner) if declared.kind == "optional" and declared.inner else declared.dims or ()
