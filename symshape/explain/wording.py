"""The phrases that every explanation shares."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from symshape.errors import counted, listed
from symshape.explain.document import Row
from symshape.expr import Condition, Dim, Expr, Select, Symbol, all_of, by_age, symbols_of
from symshape.expr.readable import readable
from symshape.ir import Tensor, Value
from symshape.ir.values import dims_in, map_dims
from symshape.result import Claim, Frame, Place, Result, SymbolOrigin, possible_cases
from symshape.result.reported import symbol_bounds
from symshape.solver import Scope, restate

Shapes: TypeAlias = "Mapping[str, tuple[int | range, ...] | None]"

_LONGEST_FORMULA = 120
_ENDLESS = 2**62
_UNITS = ("KiB", "MiB", "GiB", "TiB", "PiB")


class Audience(NamedTuple):
    """Who reads an explanation, and how much of it they asked for."""

    command_line: bool = False  # Advice names flags, and not the arguments of `infer`.
    everything: bool = False  # Nothing is folded or clipped.
    sizes: Mapping[str, int] | None = None  # Those that `shapes` are for.
    shapes: Shapes | None = None

    def folded(self, items: Sequence[Any], most: int, row: Callable[[Any], Row] = lambda row: row) -> list[Row]:
        """A row for each of the first items, and how to see the rest."""
        if self.everything or len(items) <= most + 1:
            return list(map(row, items))
        return [*map(row, items[:most]), self.omission(len(items) - most)]

    def omission(self, count: int) -> Row:
        return Row("", f"... and {count:,} more; {'--all shows' if self.command_line else 'to_dict() has'} them")

    def clipped(self, text: str, lines: int = 1) -> str:
        most = lines * _LONGEST_FORMULA
        return text if self.everything or len(text) <= most + 20 else f"{text[:most]} ..."


def node_text(place: Place) -> str:
    return f"{place.node.operator.name} {place.label!r}"


def source_remarks(place: Place | None) -> tuple[str, ...]:
    """The line of the user's program that the node came from, if that is known."""
    return (f"at {place.node.source}",) if place and place.node.source else ()


def joined_text(claims: list[Claim]) -> str:
    """The conditions as one. A model's own, such as torch's guards, read better restated."""
    conditions: list[Condition] = [claim.condition for claim in claims]
    if claims[0].kind == "model":
        conditions = [condition for condition, _ in restate(claims[0].condition.pool, [], conditions)] or conditions
    return readable(all_of(*conditions))


def origin_text(symbol: Symbol, origin: SymbolOrigin) -> str:
    """What the symbol stands for."""
    if symbol.definition is not None:
        return f"{origin.why}, {readable(symbol.definition)}"
    return origin.why + (f", declared as {origin.declared!r}" if origin.declared else "")


def holder_text(result: Result, symbol: Symbol) -> str:
    """`n is idx[1], from NonZero 'find'`; nothing for a symbol of an input."""
    place = result.origins[symbol].place
    if place is None:
        return ""
    while place.frame.in_function and place.frame.owner:
        place = place.frame.owner
    outputs = [(place.frame.path + name, place.frame.values.get(name)) for name in place.node.outputs]
    shapes = [(name, x.dims or ()) for name, x in outputs if isinstance(x, Tensor)]
    axes = (f"{name}[{dims.index(symbol.expr)}]" for name, dims in shapes if symbol.expr in dims)
    return f"{symbol} is {next(axes, result.origins[symbol].why)}, from {node_text(place)}"


def credit(result: Result, claim: Claim) -> str:
    """Where a condition came from, as a phrase that can follow it."""
    if claim.place is not None:
        verb = {"requirement": "needed by", "assumption": "assumed at"}.get(claim.kind, "from")
        return f"{verb} {node_text(claim.place)}"
    if claim.kind == "model":
        return "stated in the model" + f", as {claim.why}" * bool(claim.why)
    # The command line gives each assumption the text of its flag.
    return f"from {claim.why}" if result.request.command_line else "as you assumed"


def range_text(scope: Scope, symbol: Symbol) -> str:
    """`0 <= n <= B*S <= 4096`."""
    low, high = symbol_bounds(scope, symbol)
    least, most = scope.extent(symbol.expr)
    if least is not None and least == most:
        return f"{symbol.name} == {least}"
    if high is None:
        return f"{symbol.name} is any integer" if low is None else f"{symbol.name} >= {_operand_text(low)}"
    is_tighter = isinstance(high, Expr) and most is not None and scope.most(high) != most
    chain = " <= ".join(_operand_text(end) for end in (low, symbol.expr, high) if end is not None)
    if isinstance(high, int) or most is None:
        return chain
    return f"{chain} and {symbol.name} <= {most}" if is_tighter else f"{chain} <= {most}"


def type_text(scope: Scope, value: Value) -> str:
    """`int64[2, n]`, as simple as the scope can make it."""
    if isinstance(value, Tensor) and value.cases:
        texts = [(type_text(scope, case), readable(condition)) for condition, case in possible_cases(scope, value)]
        return texts[0][0] if len(texts) == 1 else "; ".join(f"{text} if {condition}" for text, condition in texts)
    if isinstance(value, Tensor) and value.dims is not None:
        return f"{value.dtype or '?'}[{', '.join(readable(scope.simplify(dim)) for dim in value.dims)}]"
    return str(map_dims(value, scope.simplify))


def elements_text(scope: Scope, value: Value) -> str:
    """`[B, S]` for a short list of integers, or `B` for a scalar; otherwise nothing."""
    if not (isinstance(value, Tensor) and value.data and len(value.data) <= 8 and value.rank <= 1):
        return ""
    texts = [readable(scope.simplify(e)) if isinstance(e, int | Expr) else "?" for e in value.data]
    if set(texts) == {"?"} or "float" in (value.dtype or "float"):
        return ""
    return f"[{', '.join(texts)}]" if value.rank else texts[0]


def operands_text(scope: Scope, place: Place) -> str:
    """`float32[B, 64] and int64[2] = [0, -1]`."""
    values = [place.frame.values[name] for name in place.node.inputs if name]
    return listed([" = ".join(filter(None, (type_text(scope, x), elements_text(scope, x)))) for x in values], 7)


def value_row(audience: Audience, name: str, frame: Frame, value: Value) -> Row:
    """`idx: int64[2, n]  where 0 <= n <= B*S <= 4096`."""
    scope = frame.scope
    is_input = frame.owner is None and frame.graph.producer(name) is None
    lead = f"{name}: {audience.clipped(str(value) if is_input else type_text(scope, value))}"
    remarks = []
    if audience.shapes and isinstance(value, Tensor) and (shape := audience.shapes.get(name)) is not None:
        concrete = f"{value.dtype or '?'}[{', '.join(map(_concrete_text, shape))}]"
        remarks += [] if lead.endswith(concrete) else [f"-> {concrete}"]
    if not is_input and (elements := _known_elements(frame, value)):
        remarks.append(f"holding {audience.clipped(elements)}")
    born = [symbol for symbol in by_age(symbols_of(*map(scope.simplify, dims_in(value)))) if symbol.kind != "input"]
    if born:
        ranges = [range_text(scope, symbol) for symbol in born]
        remarks.append(f"where {audience.clipped(', '.join(ranges))}")
    return Row(lead, "  ".join(remarks))


def _operand_text(dim: Dim) -> str:
    return f"({readable(dim)})" if isinstance(dim, Expr) and isinstance(dim.atom, Select) else readable(dim)


def _known_elements(frame: Frame, value: Value) -> str:
    """The elements as text; nothing if one is only the symbol that was made for it."""
    elements = value.data or () if isinstance(value, Tensor) else ()
    symbols = symbols_of(*[element for element in elements if isinstance(element, Expr)])
    return "" if any(frame.result.origins[s].element for s in symbols) else elements_text(frame.scope, value)


def ends_of(sizes: range) -> tuple[int, int | None]:
    """The least and the greatest size in a range from `concretize`."""
    return sizes.start, None if sizes.stop > _ENDLESS else sizes.stop - 1


def bytes_text(count: int) -> str:
    """`1.5 MiB (1,572,864 bytes)`."""
    power = min((count.bit_length() - 1) // 10, len(_UNITS))
    if power < 1 or count.bit_length() > 80:
        return counted(count, "byte")
    return f"{count / 1024**power:.1f} {_UNITS[power - 1]} ({count:,} bytes)"


def _concrete_text(size: int | range) -> str:
    return str(size) if isinstance(size, int) else "..".join("" if end is None else str(end) for end in ends_of(size))
