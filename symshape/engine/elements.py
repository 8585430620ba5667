"""Symbols for the elements of small integer tensors that data decides.

They are made as soon as such a value appears, one for each element, so all sizes taken from it agree. Only those that
some size or condition comes to use are reported.
"""

from __future__ import annotations

from collections.abc import Callable
from math import prod

from symshape.expr import Dim
from symshape.ir import Tensor, dtypes
from symshape.shapes import columns, flat

_LONGEST_VECTOR = 16


def lacks_elements(x: Tensor) -> bool:
    """Whether the tensor could give sizes, and some of its elements are not known."""
    if x.dtype not in dtypes.INTEGER_RANGES or x.dims is None or (x.data is not None and None not in x.data):
        return False
    sizes = flat.small(x.dims)
    if sizes is None:
        return False
    return prod(sizes) <= (_LONGEST_VECTOR if len(sizes) == 1 and x.dtype in ("int32", "int64") else 1)


def with_element_symbols(x: Tensor, make: Callable[[Dim | None, Dim | None, int | None], Dim]) -> Tensor:
    """`make(lower, upper, position)` gives each missing element; the position is None if there is only one."""
    data = list(x.data or (None,) * prod(flat.sizes_of(x)))
    for at, (low, high, *_) in enumerate(columns.spans_of_elements(x, len(data))):
        if low is not None and low == high:
            data[at] = low
        elif data[at] is None:
            data[at] = make(low, high, at if len(data) > 1 else None)
    return x._replace(data=tuple(data))
