"""Fourier transforms."""

from __future__ import annotations

from symshape.expr import Dim, ge
from symshape.shapes.context import Context


def bins(length: Dim, onesided: bool) -> Dim:
    """The frequencies of a signal. Those of a real one mirror each other, so one side is enough."""
    return length // 2 + 1 if onesided else length


def signal_length(onesided_bins: Dim) -> Dim:
    """The length that an inverse transform takes a real signal to have had, unless it is told."""
    return 2 * (onesided_bins - 1)


def frames(op: Context, length: Dim, frame: Dim, step: Dim) -> Dim:
    op.require(ge(step, 1), "the step between frames must be positive")
    op.require(ge(length, frame), "a frame must fit in the signal")
    return (length - frame) // step + 1
