"""The table that torch's rules register in.

A rule is `function(op, first, second, /, named=default)`. Parameters before the `/` take the call's first arguments,
whatever their names, and the rest take those of the same name in torch's schema. Any other argument is ignored.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from symshape.engine import Op, Rule
from symshape.errors import LoadError
from symshape.expr import all_of, ge
from symshape.frontends.torch.aliasing import RELABELLING, out_arguments, out_of_place
from symshape.frontends.torch.rules.arguments import WrongKind, converter
from symshape.ir import NotKnown, Tensor, Value
from symshape.shapes import casts, views

_Function = TypeVar("_Function", bound=Callable[..., Any])

# An attribute of each call in an autocast region: the region's dtype, then those that torch chose for the results.
AUTOCAST = "(autocast)"


class Entry(NamedTuple):
    rule: Rule
    function: Callable[..., Any]
    aliases: bool  # The results may lie in the memory of the first argument.


ENTRIES: dict[str, Entry] = {}


def rule(
    *names: str,
    domain: str = "aten",
    view: bool = False,
    aliases: bool = False,
    identifies: bool = False,
    random: bool = False,
) -> Callable[[_Function], _Function]:
    """A name without an overload stands for all of them, and for the in-place form."""

    def register(function: _Function) -> _Function:
        engine_rule = Rule(_adapted(function), 0, view, identifies, random)
        ENTRIES.update({f"{domain}.{name}": Entry(engine_rule, function, aliases or view) for name in names})
        return function

    return register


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
        given = {name: value for name, value in operator.attributes.items() if name != AUTOCAST}
        name, _, overload = operator.name.partition(".")
        outs = [given.pop(key) for key in out_arguments(overload, list(given))]
        # The engine passes the operands with their sources, and the converters read them from `op`.
        own, op.operands = op.operands, operands
        try:
            first, named = _arguments(op, given)
        finally:
            op.operands = own
        result = function(op, *first, **named)
        results = [Tensor(*each) for each in ([result] if isinstance(result, Tensor) else result)]
        if outs:
            targets = [converter("Tensor")(op, out) for out in outs]
            results = [Tensor(target.dtype, each.dims) for target, each in zip(targets, results)]
        elif operator.domain == "aten" and out_of_place(name) and name not in (*RELABELLING, "resize_"):
            results = [_in_place(op, first[0], results[0])]
        if isinstance(chosen := operator.attributes.get(AUTOCAST), tuple):
            results = [
                x if dtype in (None, x.dtype) else Tensor(dtype, x.dims) for x, dtype in zip(results, chosen[1:])
            ]
        return results

    def _arguments(op: Op, given: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        positional = dict(zip(names[:leading], given.values()))
        rest = {name: given[name] for name in list(given)[leading:] if name in names[leading:]}
        if missing := [name for name in needed if name not in positional and name not in rest]:
            raise LoadError(f"{op.node.operator} {op.node.name!r} lacks its argument {missing[0]!r}")
        converted = {}
        for name, value in (positional | rest).items():
            try:
                converted[name] = converters[name](op, value)
            except WrongKind:
                raise LoadError(f"{op.node.operator} {op.node.name!r} cannot take {value!r} as {name!r}") from None
        return [converted.pop(name) for name in positional], converted

    return apply


def _in_place(op: Op, target: Tensor, result: Tensor) -> Tensor:
    if result.dtype != target.dtype:
        result = casts.cast(op, result, target.dtype)
    if target.dims is None or result.dims is None:
        return Tensor(target.dtype, target.dims)
    op.require_shape(result.shape, target.shape, "an operator that works in place cannot change the shape")
    return views.view(result, target.shape)
