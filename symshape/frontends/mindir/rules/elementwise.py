"""Operators that work element by element, and MindSpore's type promotion."""

from __future__ import annotations

from functools import partial, reduce

from symshape.engine import Op
from symshape.frontends.mindir.rules.table import DType, Inert, Tensors, name_of, rule
from symshape.ir import NotKnown, Tensor, dtypes
from symshape.shapes import casts, elementwise
from symshape.shapes.elementwise import Arithmetic

elementwise_rule = partial(rule, elementwise=True)

_KEEP_TYPE = (
    "ReLU6", "SiLU", "GeLU", "GeluExt", "FastGeLU", "Elu", "EluExt", "SeLU", "SeLUExt", "CeLU", "Mish", "MishExt",
    "HSwish", "HSigmoid", "HShrink", "SoftShrink", "Softsign", "Softplus", "SoftplusExt", "LeakyReLUExt", "Hardtanh",
    "Threshold", "Round", "Rint", "Inv", "Invert", "NanToNum", "Conj", "Logit", "Lgamma", "Digamma", "Frac",
)  # fmt: skip
# Of integers, some of these give float32 and others an error.
_OF_FLOATS = (
    "Exp", "Exp2", "Expm1", "Log", "Log1p", "Log2", "Log10", "Erf", "Erfc", "Erfinv", "Sinc", "Sin", "Cos", "Tan",
    "Asin", "ACos", "Atan", "Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh", "AcosExt", "AsinExt", "AtanExt",
    "AcoshExt", "AsinhExt", "Rsqrt", "Sqrt", "Sigmoid", "Reciprocal",
)  # fmt: skip
_UNARY = {
    "Neg": elementwise.NEG, "Sign": elementwise.SIGN, "Floor": elementwise.FLOOR, "Ceil": elementwise.CEIL,
    "Trunc": elementwise.TRUNC, "Abs": elementwise.ABS,
}  # fmt: skip
_BINARY = {
    "Add": elementwise.ADD, "Sub": elementwise.SUB, "Mul": elementwise.MUL, "Maximum": elementwise.MAX,
    "Minimum": elementwise.MIN, "FloorDiv": elementwise.FLOOR_DIV, "FloorMod": elementwise.MOD,
    "RemainderTensorTensor": elementwise.MOD, "Mod": elementwise.FMOD, "RealDiv": elementwise.DIV,
    "Muls": elementwise.MUL, "FloorDivScalar": elementwise.FLOOR_DIV, "RemainderTensorScalar": elementwise.MOD,
    **dict.fromkeys((
        "TruncateDiv", "TruncateMod", "FmodTensor", "DivNoNan", "MulNoNan", "SquaredDifference", "Xlogy", "Xdivy",
        "Hypot", "Atan2", "Atan2Ext", "LogAddExp", "LeftShift", "RightShift", "Pow", "PowTensorScalar", "FmodScalar",
    )),
}  # fmt: skip
_RELATIONS = {
    "Equal": "==", "NotEqual": "!=", "Less": "<", "LessEqual": "<=", "Greater": ">", "GreaterEqual": ">=",
    "EqScalar": "==", "LessScalar": "<", "GreaterEqualScalar": ">=",
}  # fmt: skip
_REAL_PARTS: dict[str | None, str] = {"complex64": "float32", "complex128": "float64"}


def _kind(dtype: str | None) -> int:
    """0 for bool, 1 for integers, 2 for floats and 3 for complex numbers."""
    if dtype is None or dtype == "string":
        raise NotKnown
    return 0 if dtype == "bool" else 1 if dtype in dtypes.INTEGER_RANGES else 3 if dtype in _REAL_PARTS else 2


def _wider(a: str | None, b: str | None) -> str | None:
    """The type that holds both, or None if that is not known."""
    if a == b or a is None or b is None:
        return b and a
    narrow, wide = sorted((a, b), key=lambda dtype: (_kind(dtype), dtypes.BITS.get(dtype, 0)))
    if _kind(narrow) < _kind(wide) < 3 or (_kind(narrow) == _kind(wide) and narrow[0] == wide[0]):
        return wide
    return wide if narrow in ("uint8", "bfloat16") and dtypes.BITS[narrow] < dtypes.BITS[wide] else None


def promoted(op: Op, *operands: Tensor) -> list[Tensor]:
    """The operands in one type. For most primitives the exporter has cast them already."""
    dtype = reduce(_wider, [x.dtype for x in operands]) if operands else None
    if dtype and (with_axes := [x.dtype for x in operands if x.dims]):
        # Primitives differ on whether a tensor of rank 0 widens another of its kind.
        own = reduce(_wider, with_axes)
        if own != dtype and (own is None or _kind(own) == _kind(dtype)):
            dtype = {"Mul": own, "Div": own, "RemainderTensorTensor": dtype, "ClampTensor": dtype}.get(name_of(op))
    if any(x.dims is None for x in operands) and len({x.dtype for x in operands}) > 1:
        dtype = None
    return [x if x.dtype == dtype else casts.cast(op, x, dtype) if dtype else Tensor(None, x.dims) for x in operands]


def short(number: Tensor) -> Tensor:
    """A file rounds a Python float to float32, and a run may not. So only one with a short fraction is followed."""
    value = number.data[0] if number.data else None
    is_rounded = isinstance(value, float) and not (abs(value) < 2**13 and (value * 2**10).is_integer())
    return Tensor(number.dtype, number.dims) if is_rounded else number


def with_number(op: Op, x: Tensor, number: Tensor) -> list[Tensor]:
    """A Python number takes the tensor's type, unless it is of a higher kind. One that does not fit is not followed."""
    dtype = x.dtype
    if dtype and _kind(number.dtype) > _kind(dtype):
        dtype = "int64" if _kind(number.dtype) == 1 else "float32"
    a, b = (each if each.dtype == dtype else casts.cast(op, each, dtype) for each in (x, short(number)))
    return [a, Tensor(dtype, b.dims) if dtype in dtypes.INTEGER_RANGES and b.data != number.data else b]


def _in_one_type(op: Op, a: Tensor, b: Tensor) -> list[Tensor]:
    """A primitive's name tells whether its second operand is a Python number."""
    is_number = name_of(op).endswith(("Scalar", "Muls", "Divs", "DivMods"))
    return with_number(op, a, b) if is_number else promoted(op, a, b)


def combined(op: Op, how: Arithmetic | None, a: Tensor, b: Tensor) -> Tensor:
    if how is None or a.dtype in ("bool", None):
        return Tensor(a.dtype, elementwise.pointwise(op, a, b).dims)
    return elementwise.arithmetic(op, how, a, b)


def as_float(op: Op, x: Tensor) -> Tensor:
    return casts.cast(op, x, "float32") if x.dtype in dtypes.INTEGER_RANGES else x


elementwise_rule("IsNan", "IsInf", "IsFinite", "IsNegInf")(elementwise.predicate)
elementwise_rule("ReLU")(elementwise.relu)
elementwise_rule("LogicalNot", "BoolNot", identifies=True)(elementwise.logical_not)


@elementwise_rule(*_KEEP_TYPE)
def same_type(op: Op, x: Tensor, *rest: Inert) -> Tensor:
    return Tensor(x.dtype, x.dims)


@elementwise_rule(*_OF_FLOATS)
def of_floats(op: Op, x: Tensor) -> Tensor:
    if x.dtype in dtypes.INTEGER_RANGES:
        is_known = name_of(op) in ("Sqrt", "Rsqrt", "Log", "Sin", "Tanh", "Sigmoid", "Reciprocal")
        return Tensor("float32" if is_known else None, x.dims)
    return elementwise.sigmoid(op, x) if name_of(op) == "Sigmoid" else Tensor(x.dtype, x.dims)


@elementwise_rule(*_UNARY)
def unary(op: Op, x: Tensor) -> Tensor:
    return Tensor(x.dtype, x.dims) if x.dtype == "bool" else elementwise.arithmetic(op, _UNARY[name_of(op)], x)


@elementwise_rule("Square")
def square(op: Op, x: Tensor) -> Tensor:
    return Tensor(None, x.dims) if x.dtype == "bool" else combined(op, elementwise.MUL, x, x)


@elementwise_rule("Real", "Imag", "Angle")
def real_part(op: Op, x: Tensor) -> Tensor:
    return Tensor(_REAL_PARTS.get(x.dtype, x.dtype), x.dims)


@elementwise_rule("Complex", "Polar")
def complex_(op: Op, a: Tensor, b: Tensor) -> Tensor:
    dtype = next((whole for whole, part in _REAL_PARTS.items() if part == a.dtype), None)
    return Tensor(dtype, elementwise.pointwise(op, a, b).dims)


@elementwise_rule("Cast", identifies=True, carries="first")
def cast(op: Op, x: Tensor, dtype: DType) -> Tensor:
    return casts.cast(op, x, dtype)


@elementwise_rule(*_BINARY)
def binary(op: Op, a: Tensor, b: Tensor) -> Tensor:
    return combined(op, _BINARY[name_of(op)], *_in_one_type(op, a, b))


@elementwise_rule("PowScalarTensor", "RemainderScalarTensor")
def number_first(op: Op, number: Tensor, x: Tensor) -> Tensor:
    return combined(op, None, *with_number(op, x, number))


@elementwise_rule("AddExt", "SubExt", "AddScalar", "SubScalar")
def scaled_sum(op: Op, a: Tensor, b: Tensor, alpha: Tensor) -> Tensor:
    how = elementwise.ADD if name_of(op).startswith("Add") else elementwise.SUB
    return combined(op, how if alpha.data == (1,) else None, *_in_one_type(op, a, b))


@elementwise_rule("Div", "Divs", "DivMod", "DivMods")
def divide(op: Op, a: Tensor, b: Tensor, rounding: int | None = None) -> Tensor:
    """`rounding` is 1 toward zero and 2 down. Without it the quotient is a float."""
    a, b = _in_one_type(op, a, b)
    if rounding is None:
        return combined(op, elementwise.DIV, as_float(op, a), as_float(op, b))
    how = {1: elementwise.DIV, 2: elementwise.FLOOR_DIV}.get(rounding)
    return combined(op, how if a.dtype in dtypes.INTEGER_RANGES else None, a, b)


@elementwise_rule("AddN")
def add_all(op: Op, terms: Tensors) -> Tensor:
    return reduce(partial(combined, op, elementwise.ADD), terms)


@elementwise_rule("Addcmul", "Addcdiv", "Lerp")
def of_several(op: Op, x: Tensor, *rest: Tensor) -> Tensor:
    return elementwise.pointwise(op, x, *rest)


@elementwise_rule(*_RELATIONS, identifies=True)
def comparison(op: Op, a: Tensor, b: Tensor) -> Tensor:
    return elementwise.compare(op, _RELATIONS[name_of(op)], *_in_one_type(op, a, b))


@elementwise_rule("IsClose")
def is_close(op: Op, a: Tensor, b: Tensor, *rest: Inert) -> Tensor:
    return elementwise.pointwise(op, a, b, dtype="bool")


@elementwise_rule("LogicalAnd", "LogicalOr", "LogicalXor", identifies=True)
def logic(op: Op, a: Tensor, b: Tensor) -> Tensor:
    a, b = (casts.cast(op, x, "bool") for x in (a, b))
    return elementwise.logic(op, name_of(op).removeprefix("Logical").lower(), a, b)


@elementwise_rule(*[f"Bitwise{how}{form}" for how in ("And", "Or", "Xor") for form in ("", "Tensor")], identifies=True)
def bitwise(op: Op, a: Tensor, b: Tensor) -> Tensor:
    if a.dtype == b.dtype == "bool":
        return elementwise.logic(op, name_of(op).removeprefix("Bitwise").removesuffix("Tensor").lower(), a, b)
    return combined(op, None, *promoted(op, a, b))


@elementwise_rule("Select", "SelectV2")
def select(op: Op, condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return elementwise.where(op, condition, *promoted(op, a, b))


@elementwise_rule("MaskedFill", "MaskedFillScalar")
def masked_fill(op: Op, x: Tensor, mask: Tensor, value: Inert) -> Tensor:
    return Tensor(x.dtype, elementwise.pointwise(op, x, mask).dims)


@elementwise_rule("ClampScalar", "ClampTensor")
def clamp(op: Op, x: Tensor, low: Tensor | None, high: Tensor | None) -> Tensor:
    for how, bound in ((elementwise.MAX, low), (elementwise.MIN, high)):
        x = x if bound is None else combined(op, how, *_in_one_type(op, x, bound))
    return x
