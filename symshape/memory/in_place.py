"""The operators that may write their result over an operand."""

from __future__ import annotations

from collections.abc import Sequence

from symshape.ir import Node, Tensor, dtypes
from symshape.result import Frame


def overwritable_operands(frames: Sequence[Frame], node: Node) -> list[str]:
    """The operands that are laid out as the result is, in every reading of the graph."""
    rule = frames[0].rule(node)
    if rule is None or not (rule.elementwise or rule.elementwise_in_first) or len(node.outputs) != 1:
        return []
    return [operand for operand in node.inputs if all(_alike(frame, operand, node.outputs[0]) for frame in frames)]


def _alike(frame: Frame, operand: str, result: str) -> bool:
    x, y = frame.values[operand], frame.values[result]
    if not (isinstance(x, Tensor) and isinstance(y, Tensor)) or x.dims is None or y.dims is None:
        return False
    same_width = x.dtype in dtypes.BITS and dtypes.BITS[x.dtype] == dtypes.BITS.get(y.dtype)
    return same_width and x.rank == y.rank and all(map(frame.scope.equal, x.dims, y.dims))
