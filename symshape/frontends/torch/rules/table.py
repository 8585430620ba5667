"""The table that torch's rules register in.

A rule is `function(op, first, second, /, named=default)`. Parameters before the `/` take the call's first arguments,
whatever their names, and the rest take those of the same name in torch's schema. An argument that the call
leaves out has the schema's default; a parameter's own default is for the overloads that lack it. A test lists each
argument that no rule reads.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from symshape.engine import Op, Rule
from symshape.errors import LoadError
from symshape.expr import all_of, ge, ne
from symshape.frontends.torch.aliasing import RESIZE, out_of_place
from symshape.frontends.torch.listing import Tag
from symshape.frontends.torch.records import relies_on_record
from symshape.frontends.torch.rules.arguments import WrongKind, converter
from symshape.frontends.torch.schemas import Schema, schema_of
from symshape.ir import NotKnown, Operator, Tensor, Value, dtypes
from symshape.shapes import casts, views

_Function = TypeVar("_Function", bound=Callable[..., Any])

# An attribute of each call in an autocast region: the region's dtype, then those that torch chose for the results.
AUTOCAST = "(autocast)"
# An attribute that says what is undefined in a call's results: "elements" if it may write over what it has yet to read,
# and "shapes" if two of its outs may be one tensor.
OVERLAPS = "(overlaps)"


class Entry(NamedTuple):
    rule: Rule
    function: Callable[..., Any]
    aliases: bool  # A result may be the first argument itself, or a view of it that the schema does not declare.


ENTRIES: dict[str, Entry] = {}


def rule(
    *names: str,
    domain: str = "aten",
    view: bool = False,
    aliases: bool = False,
    identifies: bool = False,
    random: bool = False,
) -> Callable[[_Function], _Function]:
    """A name without an overload stands for all of them, and for the in-place and `out=` forms."""

    def register(function: _Function) -> _Function:
        engine_rule = Rule(_adapted(function), 0, view, identifies, random)
        ENTRIES.update({f"{domain}.{name}": Entry(engine_rule, function, aliases) for name in names})
        return function

    return register


def schema_for(operator: Operator) -> Schema | None:
    return schema_of(operator.name) if operator.domain == "aten" else None


def arguments_of(operator: Operator) -> dict[str, Any]:
    """The attributes that are arguments of the call."""
    return {name: value for name, value in operator.attributes.items() if name not in (AUTOCAST, OVERLAPS)}


def name_of(op: Op) -> str:
    """The operator's name, without its overload and in its out-of-place form."""
    name = op.node.operator.name.partition(".")[0]
    return (op.node.operator.domain == "aten" and out_of_place(name)) or name


def axis_of(op: Op, dim: int, x: Tensor) -> int:
    """torch lets a scalar pass for a vector where an axis is named."""
    return op.axis(dim, max(x.rank, 1))


def assume_filled(op: Op, quirk: str, *operands: Tensor) -> None:
    """For a kernel that does something else with empty operands. Under `strict`, the result is unknown."""
    if not op.assume(all_of(*[ge(dim, 1) for x in operands for dim in x.shape]), quirk, learn=False):
        raise NotKnown(quirk)


def _adapted(function: Callable[..., Any]) -> Callable[..., Sequence[Tensor]]:
    code = function.__code__
    names, leading = code.co_varnames[1 : code.co_argcount], code.co_posonlyargcount - 1
    converters = {name: converter(function.__annotations__[name]) for name in names}
    needed = names[: len(names) - len(function.__defaults__ or ())]

    def apply(op: Op, *operands: Value) -> Sequence[Tensor]:
        operator = op.node.operator
        schema, given = schema_for(operator), arguments_of(operator)
        # The engine passes the operands with their sources, and the converters read them from `op`.
        own, op.operands = op.operands, operands
        try:
            given = _completed(op, schema, given) if schema else given
            outs = [_converted(op, converter("Tensor"), key, given.pop(key)) for key in (schema.outs if schema else ())]
            if outs:
                given.setdefault("dtype", Tag("dtype", outs[0].dtype or "of its `out`"))
            first, named = _arguments(op, given)
        finally:
            op.operands = own
        result = function(op, *first, **named)
        results = [Tensor(*each) for each in ([result] if isinstance(result, Tensor) else result)]
        if outs:
            return [_written_to(op, out, each) for out, each in zip(outs, results)]
        if schema and schema.returned and not schema.relabelled and operator.name not in RESIZE:
            result = _in_place(op, first[0], results[0])
            return [Tensor(result.dtype, result.dims) if OVERLAPS in operator.attributes else result]
        if isinstance(chosen := operator.attributes.get(AUTOCAST), tuple):
            return [_autocast(op, x, dtype) for x, dtype in zip(results, chosen[1:])]
        return results

    def _arguments(op: Op, given: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        positional = dict(zip(names[:leading], given.values()))
        rest = {name: given[name] for name in list(given)[leading:] if name in names[leading:]}
        if missing := [name for name in needed if name not in positional and name not in rest]:
            raise _lacking(op, missing[0])
        converted = {name: _converted(op, converters[name], name, value) for name, value in (positional | rest).items()}
        return [converted.pop(name) for name in positional], converted

    return apply


def _completed(op: Op, schema: Schema, given: dict[str, Any]) -> dict[str, Any]:
    """The arguments in the schema's order, with its defaults."""
    if strangers := [name for name in given if name not in schema.arguments]:
        raise NotKnown(f"its argument {strangers[0]!r} is not in the schema that we know")
    known = {**schema.defaults, **given}
    if missing := [name for name in schema.arguments if name not in known]:
        raise _lacking(op, missing[0])
    return {name: known[name] for name in schema.arguments}


def _lacking(op: Op, name: str) -> LoadError:
    return LoadError(f"{op.node.operator} {op.node.name!r} lacks its argument {name!r}")


def _converted(op: Op, convert: Callable[[Op, Any], Any], name: str, value: Any) -> Any:
    try:
        return convert(op, value)
    except WrongKind:
        raise LoadError(f"{op.node.operator} {op.node.name!r} cannot take {value!r} as {name!r}") from None


def _autocast(op: Op, x: Tensor, recorded: str | None) -> Tensor:
    if x.dtype in dtypes.INTEGER_RANGES:
        return x
    if not op.remembered(
        AUTOCAST, lambda: relies_on_record(op, "the dtypes that autocast chose are as torch recorded")
    ):
        op.note("not_inferred", "autocast chooses its dtype")
        return Tensor(None, x.dims)
    return x if recorded in (None, x.dtype) else Tensor(recorded, x.dims)


def _written_to(op: Op, out: Tensor, result: Tensor) -> Tensor:
    """Nearly every kernel resizes its `out`. A range does not if the count is right, and one loss never does."""
    name = name_of(op)
    is_range = name in ("arange", "linspace", "logspace")
    may_stay = name == "binary_cross_entropy" or (is_range and (out.dims is None or out.rank != 1))
    if is_range and None not in (out.dims, result.dims) and op.proves(ne(out.size, result.size)):
        may_stay = False
    if (may_stay and out.dims != result.dims) or op.node.operator.attributes.get(OVERLAPS) == "shapes":
        op.note("not_inferred", "torch may not leave its `out` in the result's shape")
        return Tensor(out.dtype, None)
    return Tensor(out.dtype, result.dims)


def _in_place(op: Op, target: Tensor, result: Tensor) -> Tensor:
    if result.dtype != target.dtype:
        result = casts.cast(op, result, target.dtype)
    if target.dims is None or result.dims is None:
        return Tensor(target.dtype, target.dims)
    op.require_shape(result.shape, target.shape, "an operator that works in place cannot change the shape")
    return views.view(result, target.shape)
