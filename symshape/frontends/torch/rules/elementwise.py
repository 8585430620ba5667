"""Operators that work element by element. Most are rows of a table."""

from __future__ import annotations

from functools import partial

from symshape.engine import Op
from symshape.expr import ge, gt
from symshape.frontends.torch.rules.arguments import DType, number
from symshape.frontends.torch.rules.promotion import (
    complex_of,
    converted,
    floating,
    for_arithmetic,
    is_integral,
    real,
    result_type,
    shared_type,
)
from symshape.frontends.torch.rules.table import name_of, rule
from symshape.ir import Span, Tensor
from symshape.shapes import casts, elementwise, movement, powers, spans
from symshape.shapes.broadcast import broadcast_to

elementwise_rule = partial(rule, elementwise=True)

_KEEP_DTYPE = (
    "celu", "elu", "frac", "gelu", "hardshrink", "hardsigmoid", "hardswish", "leaky_relu",
    "log_sigmoid", "mish", "nan_to_num", "round.decimals", "selu", "sgn", "silu", "softplus", "softshrink", "threshold",
    "special_round", "fake_quantize_per_tensor_affine.default",
)  # fmt: skip
_GIVE_FLOATS = (
    "acos", "acosh", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctanh", "asin", "asinh", "atan", "atanh",
    "cos", "cosh", "deg2rad", "digamma", "erf", "erfc", "erfinv", "exp", "exp2", "expm1", "i0", "lgamma", "log1p",
    "logit", "mvlgamma", "rad2deg", "sin", "sinc", "sinh", "tan", "tanh",
)  # fmt: skip
_SPECIAL = (
    "airy_ai", "bessel_j0", "bessel_j1", "bessel_y0", "bessel_y1", "digamma", "entr", "erf", "erfc", "erfcx", "erfinv",
    "exp2", "expit", "expm1", "gammaln", "i0", "i0e", "i1", "i1e", "log1p", "log_ndtr", "logit", "modified_bessel_i0",
    "modified_bessel_i1", "modified_bessel_k0", "modified_bessel_k1", "multigammaln", "ndtr", "ndtri", "psi",
    "scaled_modified_bessel_k0", "scaled_modified_bessel_k1", "sinc", "spherical_bessel_j0",
)  # fmt: skip
_SPECIAL_OF_TWO = (
    "gammainc", "gammaincc", "hermite_polynomial_h", "hermite_polynomial_he", "laguerre_polynomial_l",
    "legendre_polynomial_p", "polygamma", "xlog1py", "xlogy", "zeta",
    *[f"{shifted}chebyshev_polynomial_{kind}" for shifted in ("", "shifted_") for kind in "tuvw"],
)  # fmt: skip
_UNARY = {
    "abs": elementwise.ABS, "absolute": elementwise.ABS, "neg": elementwise.NEG, "negative": elementwise.NEG,
    "sign": elementwise.SIGN, "floor": elementwise.FLOOR, "ceil": elementwise.CEIL, "round": elementwise.ROUND,
    "trunc": elementwise.TRUNC, "fix": elementwise.TRUNC,
}  # fmt: skip
_BINARY = {
    "mul": elementwise.MUL, "multiply": elementwise.MUL, "remainder": elementwise.MOD, "fmod": elementwise.FMOD,
    "floor_divide": elementwise.FLOOR_DIV, "pow": powers.POW, "maximum": elementwise.MAX,
    "minimum": elementwise.MIN, "max": elementwise.MAX, "min": elementwise.MIN,
}  # fmt: skip
_OF_FLOATS = {
    "sqrt": elementwise.SQRT, "rsqrt": powers.RECIPROCAL_ROOT, "reciprocal": powers.RECIPROCAL, "log": powers.LOG,
    "log2": powers.LOG2, "log10": powers.LOG10,
}  # fmt: skip
_ON_BOOLEANS = {elementwise.ADD: "or", elementwise.MAX: "or", elementwise.MUL: "and", elementwise.MIN: "and"}
RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_SPELT_OUT = {"not_equal": "!=", "less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_ZERO, _SIX = number(0), number(6)
_LOGIC = ("and", "or", "xor")


def combine(op: Op, how: elementwise.Arithmetic, a: Tensor, b: Tensor, dtype: str | None) -> Tensor:
    a, b = for_arithmetic(op, a, dtype), for_arithmetic(op, b, dtype)
    if dtype == "bool" and how in _ON_BOOLEANS:
        return elementwise.logic(op, _ON_BOOLEANS[how], a, b)
    return elementwise.arithmetic(op, how, a, b)


def compare(op: Op, relation: str, a: Tensor, b: Tensor, dtype: str | None) -> Tensor:
    if dtype is None or "complex" in dtype:
        return elementwise.pointwise(op, a, b, dtype="bool")
    a, b = converted(op, a, dtype), converted(op, b, dtype)
    result = elementwise.compare(op, relation, a, b)
    # torch asserts that indices are in range by comparing them, which their spans may settle.
    if a.span and is_integral(dtype) and relation != "!=":
        for test, value in ((relation, 0), (_OPPOSITES.get(relation), 1)):
            if test is not None and _never(op, test, spans.span_of(a), spans.span_of(b)):
                return result._replace(span=Span(value, value))
    return result


def _never(op: Op, relation: str, a: Span, b: Span) -> bool:
    low, high = (a.low, b.high) if "<" in relation else (b.low, a.high)
    return low is not None and high is not None and op.proves(gt(low, high) if "=" in relation else ge(low, high))


def _broadcast(op: Op, dtype: str | None, *operands: Tensor) -> Tensor:
    return Tensor(dtype, elementwise.pointwise(op, *operands).dims)


elementwise_rule("isnan", "isinf", "isfinite", "isneginf", "isposinf", "isreal", "signbit")(elementwise.predicate)
elementwise_rule("relu")(elementwise.relu)
rule("isin")(elementwise.predicate)
rule("type_as", "to.other", aliases=True, identifies=True, carries="first", elementwise_in_first=True)(casts.cast_like)


@elementwise_rule(*_KEEP_DTYPE)
@elementwise_rule("conj", "_conj", "conj_physical", "_conj_physical", "_conj_copy", aliases=True)
def same_type(op: Op, x: Tensor, /) -> Tensor:
    return Tensor(x.dtype, x.dims)


@elementwise_rule(*_GIVE_FLOATS, *[f"special_{name}" for name in _SPECIAL])
def to_float(op: Op, x: Tensor, /) -> Tensor:
    return Tensor(floating(x.dtype), x.dims)


@elementwise_rule("sigmoid")
def sigmoid(op: Op, x: Tensor, /) -> Tensor:
    return elementwise.sigmoid(op, to_float(op, x))


@elementwise_rule(*_OF_FLOATS)
def of_floats(op: Op, x: Tensor, /) -> Tensor:
    return elementwise.arithmetic(op, _OF_FLOATS[name_of(op)], converted(op, x, floating(x.dtype)))


@elementwise_rule(*_UNARY)
def unary(op: Op, x: Tensor, /) -> Tensor:
    how = _UNARY[name_of(op)]
    if how is elementwise.ABS and real(x.dtype) != x.dtype:
        return Tensor(real(x.dtype), x.dims)
    return elementwise.arithmetic(op, how, x)


@elementwise_rule("square")
def square(op: Op, x: Tensor, /) -> Tensor:
    return combine(op, elementwise.MUL, x, x, result_type(x, number(2)))


@elementwise_rule("real", "imag", "angle", aliases=True)
def part_of_complex(op: Op, x: Tensor, /) -> Tensor:
    return Tensor(floating(real(x.dtype)) if name_of(op) == "angle" else real(x.dtype), x.dims)


@elementwise_rule("complex", "polar")
def to_complex(op: Op, a: Tensor, b: Tensor, /) -> Tensor:
    return _broadcast(op, complex_of(a.dtype), a, b)


@elementwise_rule("add", "sub", "subtract", "rsub", identifies=True)
def add(op: Op, a: Tensor, b: Tensor, /, alpha: Tensor | None = None) -> Tensor:
    dtype, name = result_type(a, b), name_of(op)
    if name == "rsub":
        a, b = b, a
    if alpha is not None and alpha.data != (1,):
        # With floats the product may be fused into the sum, and so not rounded.
        b = combine(op, elementwise.MUL, b, alpha, dtype) if is_integral(dtype) else Tensor(dtype, b.dims)
    return combine(op, elementwise.ADD if name == "add" else elementwise.SUB, a, b, dtype)


@elementwise_rule(*[name for name in _BINARY if name not in ("max", "min")], "max.other", "min.other", identifies=True)
def binary(op: Op, a: Tensor, b: Tensor, /) -> Tensor:
    return combine(op, _BINARY[name_of(op)], a, b, result_type(a, b))


@elementwise_rule("div", "divide", "true_divide")
def divide(op: Op, a: Tensor, b: Tensor, /, rounding_mode: str | None = None) -> Tensor:
    dtype = result_type(a, b)
    if rounding_mode is None:
        return combine(op, elementwise.DIV, a, b, floating(dtype))
    if not is_integral(dtype) and rounding_mode != "floor":
        return elementwise.arithmetic(op, elementwise.TRUNC, combine(op, elementwise.DIV, a, b, dtype))
    return combine(op, elementwise.FLOOR_DIV if rounding_mode == "floor" else elementwise.DIV, a, b, dtype)


@elementwise_rule("fmax", "fmin", "gcd", "heaviside", "hypot", "lcm", "logaddexp", "logaddexp2", "nextafter")
@elementwise_rule("lerp", "addcmul", "addcdiv")
def promoting(op: Op, a: Tensor, b: Tensor, c: Tensor | None = None, /) -> Tensor:
    return _broadcast(op, result_type(a, b, c), *filter(None, (a, b, c)))


@elementwise_rule("__lshift__", "bitwise_left_shift", "__rshift__", "bitwise_right_shift")
def shift(op: Op, x: Tensor, places: Tensor, /) -> Tensor:
    dtype = result_type(x, places)
    return combine(op, powers.shift(dtype, left=name_of(op) in ("__lshift__", "bitwise_left_shift")), x, places, dtype)


@elementwise_rule("atan2", "arctan2", "copysign", "igamma", "igammac", "polygamma", "xlogy")
@elementwise_rule(*[f"special_{name}" for name in _SPECIAL_OF_TWO])
def promoting_to_float(op: Op, a: Tensor, b: Tensor, /) -> Tensor:
    return _broadcast(op, floating(result_type(a, b)), a, b)


@elementwise_rule("float_power")
def float_power(op: Op, a: Tensor, b: Tensor, /) -> Tensor:
    is_real = all(real(x.dtype) == x.dtype for x in (a, b))
    return _broadcast(op, a.dtype and b.dtype and ("float64" if is_real else "complex128"), a, b)


@elementwise_rule("ldexp")
def times_power_of_two(op: Op, x: Tensor, exponent: Tensor, /) -> Tensor:
    is_scaled = is_integral(exponent.dtype) and not is_integral(x.dtype)
    return _broadcast(op, x.dtype if is_scaled else floating(shared_type(op, x, exponent)), x, exponent)


@rule("frexp", "log_sigmoid_forward")
def in_two_parts(op: Op, x: Tensor, /) -> list[Tensor]:
    return [Tensor(x.dtype, x.dims), Tensor("int32" if name_of(op) == "frexp" else x.dtype, x.dims)]


@elementwise_rule(*RELATIONS, *_SPELT_OUT, identifies=True)
def comparison(op: Op, a: Tensor, b: Tensor, /) -> Tensor:
    return compare(op, (RELATIONS | _SPELT_OUT)[name_of(op)], a, b, result_type(a, b))


@elementwise_rule("isclose")
def is_close(op: Op, a: Tensor, b: Tensor, /) -> Tensor:
    return _broadcast(op, "bool", a, b)


@elementwise_rule(*[f"logical_{word}" for word in _LOGIC], identifies=True)
def logic(op: Op, a: Tensor, b: Tensor, /) -> Tensor:
    if a.dtype != b.dtype and result_type(a, b) not in (None, "bool") and () in (a.dims, b.dims):
        return _broadcast(op, "bool", a, b)  # A scalar may become 0 in the other's dtype.
    word = name_of(op).removeprefix("logical_")
    return elementwise.logic(op, word, casts.cast(op, a, "bool"), casts.cast(op, b, "bool"))


@elementwise_rule(*[form.format(word) for form in ("bitwise_{}", "__{}__") for word in _LOGIC], identifies=True)
@rule("and_", "or_", "xor", domain="operator")
def bitwise(op: Op, a: Tensor, b: Tensor, /) -> Tensor:
    dtype, word = result_type(a, b), name_of(op).removeprefix("bitwise_").strip("_")
    return elementwise.logic(op, word, a, b) if dtype == "bool" else combine(op, powers.BITWISE[word], a, b, dtype)


@elementwise_rule("logical_not", "bitwise_not", identifies=True)
@rule("not_", domain="operator")
@rule("sym_not", domain="torch")
def invert(op: Op, x: Tensor, /) -> Tensor:
    if name_of(op) == "bitwise_not" and x.dtype != "bool":
        return elementwise.arithmetic(op, powers.BITWISE["not"], x)
    result = elementwise.logical_not(op, casts.cast(op, x, "bool"))
    is_always_true = x.dtype == "bool" and spans.span_of(x).low == 1
    return result._replace(span=Span(0, 0)) if is_always_true else result


@elementwise_rule("where")
def where(op: Op, condition: Tensor, a: Tensor, b: Tensor, /) -> Tensor:
    dtype = result_type(a, b)
    return elementwise.where(op, condition, converted(op, a, dtype), converted(op, b, dtype))


@elementwise_rule("masked_fill")
def masked_fill(op: Op, x: Tensor, mask: Tensor, value: Tensor, /) -> Tensor:
    return elementwise.where(op, mask, converted(op, value, x.dtype), x)


@elementwise_rule("clamp", "clip", "clamp_min", "clamp_max")
def clamp(op: Op, x: Tensor, /, min: Tensor | None = None, max: Tensor | None = None) -> Tensor:
    dtype = result_type(x, min, max)
    low, high = (end and converted(op, end, dtype) for end in (min, max))
    return elementwise.clip(op, converted(op, x, dtype), low, high)


@elementwise_rule("hardtanh", "relu6")
def hardtanh(op: Op, x: Tensor, /, min_val: Tensor = _ZERO, max_val: Tensor = _SIX) -> Tensor:
    return elementwise.clip(op, x, converted(op, min_val, x.dtype), converted(op, max_val, x.dtype))


@elementwise_rule("to", aliases=True, identifies=True, carries="first")
@elementwise_rule("_to_copy", identifies=True, carries="first")
def to(op: Op, x: Tensor, /, dtype: DType | None = None) -> Tensor:
    return casts.cast(op, x, dtype or x.dtype)


@elementwise_rule("copy", "fill", identifies=True)
def overwrite(op: Op, x: Tensor, source: Tensor, /) -> Tensor:
    if x.dims is None or source.dims is None:
        return Tensor(x.dtype, x.dims)
    return movement.stretch(op, converted(op, source, x.dtype), broadcast_to(op, source.shape, x.shape))
