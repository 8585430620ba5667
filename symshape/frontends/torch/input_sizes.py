"""Naming the dynamic sizes of the user's inputs, and restating torch's ranges and guards in those names."""

from __future__ import annotations

import re

from symshape.errors import LoadError, SymshapeError
from symshape.expr import Dim, Expr, Pool, Symbol, parse, substitute
from symshape.expr.names import is_symbol_name, respell
from symshape.frontends.torch.formulas import translate
from symshape.frontends.torch.listing import Listing, Recorded
from symshape.ir import Declared, Input

_NO_LIMIT = 2**63 - 2


class InputSizes:
    def __init__(self, listing: Listing) -> None:
        body = listing.body
        names = [name for name in body.inputs if name and name not in listing.stored]
        if missing := [name for name in names if name not in body.records]:
            raise LoadError(f"the program records no type for its input {missing[0]!r}")
        self._records = {name: body.records[name] for name in names}
        self._pool = Pool()  # Of torch's symbols.
        self._named: dict[Dim | str, str] = {}  # Each formula that is an input's dim, with our symbol for it.
        # The engine names an integer input's value for the input.
        self._numbers = {name: respell(name, ()) for name, record in self._records.items() if record.is_number}
        self._taken = set(self._numbers.values())
        self._conditions: list[str] = []
        self.symbols: dict[str, str] = {}  # Our text for each of torch's symbols that the inputs settle.
        self._name_dims(listing.dim_names)
        self.inputs = [Input(name, self._declared(record)) for name, record in self._records.items()]
        self._relate_formulas()
        self._bound(listing.ranges)
        sizes = self._sizes_by_path()
        guards = [translate(guard, sizes) for guard in listing.guards]
        self.assumptions = self._readable([*self._conditions, *filter(None, guards)])

    def _name_dims(self, dim_names: dict[str, str]) -> None:
        for name, record in self._records.items():
            for axis, text in enumerate(record.dims):
                if isinstance(text, str) and (key := self._key(text)) not in self._named:
                    wish = dim_names.get(str(key), "")
                    self._named[key] = respell(wish if is_symbol_name(wish) else f"{name}_{axis}", self._taken)
                    self._taken.add(self._named[key])
        for name, own in self._numbers.items():
            if isinstance(formula := self._records[name].formula, str):
                self._conditions.append(f"{own} == {self._named.setdefault(self._key(formula), own)}")
            elif formula is not None:
                self._conditions.append(f"{own} == {formula}")

    def _declared(self, record: Recorded) -> Declared:
        dims = [dim if isinstance(dim, int) else self._named[self._key(dim)] for dim in record.dims]
        return Declared(record.dtype, tuple(dims))

    def _relate_formulas(self) -> None:
        formulas = {key: own for key, own in self._named.items() if isinstance(key, Expr)}
        self.symbols.update({str(key): own for key, own in formulas.items() if isinstance(key.atom, Symbol)})
        for formula, own in formulas.items():
            unsettled = [symbol for symbol in formula.symbols if symbol.name not in self.symbols]
            if not unsettled:
                self._conditions.append(f"{own} == {translate(str(formula), self.symbols)}")
            elif len(formula.symbols) == 1:
                self._solve(formula, unsettled[0], own)

    def _solve(self, formula: Expr, root: Symbol, own: str) -> None:
        """A derived Dim such as `2*d + 1`, where `d` itself is no input's dim."""
        offset = substitute(formula, {root: 0})
        factor = substitute(formula, {root: 1}) - offset
        if formula == factor * root.expr + offset:
            self.symbols[root.name] = f"(({own} - {offset})//{factor})"
            self._conditions.append(f"({own} - {offset}) % {factor} == 0")

    def _bound(self, ranges: dict[str, tuple[int | None, int | None]]) -> None:
        for text, (low, high) in ranges.items():
            if (own := self._named.get(self._key(text))) is not None:
                if low is not None and (low > 0 or (own in self._numbers.values() and low > -_NO_LIMIT)):
                    self._conditions.append(f"{own} >= {low}")
                if high is not None and high < _NO_LIMIT:
                    self._conditions.append(f"{own} <= {high}")

    def _sizes_by_path(self) -> dict[tuple[str, int | None], str]:
        """Left out where two inputs may be meant: torch drops `**kwargs` from a name, and adds `_1` to a taken one."""
        sizes: dict[tuple[str, int | None], str] = {}
        for name, declared, _ in self.inputs:
            own = {None: self._numbers[name]} if name in self._numbers else dict(enumerate(declared.dims or ()))
            for path in (name, f"kwargs_{name}"):
                if self._records.keys() & {path, path.removeprefix("kwargs_"), f"{name}_1"} == {name}:
                    sizes |= {(path, axis): str(size) for axis, size in own.items()}
        return sizes

    def _key(self, text: str) -> Dim | str:
        """One key for all spellings of a formula; the text itself if it is none that we can read."""
        if (ours := translate(text, {word: word for word in re.findall(r"\w+", text) if is_symbol_name(word)})) is None:
            return text
        try:
            formula = parse(ours)
            for name in sorted(formula.names.difference(self._pool.symbols)):
                Symbol(self._pool, name)
            return formula.dim(self._pool.symbols)
        except SymshapeError:
            return text

    def _readable(self, conditions: list[str]) -> tuple[str, ...]:
        """Those that say something and that we can read. Shapes come from the graph, so they hold without the rest."""
        pool = Pool()
        integers = {own for name, own in self._numbers.items() if self._records[name].dtype == "int64"}
        symbols = {name: Symbol(pool, name, None) for name in sorted({*self._named.values(), *integers})}
        kept = {}
        for text in conditions:
            try:
                condition = parse(text).condition(symbols)
            except SymshapeError:
                continue
            if condition is not True:
                kept[condition] = str(condition) if condition is not False else text
        return tuple(kept.values())
