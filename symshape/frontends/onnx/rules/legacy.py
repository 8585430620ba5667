"""Operators of the default domain that ONNX has replaced or never had, and that onnxruntime still runs."""

from __future__ import annotations

from symshape.engine import Ints, Op
from symshape.frontends.onnx.rules import control, elementwise, layers, layout
from symshape.frontends.onnx.rules.table import needed, rule
from symshape.ir import Batch, Graph, NotKnown, Tensor, Value

rule("ImageScaler", elementwise_in_first=True)(elementwise.same_type)
rule("Affine", "ParametricSoftplus", "Scale", "ScaledTanh", elementwise=True)(elementwise.same_type)
rule("MemcpyFromHost", "MemcpyToHost", elementwise=True)(elementwise.identity)
rule("DynamicSlice")(layout.slice_)


@rule("SimplifiedLayerNormalization", batch=Batch(-1, attribute="axis"))
def simplified_layer_normalization(
    op: Op, x: Tensor, scale: Tensor, *, axis: int = -1, stash_type: int = 1
) -> list[Tensor]:
    return [Tensor(scale.dtype, x.shape), layers.moments(op, x, axis, stash_type)]


@rule("Crop")
def crop(op: Op, x: Tensor, *, border: Ints, scale: Ints = ()) -> Tensor:
    batch, channels, height, width = op.require_rank(x, 4)
    if len(border) != 4 or len(scale) not in (0, 2):
        op.fail("border needs 4 entries, and scale 2")
    left, top, right, bottom = border
    if scale:  # It takes the place of the far borders.
        op.require_sizes((height - top - scale[0], width - left - scale[1]), "the crop must fit in the image")
    sizes = scale or (height - top - bottom, width - left - right)
    return Tensor(x.dtype, (batch, channels, *op.require_sizes(sizes, "the border must fit in the image")))


@rule("Scan", since=8)
def batched_scan(op: Op, *operands: Tensor | None, body: Graph, num_scan_inputs: int) -> list[Value]:
    """Each operand has a batch axis in front of what a later Scan takes."""
    tensors = [needed(op, operands, at) for at in range(1, len(operands))]
    batch = op.require_rank(needed(op, operands, 1), 1, -1)[:1]
    for x in tensors:
        batch = op.require_shape(x.shape[:1], batch, "the batches must match")
    items = [Tensor(x.dtype, x.shape[1:]) for x in tensors]
    results = control.scan(op, *items, body=body, num_scan_inputs=num_scan_inputs)
    if not all(isinstance(result, Tensor) for result in results):
        raise NotKnown("its body gives something other than tensors")
    return [Tensor(x.dtype, batch + x.shape) for x in results if isinstance(x, Tensor)]
