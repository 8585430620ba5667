"""The table that torch's rules register in.

A built-in rule is `function(op, first, second, /, named=default)`, since overloads order and name their arguments
differently. Parameters before the `/` take the call's first arguments, whatever their names, and the rest take those of
the same name in torch's schema. An argument that the call leaves out has the schema's default; a parameter's own
default is for the overloads that lack it. A test lists each argument that no rule reads.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from symshape.engine import Op, RuleTable
from symshape.engine.binding import Binding, Signature
from symshape.errors import LoadError
from symshape.expr import all_of, ge, ne
from symshape.frontends.torch.listing import Tag
from symshape.frontends.torch.records import relies_on_record
from symshape.frontends.torch.rules.arguments import decoded, plain
from symshape.frontends.torch.schemas import RESIZE, Schema, out_of_place, schema_for
from symshape.ir import Node, NotKnown, Operator, Tensor, Value, dtypes
from symshape.shapes import casts, views

# An attribute of each call in an autocast region: the region's dtype, then those that torch chose for the results.
AUTOCAST = "(autocast)"
# An attribute that says what is undefined in a call's results: "elements" if it may write over what it has yet to read,
# and "shapes" if two of its outs may be one tensor.
OVERLAPS = "(overlaps)"
_KEEP_OUT = ("binary_cross_entropy", "fft_ihfft2", "fft_ihfftn")


RULES = RuleTable()
# A name without an overload stands for all of them, and for the in-place and `out=` forms.
rule = partial(RULES.register, domain="aten")


def by_name(rows: dict[str, str]) -> dict[str, str]:
    """Turn round a table in which each entry lists the operators that have it."""
    return {name: entry for entry, names in rows.items() for name in names.split()}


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
    op.rely_on(all_of(*[ge(dim, 1) for x in operands for dim in x.shape]), quirk)


def adapt(binding: Binding, node: Node) -> Binding:
    """Decode a call's arguments for its rule, and give the results their in-place, `out=` or autocast form."""
    operator, schema = node.operator, schema_for(node.operator)
    decode = _as_documented if binding.rule.from_user else _by_schema
    # A user's rule is for one overload. A built-in one also serves those that write to an argument.
    writer = None if binding.rule.from_user else schema

    def apply(op: Op, *operands: Value) -> Sequence[Tensor]:
        given = arguments_of(operator)
        # The engine passes the operands with their sources, and the converters read them from `op`.
        own, op.operands = op.operands, operands
        try:
            given = _completed(op, schema, given) if schema else given
            outs = [decoded(op, key, given.pop(key), "Tensor") for key in (writer.outs if writer else ())]
            if outs and "dtype" in binding.signature.positional:
                given.setdefault("dtype", Tag("dtype", outs[0].dtype or "of its `out`"))
            first, named = decode(op, binding.signature, given)
        finally:
            op.operands = own
        result = binding.function(op, *first, **named)
        results = [Tensor(*each) for each in ([result] if isinstance(result, Tensor) else result)]
        if outs:
            return [_written_to(op, out, each, is_alone=len(outs) == 1) for out, each in zip(outs, results)]
        if writer and writer.returned and not writer.relabelled and operator.name not in RESIZE:
            result = _in_place(op, first[0], results[0])
            return [Tensor(result.dtype, result.dims) if OVERLAPS in operator.attributes else result]
        if isinstance(chosen := operator.attributes.get(AUTOCAST), tuple):
            return [_autocast(op, x, dtype) for x, dtype in zip(results, chosen[1:])]
        return results

    return Binding(binding.rule, apply, Signature(), {})


def _by_schema(op: Op, signature: Signature, given: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    names, leading = signature.positional, signature.leading
    positional = dict(zip(names[:leading], given.values()))
    found = positional | {name: given[name] for name in list(given)[leading:] if name in names[leading:]}
    if missing := [name for name in names[: signature.least] if name not in found]:
        raise _lacking(op, missing[0])
    made = {name: decoded(op, name, value, signature.annotation(name)) for name, value in found.items()}
    return [made.pop(name) for name in positional], made


def _as_documented(op: Op, signature: Signature, given: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    operands, rest = signature.split(given)
    signature.check_count(op.node, len(operands))
    named = signature.attributes(op.node, rest)
    return (
        [decoded(op, "operand", each, "Tensor | None") for each in operands],
        {name: plain(op, name, value, signature.annotation(name)) for name, value in named.items()},
    )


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


def _autocast(op: Op, x: Tensor, recorded: str | None) -> Tensor:
    if x.dtype in dtypes.INTEGER_RANGES:
        return x
    if not op.remembered(
        AUTOCAST, lambda: relies_on_record(op, "the dtypes that autocast chose are as torch recorded")
    ):
        op.note("not_inferred", "autocast chooses its dtype")
        return Tensor(None, x.dims)
    return x if recorded in (None, x.dtype) else Tensor(recorded, x.dims)


def _written_to(op: Op, out: Tensor, result: Tensor, *, is_alone: bool) -> Tensor:
    """Nearly every kernel resizes its `out`. A range does not if the count is right, and a few may never do so.

    Of several results, one of shape [0] may be one that the kernel skips, as `lstsq` does its residuals.
    """
    name = name_of(op)
    is_range = name in ("arange", "linspace", "logspace", "fft_fftfreq", "fft_rfftfreq")
    may_be_skipped = not is_alone and result.dims == (0,)
    may_stay = name in _KEEP_OUT or may_be_skipped or (is_range and (out.dims is None or out.rank != 1))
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
