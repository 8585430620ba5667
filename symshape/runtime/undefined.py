"""Integer results that no format defines. A run that computes one says nothing against an analysis.

Each function gives the reason, or None if the result is defined.
"""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np

from symshape.runtime.interface import Array


def in_cast(x: Array, dtype: np.dtype[Any]) -> str | None:
    """A float becomes an integer by dropping its fraction, and what is left has to fit."""
    if x.dtype.kind in "biu" or "float" not in x.dtype.name or "int" not in dtype.name or not x.size:
        return None
    limits = ml_dtypes.iinfo(dtype)  # type: ignore[no-untyped-call]
    with np.errstate(all="ignore"):
        wide = x.astype(np.float64)
    for end in (float(wide.min()), float(wide.max())):
        if not limits.min - 1 < end < limits.max + 1:
            return f"{dtype.name} cannot hold {end}"
    return None


def in_division(divisor: Array) -> str | None:
    return "integer division by zero" if divisor.dtype.kind in "iu" and not divisor.all() else None


def in_power(base: Array, exponent: Array) -> str | None:
    """Runtimes compute a power in floats and cast it back. Only the square or cube of several elements wraps."""
    if base.dtype.kind not in "iu" or (base.size > 1 and exponent.size == 1 and exponent.item() in (2, 3)):
        return None
    with np.errstate(all="ignore"):
        wide = np.asarray(np.power(base.astype(np.float64), exponent.astype(np.float64)))
    return in_cast(wide, base.dtype) or ("a float rounds so large a power" if (abs(wide) > 2**53).any() else None)
