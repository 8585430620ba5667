"""Equal descriptions are not equal tensors: what is found for one node must not pass to another."""

import math

import numpy as np
import onnx.defs
import pytest

import symshape
from symshape.engine import forward
from symshape.frontends.onnx.rules.table import RULES
from tests.texts import infer, shape

ZERO = "zero = Constant<value = float {0}>()"
FIRST = "first = Constant<value = int64 {0}>()"
YES = "yes = Constant<value = bool {1}>()"
POSITIVE = f"{ZERO} m = Greater(p, zero)"


def function(name, body):
    return f'<domain: "local", opset_import: ["" : 21, "local": 1]> {name} (p) => (q) {{ {body} }}'


def count_of_difference(body, functions=""):
    """The number of places where the mask `a` is true and `b` is not."""
    body = f"{ZERO} {FIRST} {body} not_b = Not(b) only = And(a, not_b) y = NonZero(only)"
    return shape(infer("(float[N] x, float[N] w) => (y)", body, functions=functions), "y")[1]


@pytest.mark.parametrize(
    ("inside", "unwrap"),
    [
        (f"{POSITIVE} q = Identity(m)", "Identity({})"),
        ("q = Cast<to = 9>(p)", "Identity({})"),
        ("q = local.inner(p)", "Identity({})"),
        (f"{POSITIVE} q = SequenceConstruct(m)", "SequenceAt({}, first)"),
        (f"{POSITIVE} q = Optional(m)", "OptionalGetElement({})"),
        (f"{POSITIVE} s = SequenceConstruct(m) q = Optional(s)", "local.unwrap({})"),
        (
            f"{YES} {POSITIVE} q = If(yes)<then_branch = t () => (r) {{ r = Not(m) }},"
            " else_branch = e () => (r) { r = Not(m) }>",
            "Identity({})",
        ),
    ],
)
@pytest.mark.parametrize("second", ["w", "x"])
def test_two_calls_give_masks_of_their_own(inside, unwrap, second):
    if second == "x":
        inside = "drawn = RandomNormalLike(p) " + inside.replace("(p", "(drawn")
    functions = (
        function("f", inside)
        + function("inner", f"{ZERO} q = Greater(p, zero)")
        + function("unwrap", f"{FIRST} s = OptionalGetElement(p) q = SequenceAt(s, first)")
    )
    body = f"c = local.f(x) d = local.f({second}) a = {unwrap.format('c')} b = {unwrap.format('d')}"
    assert count_of_difference(body, functions) == "n"


def test_one_mask_taken_twice_is_still_recognised():
    assert count_of_difference("a = Greater(x, zero) b = Greater(x, zero)") == "0"


@pytest.mark.parametrize(
    "draw", ["RandomUniformLike(x)", "Bernoulli(x)", "Dropout(x, half, yes)", "local.noise(x)", "local.Unheard(x)"]
)
def test_two_draws_differ(draw):
    body = f"""{YES} half = Constant<value = float {{0.5}}>() s = Shape(x) r = {draw} q = {draw}
        r1 = Reshape(r, s) q1 = Reshape(q, s) a = Greater(r1, half) b = Greater(q1, half)"""
    assert count_of_difference(body, function("noise", "q = RandomNormalLike(p)")) != "0"


def test_every_operator_that_onnx_calls_nondeterministic_is_random():
    # These carry the mark only because they have bodies, or are defined through an operator that has.
    exempt = {"If", "Loop", "Scan", "SequenceMap", "AffineGrid"}
    marked = {
        s.name
        for s in onnx.defs.get_all_schemas()
        if str(getattr(s, "node_determinism", "")).endswith(".NonDeterministic")
    }
    for name in marked - exempt | {"RandomNormal"}:
        assert all(rule.random for rule in RULES.rules["", name]), name


def test_a_mask_carried_by_a_loop_is_not_the_one_that_entered():
    body = """b = Greater(x, zero) trips = Size(w) a = Loop(trips, , b)
        <body = step (i, going, m) => (again, flipped) { again = Identity(going) flipped = Not(m) }>"""
    assert count_of_difference(body) == "n"


def test_a_users_rule_that_returns_its_operand_gives_only_the_type():
    symshape.rule("Scramble", domain="local")(lambda op, x: x)
    assert count_of_difference("b = Greater(x, zero) a = local.Scramble(b)") == "n"
    analysis = infer("(float[N] x) => (y)", "s = Shape(x) t = local.Scramble(s) y = ConstantOfShape(t)")
    assert shape(analysis, "y") != ["N"]


def test_the_two_zeros_are_not_taken_for_each_other():
    g = symshape.GraphBuilder()
    negated = [g.op("Neg", np.float32(zero)) for zero in (0.0, -0.0)]
    assert [math.copysign(1, each._tensor.data[0]) for each in negated] == [-1, 1]


def test_calls_that_follow_from_the_descriptions_are_inferred_once(monkeypatch):
    applied, apply = [], forward._apply
    monkeypatch.setattr(forward, "_apply", lambda op, frame: applied.append(op) or apply(op, frame))
    functions = function("f0", "t = Transpose(p) q = Relu(t)") + "".join(
        function(f"f{at + 1}", f"r = local.f{at}(p) q = local.f{at}(r)") for at in range(12)
    )
    assert shape(infer("(float[N] x) => (y)", "y = local.f12(x)", functions=functions), "y") == ["N"]
    assert len(applied) == 15
