"""The table that ONNX rules register in, and the attribute decoding that they share."""

from __future__ import annotations

from symshape.engine import Op, RuleTable
from symshape.frontends.onnx.tensors import DTYPES

RULES = RuleTable()
rule = RULES.register


def dtype_of(op: Op, code: int) -> str:
    if code not in DTYPES:
        op.fail(f"{code} is not an element type")
    return DTYPES[code]
