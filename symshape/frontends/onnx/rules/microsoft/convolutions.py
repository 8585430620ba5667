"""Convolutions and pools that are fused, quantized or in another layout."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from symshape.engine import Ints, Op, forwards_to
from symshape.expr import ceildiv
from symshape.frontends.onnx.rules import table, windows
from symshape.frontends.onnx.rules.microsoft import rule
from symshape.frontends.onnx.rules.table import needed, sizes_from
from symshape.ir import Tensor

# Channels are stored in blocks, as wide as the processor's vectors.
blocked_rule = partial(table.rule, domain="com.microsoft.nchwc")
_WIDEST_BLOCK = 16

blocked_rule("AveragePool", "MaxPool")(windows.pool)
blocked_rule("GlobalAveragePool", "GlobalMaxPool")(windows.global_pool)


@rule("FusedConv")
@forwards_to(windows.conv)
def fused_conv(
    op: Op, x: Tensor, w: Tensor, bias: Tensor | None = None, added: Tensor | None = None, **window: Any
) -> Tensor:
    return windows.conv(op, x, w, **window)


@rule("NhwcConv")
@forwards_to(windows.conv)
def nhwc_conv(op: Op, x: Tensor, w: Tensor, bias: Tensor | None = None, **window: Any) -> Tensor:
    return _in_layout(op, True, x, lambda x: windows.conv(op, x, _channels_first(op, w), **window))


@rule("NhwcFusedConv")
@forwards_to(windows.conv)
def nhwc_fused_conv(op: Op, x: Tensor, w: Tensor, *others: Tensor | None, **window: Any) -> Tensor:
    return _in_layout(op, True, x, lambda x: windows.conv(op, x, w, **window))


@rule("QLinearConv")
@forwards_to(windows.conv)
def quantized_conv(op: Op, *operands: Tensor | None, channels_last: int = 0, **window: Any) -> Tensor:
    x, w, zero = (needed(op, operands, at) for at in (0, 3, 7))
    return Tensor(zero.dtype, _in_layout(op, channels_last, x, lambda x: windows.conv(op, x, w, **window)).dims)


@rule("ConvTransposeWithDynamicPads")
@forwards_to(windows.conv_transpose)
def conv_transpose(op: Op, x: Tensor, w: Tensor, pads: Tensor, bias: Tensor | None = None, /, **window: Any) -> Tensor:
    window["pads"] = sizes_from(op, pads)
    if window.get("auto_pad") == "VALID":  # The pads count even then.
        del window["auto_pad"]
    return windows.conv_transpose(op, x, w, **window)


@rule("NhwcMaxPool")
@forwards_to(windows.pool)
def nhwc_pool(op: Op, x: Tensor, **window: Any) -> Tensor:
    return pool(op, x, channels_last=1, **window)


@rule("QLinearAveragePool", "MaxpoolWithMask")
@forwards_to(windows.pool)
def pool(op: Op, x: Tensor, *others: Tensor | None, channels_last: int = 0, **window: Any) -> Tensor:
    return _in_layout(op, channels_last, x, lambda x: windows.pool(op, x, **window)[0])


@rule("QLinearGlobalAveragePool")
def global_pool(op: Op, x: Tensor, *others: Tensor | None, channels_last: int = 0) -> Tensor:
    return _in_layout(op, channels_last, x, lambda x: Tensor(x.dtype, (*x.shape[:2], *[1] * (x.rank - 2))))


@blocked_rule("Conv")
@forwards_to(windows.conv)
def blocked_conv(op: Op, x: Tensor, w: Tensor, *others: Tensor | None, group: int = 1, **window: Any) -> Tensor:
    # The input's channels are padded to whole blocks, so they need not match the filters'.
    batch, _, *spatial = op.require_rank(x, 4)
    padded = Tensor(x.dtype, (batch, op.require_rank(w, 4)[1] * group, *spatial))
    return windows.conv(op, padded, w, group=group, **window)


@blocked_rule("ReorderInput")
def into_blocks(op: Op, x: Tensor, *, channels_last: int = 0) -> Tensor:
    batch, channels, *spatial = op.require_rank(_channels_first(op, x) if channels_last else x, 2, -1)
    # Blocks hold 8 or 16 channels.
    least, most = (ceildiv(channels, block) * block for block in (_WIDEST_BLOCK // 2, _WIDEST_BLOCK))
    why = "the channels are padded to blocks whose size depends on the processor"
    return Tensor(
        x.dtype, (batch, most if op.scope.equal(least, most) else op.unknown_size(why, least, most), *spatial)
    )


@blocked_rule("ReorderOutput")
def out_of_blocks(op: Op, x: Tensor, *, channels: int = 0, channels_last: int = 0) -> Tensor:
    batch, _, *spatial = op.require_rank(x, 2, -1)
    return Tensor(
        x.dtype, op.require_sizes((batch, *spatial, channels) if channels_last else (batch, channels, *spatial))
    )


@blocked_rule("Upsample")
def blocked_upsample(op: Op, x: Tensor, *, scales: Ints) -> Tensor:
    return Tensor(x.dtype, op.require_sizes(dim * scale for dim, scale in zip(op.require_rank(x, len(scales)), scales)))


def _channels_first(op: Op, x: Tensor) -> Tensor:
    batch, *spatial, channels = op.require_rank(x, 2, -1)
    return Tensor(x.dtype, (batch, channels, *spatial))


def _in_layout(op: Op, channels_last: int, x: Tensor, apply: Callable[[Tensor], Tensor]) -> Tensor:
    """`apply` takes and gives a tensor with its channels first."""
    if not channels_last:
        return apply(x)
    batch, channels, *spatial = apply(_channels_first(op, x)).shape
    return Tensor(x.dtype, (batch, *spatial, channels))
