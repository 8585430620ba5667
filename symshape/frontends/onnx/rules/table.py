"""The table that ONNX rules register in, and the decoding of operands and attributes that they share."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from symshape.engine import Op, Rule, RuleTable
from symshape.engine.binding import Signature
from symshape.expr import Dim, maximum
from symshape.frontends.onnx.tensors import DTYPES
from symshape.ir import Shape, Tensor
from symshape.shapes import flat, spans

RULES = RuleTable()
rule = RULES.register


def dtype_of(op: Op, code: int) -> str:
    if code not in DTYPES:
        op.fail(f"{code} is not an element type")
    return DTYPES[code]


def vector(op: Op, x: Tensor, *, or_scalar: bool = False) -> Tensor:
    """An operand that lists numbers, which onnxruntime refuses at any other rank."""
    if x.dims is not None and x.rank not in (1, 0 if or_scalar else 1):
        op.fail(f"{x} must be a vector")
    return x


def sizes_from(op: Op, x: Tensor, label: str = "size") -> Shape:
    """The sizes that an operand lists. Inside a function a run-time element has no symbol, so it gets one here."""
    if (x.data is not None and None not in x.data) or x.dims is None or (counts := flat.small(x.dims)) is None:
        return op.require_sizes(op.ints(x))
    high = spans.span_of(x).high
    most = None if high is None else maximum(high, 0)
    sizes = [
        op.data_size(0, most, "a size that is known only at run time", label=f"{label}{at}") if size is None else size
        for at, size in enumerate(x.data or (None,) * prod(counts))
    ]
    return op.require_sizes(op.ints(Tensor(x.dtype, x.dims, tuple(sizes))))


def size_from(op: Op, x: Tensor, label: str = "size") -> Dim:
    """The size that an operand of one element gives."""
    sizes = sizes_from(op, x if x.data is not None else x._replace(dims=()), label)
    if len(sizes) != 1:
        op.fail(f"{x} must hold one element")
    return sizes[0]


def operand(operands: Sequence[Tensor | None], position: int) -> Tensor | None:
    """For an operator with many operands, few of which bear on its shapes."""
    return operands[position] if position < len(operands) else None


def needed(op: Op, operands: Sequence[Tensor | None], position: int) -> Tensor:
    if (found := operand(operands, position)) is None:
        op.fail(f"it needs input {position}")
    return found


def attributes_read(rule: Rule) -> tuple[str, ...] | None:
    """None if the rule takes any."""
    signature = Signature.of(rule.function)
    return None if signature.takes_any_keyword else signature.keywords
