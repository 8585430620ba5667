"""The operators that onnxruntime adds to ONNX. Its kernels are their only full definition, so rules follow those."""

from __future__ import annotations

from functools import partial

from symshape.frontends.onnx.rules import table

rule = partial(table.rule, domain="com.microsoft")
