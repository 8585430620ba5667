"""What Convert does to the elements on the CPU plugin, which holds most types in 32 bits."""

from __future__ import annotations

from symshape.engine import Op
from symshape.expr import Expr, ge, le, maximum, minimum, within
from symshape.frontends.openvino.rules import numerics
from symshape.frontends.openvino.rules.numerics import INT32
from symshape.frontends.openvino.rules.table import NARROW, ancestors, is_drawn, is_folded
from symshape.frontends.openvino.rules.unwritten import may_be_any_byte
from symshape.ir import Element, NotKnown, Real, Span, Tensor, dtypes
from symshape.shapes import casts, estimates, flat, reals, spans
from symshape.shapes.overflow import has_elements


def convert(op: Op, x: Tensor, dtype: str | None) -> Tensor:
    """An integer that does not fit is wrapped, saturated or left as it is, depending on where it is used."""
    if dtype in dtypes.INTEGER_RANGES:
        if estimates.is_vague(x.data) and x.dims is not None and flat.small(x.dims) is not None and is_drawn(op):
            raise NotKnown("OpenVINO may take a size from one draw of random numbers, and the elements from another")
        x = numerics.as_loaded(op, x)
    if x.dtype != dtype and (x.span == Span(None, None) or numerics.may_exceed_dtype(op, x)):
        x = Tensor(x.dtype, x.dims)  # It may have overflowed, and then the plugin converts all 32 bits of it.
    if x.dtype == "bool" != dtype and may_be_any_byte(op):
        return Tensor(dtype, x.dims)
    if dtype == "bool" != x.dtype:
        return _to_boolean(op, x)
    if x.dtype == dtype or x.data is None:
        return _cast_as_run(op, x, dtype)
    if x.dtype == "bool" and _is_size_made_boolean(op):
        raise NotKnown("through a boolean and back, OpenVINO may give some readers the size itself, and others 1")
    if dtype in dtypes.INTEGER_RANGES:
        fitting = [numerics.estimate_if_it_fits(op, e) if isinstance(e, Real) else e for e in x.data or ()]
        x = casts.with_estimates_truncated(op, x._replace(data=tuple(fitting)))
    result = _cast_as_run(op, x._replace(data=None, span=spans.loosened(x)), dtype)
    data = tuple([_converted(op, element, x.dtype, dtype) for element in x.data or ()])
    return result._replace(data=data, span=result.span if None in data else None)


def _cast_as_run(op: Op, x: Tensor, dtype: str | None) -> Tensor:
    """A float that 32 bits cannot hold becomes -2**31, even as an i64."""
    result = numerics.as_run(op, casts.cast(op, x, dtype))
    return result if x.dtype in dtypes.INTEGER_RANGES or result.span is None else numerics.in_int32(op, result)


def _to_boolean(op: Op, x: Tensor) -> Tensor:
    node = op.frame.graph.producer(op.node.inputs[0])
    if node is not None and node.outputs[0] != op.node.inputs[0]:
        if getattr(op.frame.values[node.outputs[0]], "dims", None) != x.dims:
            raise NotKnown("to make a boolean, the CPU plugin may take a node's first output in place of a later one")
        return Tensor("bool", x.dims)
    # The plugin makes a NaN false, and also the least i32, which it reads as -0.0. A maximum over nothing gives that.
    if x.dtype in dtypes.INTEGER_RANGES:
        if (low := spans.span_of(x).low) is not None and op.proves(ge(low, INT32[0] + 1)):
            return casts.cast(op, x, "bool")
        data = [e for e in x.data or () if isinstance(e, Expr) and has_elements(op, e)]
        x = x if all(op.proves(ge(e, INT32[0] + 1)) for e in data) else x._replace(data=None)
    few = numerics.sparse_content(x)
    return casts.cast(op, numerics.without_rounded(x), "bool")._replace(
        content=few and few._replace(fill=int(few.fill != 0))
    )


def _converted(op: Op, element: Element, source: str | None, dtype: str | None) -> Element:
    if element is None:
        return None
    if dtype not in dtypes.INTEGER_RANGES:
        # The plugin may skip a conversion between floats, so one that rounds a constant is followed only if folded.
        run_as = "float32" if dtype == "float64" else dtype
        result = casts.cast_element(op, element, "float32" if source == "float64" else source, run_as)
        if not isinstance(element, int | float) or result == element:
            return result
        return casts.cast_element(op, element, source, dtype) if is_folded(op) else None
    if not isinstance(element, int | Expr):
        if isinstance(element, Real) and element.summed:
            element = numerics.round_either_way(op, element, "trunc")
        else:
            element = reals.to_integer(op, element)
        if element is None or (isinstance(element, int) and not INT32[0] <= element <= INT32[1]):
            return None
    low, high = dtypes.INTEGER_RANGES[dtype]
    kept = (
        element
        if dtype == "int64"
        else numerics.kept_if_it_fits(op, element, (low, high), f"the size is converted to {dtype}", dtype)
    )
    if kept is not None:
        if dtype not in NARROW or has_elements(op, kept) or op.scope.bare().proves(within(kept, low, high)):
            return kept
        return op.unknown_size("OpenVINO folds a size to its lower bound if the upper one wraps to that", low, high)
    why = f"OpenVINO may wrap, saturate or keep an integer that {dtype} cannot hold"
    if has_elements(op, element) and dtypes.BITS[dtype] in (8, 32):
        return None
    if dtype == "int32":
        return op.unknown_size(why, low, high)
    return op.unknown_size(why, op.simplify(minimum(element, low)), op.simplify(maximum(element, high)))


def _is_size_made_boolean(op: Op) -> bool:
    """Whether the operand was converted from sizes that may be other than 0 and 1, and has only been moved since."""
    values = op.frame.values
    behind = ancestors(op, lambda node: getattr(values[node.outputs[0]], "data", None) is not None)
    from_shape = any(node is not None and node.operator.name == "ShapeOf" for node in behind)
    found = [
        spans.span_of(x)
        for node in ancestors(op, lambda node: getattr(values[node.inputs[0]], "dtype", None) == "bool")
        if node is not None and node.operator.name in ("Convert", "ConvertLike")
        if isinstance(x := values[node.inputs[0]], Tensor) and x.data and x.dtype != "bool"
        if from_shape or not all(isinstance(e, Expr) and any(map(op.is_element, e.symbols)) for e in x.data)
    ]
    are_bits = all(spans.is_nonnegative(op, x) and x.high is not None and op.proves(le(x.high, 1)) for x in found)
    return not are_bits and not is_folded(op)
