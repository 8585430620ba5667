"""Operators that work element by element. Most are rows of a table."""

from __future__ import annotations

import math
from functools import partial
from itertools import zip_longest

from symshape.engine import Op
from symshape.expr import Condition, Dim, all_of, any_of, ceildiv, eq, ge, le
from symshape.frontends.openvino.fusions import operands_from
from symshape.frontends.openvino.rules import conversions, numerics
from symshape.frontends.openvino.rules.reordering import check_added_axes, unless_moved
from symshape.frontends.openvino.rules.shared_sizes import equate_broadcast
from symshape.frontends.openvino.rules.stretching import assume_unstretched, with_parameters
from symshape.frontends.openvino.rules.table import NARROW, is_folded, may_lose_axes, rule
from symshape.frontends.openvino.tensors import dtype_named
from symshape.ir import Node, NotKnown, Real, Tensor, dtypes
from symshape.shapes import elementwise, flat, movement, powers, reals, spans
from symshape.shapes.creation import scalar
from symshape.shapes.overflow import has_elements

elementwise_rule = partial(rule, elementwise=True)

_UNARY = {
    "Negative": elementwise.NEG, "Sign": elementwise.SIGN, "Sqrt": elementwise.SQRT, "Floor": elementwise.FLOOR,
    "Ceiling": elementwise.CEIL,
}  # fmt: skip
_BINARY = {
    "Add": elementwise.ADD, "Subtract": elementwise.SUB, "Multiply": elementwise.MUL, "Power": powers.POW,
    "Minimum": elementwise.MIN, "Maximum": elementwise.MAX, "Mod": elementwise.FMOD, "FloorMod": elementwise.MOD,
}  # fmt: skip
_RELATIONS = {"Equal": "==", "NotEqual": "!=", "Less": "<", "LessEqual": "<=", "Greater": ">", "GreaterEqual": ">="}
_LOGIC = {
    "Xor": "xor",
    **{f"{kind}{name}": name.lower() for kind in ("Logical", "Bitwise") for name in ("And", "Or", "Xor")},
}
_KEEP_SHAPE_AND_DTYPE = (
    "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cos", "Cosh", "Elu", "Erf", "ErfInv", "Exp",
    "Gelu", "HSigmoid", "HSwish", "HardSigmoid", "Log", "Mish", "Selu", "Sin", "Sinh", "SoftPlus",
    "SoftSign", "Swish", "Tan", "Tanh",
)  # fmt: skip


elementwise_rule("IsFinite", "IsInf", "IsNaN")(elementwise.predicate)


@elementwise_rule("Sigmoid")
def sigmoid(op: Op, x: Tensor) -> Tensor:
    return unless_moved(op, elementwise.sigmoid(op, x), x)


@elementwise_rule(*_KEEP_SHAPE_AND_DTYPE)
def same_type(op: Op, x: Tensor, *parameters: Tensor) -> Tensor:
    return Tensor(x.dtype, x.dims)


@elementwise_rule("Identity", view=True)
def identity(op: Op, x: Tensor) -> Tensor:
    return x


@elementwise_rule(*_UNARY)
def unary(op: Op, x: Tensor) -> Tensor:
    name = op.node.operator.name
    if name == "Sqrt" and x.dtype in dtypes.INTEGER_RANGES and not spans.is_nonnegative(op, spans.span_of(x)):
        return Tensor(x.dtype, x.dims)  # The plugin makes a NaN the least integer.
    result = numerics.arithmetic(op, _UNARY[name], x)
    return numerics.in_float32(op, result) if name in ("Floor", "Ceiling") else result


@elementwise_rule("Abs")
def absolute(op: Op, x: Tensor) -> Tensor:
    """OpenVINO takes the absolute values of a Concat's parts, in place of those of its result."""
    node = op.frame.graph.producer(op.node.inputs[0])
    if node is not None and node.operator.name == "Concat" and x.dims is not None and flat.small(x.dims) is not None:
        parts = [_absolute(op, name) for name in node.inputs]
        return movement.concat(op, parts, node.operator.attributes.get("axis", 0))
    return _absolute(op, op.node.inputs[0])


@elementwise_rule("Round")
def round_(op: Op, x: Tensor, *, mode: str = "half_to_even") -> Tensor:
    if mode == "half_to_even":
        return numerics.in_float32(op, numerics.arithmetic(op, elementwise.ROUND, x))
    return numerics.in_float32(op, Tensor(x.dtype, x.dims, None, spans.loosened(x)))


@elementwise_rule(*_BINARY)
def binary(op: Op, a: Tensor, b: Tensor, *, auto_broadcast: str = "numpy") -> Tensor:
    how = _BINARY[op.node.operator.name]
    check_added_axes(op, a, b)
    if how is elementwise.SUB and "uint" in (a.dtype or "") and 1 in numerics.fused_operands(op, a, b):
        # A reduction's kernel makes `c - sum` into `sum - c`.
        return pointwise(op, a, b, auto_broadcast=auto_broadcast)
    if how is elementwise.SUB and a.dtype == "int8" and not op.proves(ge(spans.span_of(b).low or 0, -127)):
        return pointwise(op, a, b, auto_broadcast=auto_broadcast)  # It may add -b, and there -(-128) is 127.
    is_remainder = how in (elementwise.MOD, elementwise.FMOD)
    compute = numerics.extremum if how.picks else numerics.quotient if is_remainder else numerics.arithmetic
    result = compute(op, how, a, _aligned(op, a, b, auto_broadcast))
    if result.dims and how.picks and operands_from(op.node, "extremum") and may_lose_axes(op, result.rank):
        raise NotKnown("OpenVINO may make one Clamp of a Maximum and a Minimum, and drop the axes of their limits")
    return numerics.in_float32(op, result) if how is powers.POW else result


@elementwise_rule("Divide")
def divide(op: Op, a: Tensor, b: Tensor, *, auto_broadcast: str = "numpy", m_pythondiv: int = True) -> Tensor:
    check_added_axes(op, a, b)
    how, fused = elementwise.DIV, numerics.fused_operands(op, a, b)
    # The plugin may round a narrow quotient to nearest: 255/16 is 16. A reduction's kernel makes `c/sum` into `sum/c`.
    if a.dtype in NARROW or 1 in fused:
        return pointwise(op, a, b, auto_broadcast=auto_broadcast)
    if fused and a.dtype in dtypes.INTEGER_RANGES:
        how = how._replace(integers=_rounded_quotient, span=None)
    elif m_pythondiv and a.dtype in dtypes.INTEGER_RANGES:
        how = how._replace(integers=_python_quotient)
    return numerics.quotient(op, how, a, _aligned(op, a, b, auto_broadcast))


@elementwise_rule("SquaredDifference", "BitwiseLeftShift", "BitwiseRightShift")
def pointwise(op: Op, a: Tensor, b: Tensor, *, auto_broadcast: str = "numpy") -> Tensor:
    check_added_axes(op, a, b)
    return elementwise.pointwise(op, a, _aligned(op, a, b, auto_broadcast))


@elementwise_rule("FakeQuantize", "FakeConvert")
def quantize(op: Op, x: Tensor, *limits: Tensor) -> Tensor:
    return with_parameters(op, x, *[each.dims for each in limits])


@rule("PReLU", "PRelu", elementwise_in_first=True)
def prelu(op: Op, x: Tensor, slope: Tensor) -> Tensor:
    """A vector of slopes goes with the channels, or else, if they are static and do not match, with the last axis."""
    if x.dims is None or slope.dims is None or slope.rank != 1 or x.rank < 2:
        return with_parameters(op, x, slope.dims)
    channels, slopes = op.simplify(x.shape[1]), op.simplify(slope.size)
    per_channel = (slopes, *(1,) * (x.rank - 2))
    may_be_last = isinstance(channels, int) and channels != slopes
    return with_parameters(op, x, per_channel, *[slope.dims] * may_be_last)


@elementwise_rule(*_RELATIONS, identifies=True)
def comparison(op: Op, a: Tensor, b: Tensor, *, auto_broadcast: str = "numpy") -> Tensor:
    relation = _RELATIONS[op.node.operator.name]
    if numerics.may_exceed_dtype(op, a, b):
        return elementwise.pointwise(op, a, _aligned(op, a, b, auto_broadcast), dtype="bool")
    a, b = (numerics.without_rounded(numerics.as_loaded(op, x)) for x in (a, b))
    b = _aligned(op, a, b, auto_broadcast)
    if ">" not in relation or a.dtype in dtypes.INTEGER_RANGES:
        return elementwise.compare(op, relation, a, b)
    # The CPU plugin makes these true of a NaN, and the spec false.
    if b.data and (few := numerics.sparse_content(a)):
        return elementwise.compare(op, relation, a._replace(content=few), b)
    return elementwise.compare(op, relation, a, b)._replace(content=None)


@elementwise_rule(*_LOGIC, identifies=True)
def logic(op: Op, a: Tensor, b: Tensor, *, auto_broadcast: str = "numpy") -> Tensor:
    b = _aligned(op, a, b, auto_broadcast)
    if a.dtype != "bool":
        return elementwise.pointwise(op, a, b)
    return elementwise.logic(op, _LOGIC[op.node.operator.name], a, b)


@elementwise_rule("LogicalNot", "BitwiseNot", identifies=True)
def logical_not(op: Op, x: Tensor) -> Tensor:
    return elementwise.logical_not(op, x) if x.dtype == "bool" else Tensor(x.dtype, x.dims)


@elementwise_rule("ReLU", "Relu")
def relu(op: Op, x: Tensor) -> Tensor:
    follows_elements = x.dtype in dtypes.INTEGER_RANGES or spans.is_informative(x)
    return numerics.in_float32(op, clamp(op, x, max=math.inf)) if follows_elements else Tensor(x.dtype, x.dims)


@elementwise_rule("Clamp")
def clamp(op: Op, x: Tensor, *, min: float = 0, max: float = 0) -> Tensor:
    # Converters write a huge limit to mean none. For integers the limits are rounded inward.
    low, high = (
        None if not abs(end) < 2**62 else scalar(_as_element(end, inward(end), x.dtype), x.dtype)
        for end, inward in ((min, math.ceil), (max, math.floor))
    )
    if (low is None and not min < 0) or (high is None and not max > 0) or (low is None and high is None):
        return Tensor(x.dtype, x.dims)
    if x.dtype in dtypes.INTEGER_RANGES:
        least, most = numerics.held_range(x.dtype)
        if min > most or max < least:
            return Tensor(x.dtype, x.dims)  # The plugin can hold no number between the limits.
    for how, limit in ((elementwise.MAX, low), (elementwise.MIN, high)):
        x = x if limit is None else numerics.extremum(op, how, x, limit)
    return x


@elementwise_rule("Select", lax_runtime="openvino")
def select(op: Op, condition: Tensor, a: Tensor, b: Tensor, *, auto_broadcast: str = "numpy") -> Tensor:
    if auto_broadcast == "pdpd":
        return Tensor(a.dtype, a.dims)
    for first, second in ((a, b), (condition, a), (condition, b)):
        equate_broadcast(op, first.dims, second.dims)
    result = elementwise.where(op, condition, a, b)
    assume_unstretched(op, condition.dims, a.dims, b.dims)
    # The kernel that computes the condition may take this node in, and works in f32.
    return result if result.data else numerics.in_float32(op, result)


@elementwise_rule("Convert", identifies=True, carries="first")
def convert(op: Op, x: Tensor, *, destination_type: str) -> Tensor:
    dtype = dtype_named(destination_type)
    return Tensor(None, x.dims) if dtype is None else conversions.convert(op, x, dtype)


@rule("ConvertLike", identifies=True, elementwise_in_first=True)
def convert_like(op: Op, x: Tensor, like: Tensor) -> Tensor:
    return Tensor(None, x.dims) if like.dtype is None else conversions.convert(op, x, like.dtype)


def _aligned(op: Op, a: Tensor, b: Tensor, auto_broadcast: str) -> Tensor:
    """`b`, ready for numpy broadcasting. The mode "pdpd" stretches it to the shape of `a`; "none" runs as "numpy"."""
    if auto_broadcast == "pdpd":
        return Tensor(b.dtype, a.dims)
    equate_broadcast(op, a.dims, b.dims)
    for at in operands_from(op.node, "broadcast") if a.dims is not None and b.dims is not None else ():
        _assume_no_empty_axis_grows(op, op.frame.graph.producers[op.node.inputs[at]], (b, a)[at])
    return b


def _assume_no_empty_axis_grows(op: Op, broadcast: Node, other: Tensor) -> None:
    """OpenVINO may combine the Broadcast's data with the other operand first, and then broadcast to the maximum of
    that shape and the target. That differs where only one of the two is 0."""
    data, target = (op.frame.values[name] for name in broadcast.inputs[:2])
    shapes = (reversed(dims) for dims in (data.shape, other.shape, op.ints(target)))
    for own, beside, wanted in zip_longest(*shapes, fillvalue=1):
        if {op.simplify(own), op.simplify(beside), 1} == {op.simplify(wanted), 1}:
            continue
        is_empty = any_of(eq(own, 0), eq(beside, 0))
        agree = any_of(all_of(is_empty, eq(wanted, 0)), all_of(ge(own, 1), ge(beside, 1), ge(wanted, 1)))
        op.rely_on(op.scope.simplify_condition(agree), "OpenVINO may make an empty axis 1 in arithmetic on a Broadcast")


def _absolute(op: Op, name: str) -> Tensor:
    """OpenVINO may take what is computed from sizes to be positive, and leave it as it is."""
    x = op.frame.values[name]
    result = numerics.arithmetic(op, elementwise.ABS, x)
    numbers = [each.numerator if isinstance(each, Real) else each for each in x.data or () if each is not None]
    is_data = not any(isinstance(each, float) or not has_elements(op, each) for each in numbers)
    if is_data or name in op.frame.graph.constants or spans.is_nonnegative(op, spans.span_of(x)) or is_folded(op):
        return result
    return Tensor(x.dtype, x.dims, None, spans.hull_of(op, (x, result)))


def _as_element(number: float, whole: int, dtype: str | None) -> int | float | None:
    if dtype not in dtypes.INTEGER_RANGES:
        return reals.rounded(number, dtype)
    low, high = dtypes.INTEGER_RANGES[dtype]
    return max(low, min(whole, high))


def _python_quotient(op: Op, a: Dim, b: Dim) -> Dim | None:
    """The spec floors, but where the operands come from shapes the CPU plugin truncates."""
    alike = any_of(all_of(ge(a, 0), ge(b, 1)), all_of(le(a, 0), le(b, -1)))
    return _floor_if(op, a, b, alike, "OpenVINO may round a negative quotient either way")


def _rounded_quotient(op: Op, a: Dim, b: Dim) -> Dim | None:
    return _floor_if(op, a, b, b != 0 and eq(a % b, 0), "the CPU plugin may round a reduction's quotient to nearest")


def _floor_if(op: Op, a: Dim, b: Dim, rounds_down: Condition, why: str) -> Dim | None:
    """`a // b` if it `rounds_down` or is whole, and otherwise either neighbour of the quotient."""
    floor = elementwise.FLOOR_DIV.integers(op, a, b)
    if floor is None or op.proves(rounds_down) or op.proves(eq(a % b, 0)) or is_folded(op):
        return floor
    if not has_elements(op, a, b) and op.assume(rounds_down, why, learn=False):
        return floor
    return op.unknown_size(why, floor, ceildiv(a, b))
