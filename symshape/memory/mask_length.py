"""Noticing an input dim that is probably meant to be the sum of two others. It only ever leads to advice.

An attention mask is as long as the cache and the new tokens together. Exporters give its length a name of its own, and
the model then only needs it to be at least that sum, or does not tie it to the sum at all.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from symshape.errors import SymshapeError
from symshape.expr import Dim, Expr, Symbol, Within, total
from symshape.ir import Tensor
from symshape.result import Result


def likely_lengths(result: Result, symbols: Iterable[Symbol]) -> dict[Symbol, Dim]:
    """For those of the symbols that look like the length of a mask, the sum."""
    shapes = _shapes(result, [each.name for each in result.root.graph.inputs])
    uses, last = Counter(dim for dims in shapes for dim in dims), {dims[-1] for dims in shapes}
    # A batch size is a dim of several inputs, and a mask's length is the last dim of just one.
    candidates = [symbol for symbol in symbols if symbol.expr in last and uses[symbol.expr] == 1]
    if not candidates or len(shapes) < 3:
        return {}
    try:
        # With `new == 1` assumed, the sum would no longer show that it has two parts.
        plain = result.rerun(assumptions=()) if result.request.assumptions else result
    except SymshapeError:
        return {}
    outputs = dict.fromkeys(dim for dims in _shapes(plain, plain.root.graph.outputs) for dim in dims)
    caches = [dim for dim in map(plain.root.scope.simplify, outputs) if _is_sum_of_dims(plain, dim)]
    limits = [claim.condition for claim in plain.requires if isinstance(claim.condition, Within)]
    found: dict[Symbol, Dim] = {}
    for symbol in candidates:
        own = plain.pool.symbols[symbol.name]
        needed = [
            own.expr + sign * (limit.form - end)
            for limit in limits
            if own in limit.symbols
            for sign, end in ((-1, limit.low), (1, limit.high))
            if end is not None
        ]
        sums = [dim for dim in (*needed, *caches) if isinstance(dim, Expr) and _is_sum_of_dims(plain, dim)]
        if sums and not any(own in dim.symbols for dim in sums):
            found[symbol] = sums[0]
    return found


def _shapes(result: Result, names: list[str]) -> list[tuple[Dim, ...]]:
    return [x.dims for x in map(result.root.values.get, names) if isinstance(x, Tensor) and x.dims]


def _is_sum_of_dims(result: Result, dim: Dim) -> bool:
    """`past + new`; or `past + 1`, in a model that was exported for decoding alone."""
    if not isinstance(dim, Expr) or len(dim.symbols) + (dim.const > 0) != 2:
        return False
    are_dims = all(result.origins[symbol].input and not result.origins[symbol].element for symbol in dim.symbols)
    return are_dims and dim == total([symbol.expr for symbol in dim.symbols]) + max(dim.const, 0)
