"""What a node of a torch program runs, and the conversions between numpy and torch.

A file names its operators in text. Only those that compute on their arguments are looked up, so that running a file
cannot touch other files or the state of the process.
"""

from __future__ import annotations

import builtins
import math
import operator as python
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import ml_dtypes
import numpy as np
import torch

from symshape.engine.binding import Signature
from symshape.frontends.torch import rules
from symshape.frontends.torch.listing import Tag, map_leaves
from symshape.frontends.torch.rules.table import AUTOCAST, arguments_of
from symshape.frontends.torch.schemas import schema_for
from symshape.ir import OperandRef, Operator
from symshape.ir.values import leaves
from symshape.runtime.interface import Array, Kernel, Kernels

# An operator of one of these domains works on numbers. If it has a rule, it runs as the module's function of that name.
_MODULES = {"operator": python, "math": math, "torch": torch, "builtins": builtins}
_STAND_INS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("torch.sym_sqrt", "torch._sym_sqrt"), math.sqrt),
    "torch.sym_sum": sum,
    # Python would work out a number of any length. These overflow just when the true results do.
    "operator.pow": lambda a, b: a ** (min(b, 64 + b % 2) if isinstance(a + b, int) else b),
    "operator.lshift": lambda a, b: a << min(b, 64),
}
_PASS_ON = ("operator.getitem", "symshape.literal", "symshape.mutated", "symshape.reshaped")
_REACH_OUTSIDE = ("from_file",)
_BIT_PATTERNS = {1: "uint8", 2: "int16"}


def kernel_for(operator: Operator, *, users: Kernels, allows_custom: bool) -> Callable[[Sequence[Any]], Any] | None:
    """A function of the node's inputs."""
    if (kernel := users.get((operator.domain, operator.name))) is not None:
        return _from_numpy(kernel, operator)
    if (function := _function(operator, allows_custom)) is None:
        return None
    attributes = arguments_of(operator)

    def call(operands: Sequence[Any]) -> Any:
        arguments = {key: _filled(value, operands, _constant) for key, value in attributes.items()}
        if "embedding_bag" in operator.name:
            _check_bags(arguments["offsets"])
        if not isinstance(function, torch._ops.OpOverload):
            return function(*arguments.values())
        return function(**(arguments | {"pin_memory": False} if arguments.get("pin_memory") else arguments))

    chosen = operator.attributes.get(AUTOCAST)
    return call if chosen is None else _with_autocast(call, *chosen)


def _function(operator: Operator, allows_custom: bool) -> Callable[..., Any] | None:
    if repr(operator) in _PASS_ON:
        return lambda value, *_: value
    if operator.domain in _MODULES and rules.find(operator) is not None:
        return _on_numbers(_STAND_INS.get(repr(operator)) or getattr(_MODULES[operator.domain], operator.name))
    if repr(operator) == "transformers.grouped_mm_fallback":
        return _grouped_product
    name, _, overload = operator.name.partition(".")
    if operator.domain != "aten" and not allows_custom:
        return None
    try:
        found: Callable[..., Any] = getattr(getattr(getattr(torch.ops, operator.domain), name), overload or "default")
    except (AttributeError, RuntimeError, TypeError, ValueError):
        return None
    if not isinstance(found, torch._ops.OpOverload):
        return None
    # ATen's private operators check nothing, and its namespace also holds TorchScript's builtins, such as `save`.
    is_public = not name.startswith("_") and name not in _REACH_OUTSIDE
    is_safe = torch._C._dispatch_has_kernel(found.name()) and (is_public or rules.find(operator) is not None)
    return found if allows_custom or is_safe or name.startswith("sym_") else None


def _on_numbers(function: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*arguments: Any) -> Any:
        terms = arguments[0] if function is sum else arguments
        if not all(isinstance(term, int | float | None) for term in terms):  # `round` takes None for its digits.
            raise TypeError("it takes numbers")
        result = function(*arguments)
        if isinstance(result, int) and not -(2**63) <= result < 2**63:
            raise OverflowError("the result does not fit in int64")
        return result

    return apply


def _check_bags(offsets: Any) -> None:
    """torch's kernel trusts its offsets, and crashes on these."""
    if not offsets.numel() or (offsets.diff() < 0).any():
        raise ValueError("there must be at least one bag, and the offsets cannot fall")


def _grouped_product(rows: Any, weights: Any, ends: Any) -> Any:
    result, starts = rows.new_zeros(rows.shape[0], weights.shape[2]), [0, *ends.tolist()]
    for weight, start, end in zip(weights, starts, starts[1:]):
        result[start:end] = torch.mm(rows[start:end], weight)
    return result


def _with_autocast(call: Callable[..., Any], dtype: str, *chosen: str | None) -> Callable[..., Any]:
    """The region may have been for another device, whose choices of dtype differ from the CPU's."""

    def apply(operands: Sequence[Any]) -> Any:
        with torch.autocast("cpu", torch.float16 if dtype == "float16" else torch.bfloat16):
            results = flattened(call(operands))
        return [x.to(getattr(torch, name)) if name and torch.is_tensor(x) else x for x, name in zip(results, chosen)]

    return apply


def _filled(argument: Any, operands: Sequence[Any], constant: Callable[[Tag], Any]) -> Any:
    def fill(leaf: Any) -> Any:
        if isinstance(leaf, OperandRef):
            return operands[leaf.position]
        return constant(leaf) if isinstance(leaf, Tag) else leaf

    return map_leaves(argument, fill)


def _from_numpy(kernel: Kernel, operator: Operator) -> Callable[[Sequence[Any]], Any]:
    """A kernel takes the call's arguments as a rule does, but needs no `*` before its attributes."""
    schema, arguments = schema_for(operator), arguments_of(operator)
    if schema and isinstance(kernel, FunctionType):
        known = {**schema.defaults, **arguments}
        arguments = {key: known[key] for key in schema.inputs if key in known}
    signature = Signature.of(kernel, skip=0) if isinstance(kernel, FunctionType) else Signature()
    names = signature.positional
    literals = {key for key, value in arguments.items() if not any(isinstance(x, OperandRef) for x in leaves(value))}
    last = max((at + 1 for at, name in enumerate(names) if name in arguments.keys() - literals), default=0)
    count = next((at for at in range(last, len(names)) if names[at] in literals), len(names))
    if count < len(names):
        signature = signature._replace(
            positional=names[:count],
            least=min(signature.least, count),
            most=count,
            keywords=names[count:] + signature.keywords,
        )
    first, rest = signature.split(arguments)
    named = {key: value for key, value in rest.items() if signature.takes_any_keyword or key in signature.keywords}

    def call(operands: Sequence[Any]) -> Any:
        values = [to_numpy(x) if torch.is_tensor(x) else x for x in operands]
        arrays = [None if x is None else np.asarray(x) for x in _filled(tuple(first), values, str)]
        results = kernel(*arrays, **{key: _filled(value, values, str) for key, value in named.items()})
        return [to_torch(x) for x in flattened(results)]

    return call


def _constant(tag: Tag) -> Any:
    if tag.kind == "device":
        return torch.device("cpu")
    found = vars(torch).get(tag.name)
    if not isinstance(found, torch.dtype | torch.layout | torch.memory_format):
        raise NotImplementedError(f"its argument of kind {tag.kind} ({tag.name}) is not supported")
    return found


def flattened(result: Any) -> list[Any]:
    return [leaf for item in result for leaf in flattened(item)] if isinstance(result, list | tuple) else [result]


def to_numpy(value: Any) -> Array:
    if not torch.is_tensor(value):
        return np.asarray(value)
    value, name = value.detach().resolve_conj().resolve_neg(), str(value.dtype).removeprefix("torch.")
    if hasattr(ml_dtypes, name):
        value = value.view(getattr(torch, _BIT_PATTERNS[value.element_size()]))
    array: Array = value.numpy()
    return array.view(getattr(ml_dtypes, name, array.dtype))


def to_torch(value: Any) -> Any:
    """A copy, since the program may write to it."""
    array = np.array(value, order="C")
    if not hasattr(ml_dtypes, array.dtype.name):
        return torch.from_numpy(array).clone(memory_format=torch.contiguous_format)
    return to_torch(array.view(_BIT_PATTERNS[array.itemsize])).view(getattr(torch, array.dtype.name))
