"""When a node's results may serve another node with the same operator and equal operands.

Equal operands are equal descriptions, not equal tensors: two `float32[N]` inputs compare equal. So results may be
shared only if they follow from the descriptions alone. No rule has to say so. A rule can learn more, or make a symbol,
only through its `Op`, which then stops being `repeatable`; and the results themselves are inspected here.
"""

from __future__ import annotations

from collections.abc import Sequence

from symshape.engine.op import Op
from symshape.ir import Tensor, Value
from symshape.ir.values import find_all, tensors_in
from symshape.shapes.masks import Source, sources_in


def is_shareable(op: Op, results: Sequence[Value]) -> bool:
    if not op.repeatable:
        return False
    for result in results:
        for x in (result,) if type(result) is Tensor and not result.cases else tensors_in(result):
            if x.content is not None and _names_other_tensors(op, x):
                return False
            # 0.0 == -0.0, so operands that compare equal may give zeros of different signs.
            if x.data and 0 in x.data and any(type(element) is float for element in x.data):
                return False
    return True


def _names_other_tensors(op: Op, x: Tensor) -> bool:
    if not (sources := sources_in(x.content)):
        return False
    # Most operands are plain tensors, which can name one only in their content.
    for each in op.operands:
        sources -= (
            sources_in(each.content) if type(each) is Tensor and not each.cases else set(find_all(Source, [each]))
        )
    return bool(sources)
