"""The operators that may write their result over an operand."""

from __future__ import annotations

from collections.abc import Sequence

from symshape.ir import Node, Tensor, dtypes
from symshape.result import Frame

# Each computes an element from the operands' elements at the same position alone. In lower case and without
# underscores, the standard operators of every format that have one of these names mean the same.
_ELEMENTWISE = frozenset(
    """abs acos acosh add and asin asinh atan atanh ceil celu clamp clip cos cosh div divide elu erf exp floor gelu
    hardsigmoid hardswish hardtanh hsigmoid hswish leakyrelu log logicaland logicalnot logicalor logicalxor maximum
    minimum mish mul multiply neg negative not or pow power prelu reciprocal relu round rsqrt selu sigmoid sign
    silu sin sinh softplus softsign sqrt sub subtract swish tan tanh where xor""".split()  # noqa: SIM905
)
_STANDARD_DOMAINS = ("", "aten")


def overwritable_operands(frames: Sequence[Frame], node: Node) -> list[str]:
    """The operands that are laid out as the result is, in every reading of the graph."""
    operator, rule = node.operator, frames[0].rule(node)
    name = operator.name.partition(".")[0].replace("_", "").lower()
    if name not in _ELEMENTWISE or operator.domain not in _STANDARD_DOMAINS or rule is None or rule.random:
        return []
    if len(node.outputs) != 1:
        return []
    return [operand for operand in node.inputs if all(_alike(frame, operand, node.outputs[0]) for frame in frames)]


def _alike(frame: Frame, operand: str, result: str) -> bool:
    x, y = frame.values[operand], frame.values[result]
    if not (isinstance(x, Tensor) and isinstance(y, Tensor)) or x.dims is None or y.dims is None:
        return False
    same_width = x.dtype in dtypes.BITS and dtypes.BITS[x.dtype] == dtypes.BITS.get(y.dtype)
    return same_width and x.rank == y.rank and all(map(frame.scope.equal, x.dims, y.dims))
