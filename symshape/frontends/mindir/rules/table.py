"""The table that MindIR rules register in, and how a node's arguments reach a rule.

A rule's positional parameters are the primitive's arguments, and their annotations say how each is decoded.
`Inert` marks one that has no effect on the result. Keyword-only parameters are the primitive's attributes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, TypeAlias

from symshape.engine import Op, RuleTable
from symshape.engine.binding import Binding, Signature, bind
from symshape.frontends.mindir.draft import Primitive
from symshape.ir import Node, NotKnown, Shape, Tensor, Value
from symshape.ir import Sequence as SequenceValue
from symshape.shapes import creation, sequences

RULES = RuleTable()
rule = RULES.register

Tensors: TypeAlias = "list[Tensor]"
DType: TypeAlias = str
Inert: TypeAlias = object

# As an argument, a dtype is its number in MindSpore's TypeId.
_TYPE_IDS = {
    30: "bool", 32: "int8", 33: "int16", 34: "int32", 35: "int64", 37: "uint8", 38: "uint16", 39: "uint32",
    40: "uint64", 42: "float16", 43: "float32", 44: "float64", 45: "bfloat16", 51: "complex64", 52: "complex128",
}  # fmt: skip


def name_of(op: Op) -> str:
    return op.node.operator.name


def packed(op: Op, items: Sequence[Tensor]) -> Value:
    """A tuple as one value: a vector if it holds integers, and otherwise a sequence."""
    if all(item.dims == () and item.dtype == "int64" for item in items):
        return creation.vector(tuple([item.data[0] if item.data else None for item in items]))
    return sequences.of_items(op, items)


def adapt(binding: Binding, node: Node) -> Binding:
    """A user's rule gets the operands and attributes as they are."""
    operator, signature = node.operator, binding.signature
    if binding.rule.from_user or not isinstance(operator, Primitive):
        return bind(binding.rule, node)
    rest = "" if signature.most is not None else signature.annotation("rest")
    kinds = [*map(signature.annotation, signature.positional), *[rest] * len(operator.lengths)]
    count = len(operator.lengths)
    fits = signature.least <= count and (signature.most is None or count <= signature.most)
    fits &= all(name in operator.attributes or name in signature.defaults for name in signature.keywords)

    def apply(op: Op, *operands: Value | None, **attributes: Any) -> Any:
        if not fits:
            raise NotKnown("its arguments or attributes are not those that the primitive has in MindSpore 2.10")
        flat = iter(operands)
        given = [next(flat) if length is None else list(islice(flat, length)) for length in operator.lengths]
        result = binding.function(op, *[_decoded(op, *pair) for pair in zip(kinds, given)], **attributes)
        if not isinstance(result, list):
            result = _tensors(op, result) if operator.spreads and op.outputs > 1 else [result]
        elif not operator.spreads:
            result = [packed(op, result)]
        if len(result) != op.outputs:
            raise NotKnown(f"it has {len(result)} results, where the file has {op.outputs}")
        return result

    # For explanations, each input is called after the argument that it is part of.
    names = [name for name, n in zip(signature.positional, operator.lengths) for _ in range(1 if n is None else n)]
    flat = Signature(tuple(names), keywords=signature.keywords, defaults=signature.defaults)
    return Binding(binding.rule, apply, flat, bind(binding.rule, node).attributes if fits else {})


def _decoded(op: Op, kind: str, argument: Any) -> Any:
    if kind == "Inert" or (argument is None and kind.endswith(" | None")):
        return None
    if argument is None or (isinstance(argument, list) and None in argument):
        raise NotKnown("an argument that it needs is None")
    return _DECODERS[kind.removesuffix(" | None")](op, argument)


def _tensor(op: Op, argument: Any) -> Tensor:
    value = packed(op, argument) if isinstance(argument, list) else argument
    if not isinstance(value, Tensor):
        raise NotKnown("it is given a tuple in place of a tensor")
    return value


def _tensors(op: Op, argument: Any) -> Tensors:
    if isinstance(argument, Tensor):
        if argument.rank != 1 or argument.data is None:
            raise NotKnown("the items of its tuple are not known")
        return [creation.scalar(element, argument.dtype) for element in argument.data]
    if isinstance(argument, SequenceValue) and argument.items is None:
        raise NotKnown("the length of its tuple is known only at run time")
    return [_tensor(op, item) for item in (argument if isinstance(argument, list) else argument.items)]


def _shape(op: Op, argument: Any) -> Shape:
    parts = argument if isinstance(argument, list) else [argument]
    return tuple([size for part in parts for size in op.ints(_tensor(op, part))])


def _ints(op: Op, argument: Any) -> tuple[int, ...]:
    sizes = tuple(map(op.simplify, _shape(op, argument)))
    numbers = tuple([size for size in sizes if isinstance(size, int)])
    if len(numbers) < len(sizes):
        raise NotKnown("one of its settings is known only at run time")
    return numbers


def _int(op: Op, argument: Any) -> int:
    numbers = _ints(op, argument)
    if len(numbers) != 1:
        raise NotKnown(f"it is given {len(numbers)} integers in place of one")
    return numbers[0]


def _dtype(op: Op, argument: Any) -> str:
    if (number := _int(op, argument)) not in _TYPE_IDS:
        raise NotKnown(f"the dtype with the number {number} is not known")
    return _TYPE_IDS[number]


_DECODERS: dict[str, Callable[[Op, Any], Any]] = {
    "Tensor": _tensor,
    "Tensors": _tensors,
    "Value": lambda op, argument: packed(op, argument) if isinstance(argument, list) else argument,
    "Dim": lambda op, argument: op.scalar(_tensor(op, argument)),
    "Shape": _shape,
    "Ints": _ints,
    "int": _int,
    "bool": lambda op, argument: bool(_int(op, argument)),
    "DType": _dtype,
}
