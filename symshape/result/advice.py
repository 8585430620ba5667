"""Telling users what to pass, in the terms that they use: flags on the command line, and arguments in Python."""

from __future__ import annotations

from collections.abc import Mapping

from symshape.expr import Symbol
from symshape.result.outcome import Request

_WAYS = {
    "dims": ("--dim", "dims="),
    "shapes": ("--shape", "shapes="),
    "rules": ("--rules", "@symshape.rule"),
    "inputs": ("--inputs", "check(inputs)"),
}


def way_to_give(request: Request, what: str) -> str:
    flag, argument = _WAYS[what]
    return flag if request.command_line else argument


def way_to_bound(request: Request, leasts: Mapping[Symbol, int]) -> str:
    """What to pass to bound each symbol, from its least size."""
    if request.command_line:
        return " ".join(f"--dim {symbol}={least}..N" for symbol, least in leasts.items())
    return "dims={" + ", ".join(f'"{symbol}": ({least}, N)' for symbol, least in leasts.items()) + "}"
