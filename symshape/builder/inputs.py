"""Declaring an input, so that a dim which names a symbol means that symbol, here and in the finished model."""

from __future__ import annotations

from symshape.builder.draft import Draft, GraphValue
from symshape.errors import SymshapeError
from symshape.expr import parse
from symshape.ir import Declared, Input


def declare(draft: Draft, name: str, declared: Declared) -> GraphValue:
    if name == "":
        raise SymshapeError("an input needs a name")
    mentioned = {each for dim in declared.dims or () if isinstance(dim, str) for each in _names_in(dim)}
    for each in sorted(mentioned & draft.inference.scope.pool.symbols.keys()):
        _spell_out(draft, each, name)
    symbols = draft.inference.scope.pool.symbols
    count, born = len(symbols), [each for each, symbol in symbols.items() if symbol.kind != "input"]
    (value,) = draft.add(Input(name, declared), [name])
    if born and len(symbols) > count:
        # A model's inputs come first, and their symbols have the first choice of names.
        draft.infer_again()
        symbols = draft.inference.scope.pool.symbols
        for taken in (each for each in born if each in symbols and symbols[each].kind == "input"):
            raise SymshapeError(f"the input {name!r} would take the name of the symbol {taken}; call it something else")
    return value


def _spell_out(draft: Draft, symbol: str, newcomer: str) -> None:
    """A file ties dims together by their text, so earlier inputs must spell the symbol as the new one does."""
    held = draft.inference.scope.pool.symbols[symbol].expr
    holder = draft.inference.holders.get(held)
    inputs = {step.name: (at, step.type) for at, step in enumerate(draft.steps) if isinstance(step, Input)}
    if holder is None or holder.is_element or holder.value not in inputs:
        raise SymshapeError(
            f"a dim of the input {newcomer!r} names {symbol}, which is a size that data decides. Give the dim a name "
            f"of its own, such as 'm', and if it is equal say so: GraphBuilder(assume=['m == {symbol}'])"
        )
    if (inputs[holder.value][1].dims or ())[holder.at] == symbol:
        return
    for name, (at, old) in inputs.items():
        found = draft.inference.tensor(name).dims or ()
        dims = old.dims and tuple(symbol if dim is held else text for dim, text in zip(found, old.dims))
        draft.steps[at] = Input(name, old._replace(dims=dims))
    draft.infer_again()


def _names_in(dim: str) -> frozenset[str]:
    try:
        return parse(dim).names
    except SymshapeError:
        return frozenset()
