"""Operators that work element by element. Most are rows of a table."""

from __future__ import annotations

from functools import partial, reduce

from symshape.engine import Op
from symshape.frontends.onnx.rules.table import dtype_of, rule
from symshape.ir import Tensor, Value
from symshape.shapes import casts, elementwise, powers, reals, reductions
from symshape.shapes.creation import scalar

elementwise_rule = partial(rule, elementwise=True)

_LARGEST_FLOAT32 = (2 - 2**-23) * 2.0**127
_UNARY = {
    "Abs": elementwise.ABS, "Neg": elementwise.NEG, "Sign": elementwise.SIGN, "Sqrt": elementwise.SQRT,
    "Floor": elementwise.FLOOR, "Ceil": elementwise.CEIL, "Round": elementwise.ROUND,
    "Reciprocal": powers.RECIPROCAL, "Log": powers.LOG, "BitwiseNot": powers.BITWISE["not"],
}  # fmt: skip
_BINARY = {
    "Add": elementwise.ADD, "Sub": elementwise.SUB, "Mul": elementwise.MUL, "Div": elementwise.DIV,
    "BitwiseAnd": powers.BITWISE["and"], "BitwiseOr": powers.BITWISE["or"], "BitwiseXor": powers.BITWISE["xor"],
}  # fmt: skip
_RELATIONS = {"Equal": "==", "Less": "<", "LessOrEqual": "<=", "Greater": ">", "GreaterOrEqual": ">="}
_KEEP_SHAPE_AND_DTYPE = (
    "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Celu", "Cos", "Cosh", "Elu", "Erf", "Exp",
    "Expm1", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "Log1p", "Mish", "Selu", "Shrink", "Sin", "Sinh",
    "Softplus", "Softsign", "Swish", "Tan", "Tanh", "ThresholdedRelu",
)  # fmt: skip


elementwise_rule("IsNaN", "IsInf", "RegexFullMatch")(elementwise.predicate)
elementwise_rule("Sigmoid")(elementwise.sigmoid)
elementwise_rule("Relu")(elementwise.relu)
elementwise_rule("Not", identifies=True)(elementwise.logical_not)
elementwise_rule("Where")(elementwise.where)
elementwise_rule("Pow", since=7)(powers.power)
rule("CastLike", identifies=True, elementwise_in_first=True)(casts.cast_like)


@elementwise_rule(*_KEEP_SHAPE_AND_DTYPE)
def same_type(op: Op, x: Tensor) -> Tensor:
    return Tensor(x.dtype, x.dims)


@elementwise_rule(*_UNARY)
def unary(op: Op, x: Tensor) -> Tensor:
    return elementwise.arithmetic(op, _UNARY[op.node.operator.name], x)


@elementwise_rule(*_BINARY, since=7)
def binary(op: Op, a: Tensor, b: Tensor) -> Tensor:
    return elementwise.arithmetic(op, _BINARY[op.node.operator.name], a, b)


@elementwise_rule(*_RELATIONS, since=7, identifies=True)
def comparison(op: Op, a: Tensor, b: Tensor) -> Tensor:
    return elementwise.compare(op, _RELATIONS[op.node.operator.name], a, b)


@elementwise_rule("And", "Or", "Xor", since=7, identifies=True)
def logic(op: Op, a: Tensor, b: Tensor) -> Tensor:
    return elementwise.logic(op, op.node.operator.name.lower(), a, b)


@elementwise_rule("Identity", view=True)
def identity(op: Op, x: Value) -> Value:
    return x


@elementwise_rule("Mod")
def mod(op: Op, a: Tensor, b: Tensor, *, fmod: int = 0) -> Tensor:
    return elementwise.arithmetic(op, elementwise.FMOD if fmod else elementwise.MOD, a, b)


@elementwise_rule("BitShift")
def bit_shift(op: Op, x: Tensor, places: Tensor, *, direction: str) -> Tensor:
    how = powers.shift(x.dtype or places.dtype, left=op.choice("direction", direction, "LEFT", "RIGHT") == "LEFT")
    return elementwise.arithmetic(op, how, x, places)


@elementwise_rule("Sum")
def add_all(op: Op, first: Tensor, *others: Tensor) -> Tensor:
    return reduce(partial(elementwise.arithmetic, op, elementwise.ADD), others, first)


@elementwise_rule("Min", "Max")
def extremum(op: Op, first: Tensor, *others: Tensor) -> Tensor:
    how = elementwise.MIN if op.node.operator.name == "Min" else elementwise.MAX
    return elementwise.arithmetic(op, how, first, *others)


@elementwise_rule("Mean")
def mean(op: Op, first: Tensor, *others: Tensor) -> Tensor:
    if len(others) == 1 and first.data:
        return reductions.divided(op, add_all(op, first, *others), 2)
    return elementwise.pointwise(op, first, *others)


@elementwise_rule("PRelu", since=7)
def prelu(op: Op, x: Tensor, slope: Tensor) -> Tensor:
    # The spec broadcasts the slope one way only; onnxruntime broadcasts both.
    return elementwise.pointwise(op, x, slope)


@elementwise_rule("Clip")
def clip_by_attributes(op: Op, x: Tensor, *, min: float = -_LARGEST_FLOAT32, max: float = _LARGEST_FLOAT32) -> Tensor:
    # A default bound changes only an infinity, and would be of no use as the end of a range.
    ends = [None if abs(end) == _LARGEST_FLOAT32 and x.data is None else end for end in (min, max)]
    low, high = (None if end is None else scalar(reals.rounded(end, x.dtype), x.dtype) for end in ends)
    return elementwise.clip(op, x, low, high)


@elementwise_rule("Clip", since=11)
def clip(op: Op, x: Tensor, low: Tensor | None = None, high: Tensor | None = None) -> Tensor:
    low, high = (end and Tensor(end.dtype, (), end.data and end.data[:1], end.span) for end in (low, high))
    return elementwise.clip(op, x, low, high)


@elementwise_rule("Cast", since=6, identifies=True, carries="first")
def cast(op: Op, x: Tensor, *, to: int) -> Tensor:
    return casts.cast(op, x, dtype_of(op, to))


@elementwise_rule("BitCast")
def bit_cast(op: Op, x: Tensor, *, to: int) -> Tensor:
    return Tensor(dtype_of(op, to), x.dims)
