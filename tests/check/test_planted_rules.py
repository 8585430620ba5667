"""The checker is given wrong rules for real operators, and nothing else: it has to find the inputs itself."""

import numpy as np
import pytest

import symshape
from symshape.check.campaign import Explorer
from symshape.check.checker import Checker
from symshape.rules import Tensor, eq, ge, le, maximum
from tests.texts import parsed


def campaign(text, runtime=None):
    return Explorer(Checker(symshape.infer(parsed(text))._result, runtime)).campaign()


def off_by_one(op, x):
    return Tensor(x.dtype, (x.shape[0] + 1,))


def wrong_only_when_long(op, x):
    return Tensor(x.dtype, (x.shape[0] - x.shape[0] // 9,))


def hits(op, least, most):
    return Tensor("int64", (1, op.data_size(least, most, "hits")))


def false_fact(op, x):
    count = op.data_size(0, x.size, "hits")
    op.fact(eq(count % 2, 0), "planted")
    return Tensor("int64", (1, count))


def false_evenness(op, x):
    op.require(eq(x.shape[0] % 2, 0), "planted")
    return Tensor(x.dtype, x.shape)


def false_limit(op, x):
    op.require(le(x.shape[0], 300), "planted")
    return Tensor(x.dtype, x.shape)


def false_need_of_data(op, x):
    count = op.data_size(0, x.size, "hits")
    op.require(ge(count, 1), "planted")
    return Tensor("int64", (1, count))


@pytest.mark.parametrize(
    ("call", "rule", "kind", "smallest"),
    [
        ("Neg(x)", off_by_one, "fact", {"N": 0}),
        ("Neg(x)", wrong_only_when_long, "fact", {"N": 9}),
        ("Neg(x)", lambda op, x: Tensor("float64", x.shape), "fact", {"N": 0}),
        ("Neg(x)", lambda op, x: Tensor(x.dtype, (*x.shape, 1)), "fact", {"N": 0}),
        ("Shape(x)", lambda op, x: Tensor("int64", (1,), (2 * x.shape[0],)), "fact", {"N": 1}),
        ("NonZero(x)", lambda op, x: hits(op, 0, maximum(x.size - 1, 1)), "fact", {"N": 2}),
        ("NonZero(x)", lambda op, x: hits(op, x.size // 2, x.size), "fact", {"N": 2}),
        ("NonZero(x)", false_fact, "fact", {"N": 1}),
        ("Neg(x)", false_evenness, "requirement", {"N": 1}),
        ("Neg(x)", false_limit, "requirement", {"N": 301}),
        ("NonZero(x)", false_need_of_data, "requirement", {"N": 0}),
    ],
)
@pytest.mark.parametrize("runtime", ["numpy", "onnxruntime"])
def test_a_wrong_rule_is_caught_at_its_node_and_shrunk(call, rule, kind, smallest, runtime):
    symshape.rule(call.partition("(")[0])(rule)
    result = campaign(f"g (float[N] x) => (z) {{ [culprit] y = {call}\n z = Identity(y) }}", runtime)
    violation = result.finding.violations[0]
    assert (result.ok, violation.kind, violation.node, violation.sizes) == (False, kind, "culprit", smallest)


def test_max_for_broadcast_is_caught_at_zero_against_one():
    symshape.rule("Add")(lambda op, a, b: Tensor(a.dtype, (maximum(a.shape[0], b.shape[0]),)))
    result = campaign("g (float[N] a, float[M] b) => (y) { y = Add(a, b) }")
    assert sorted(result.finding.violations[0].sizes.values()) == [0, 1]


def test_a_wrong_rule_in_a_rare_branch_is_caught():
    symshape.rule("Neg")(off_by_one)
    result = campaign("""g (float[N] x, int64 rate) => (y) <int64 usual = {16000}> {
        is_usual = Equal(rate, usual)
        [pick] y = If(is_usual) <then_branch = t () => (a) { [culprit] a = Neg(x) },
                                 else_branch = e () => (b) { b = Abs(x) }>
    }""")
    assert result.finding.violations[0].node == "pick/then_branch/culprit"


def test_a_wrong_rule_that_no_output_of_a_loop_shows_is_caught():
    symshape.rule("Neg")(wrong_only_when_long)
    result = campaign("""g (float[N] x) => (y) <int64 trips = {10}> {
        [grow] y = Loop(trips, "", x) <body = b (int64 i, bool go, float[?] s) => (on, t) {
            on = Identity(go)
            [culprit] unused = Neg(s)
            t = Concat<axis=0>(s, x)
        }>
    }""")
    violation = result.finding.violations[0]
    assert (violation.node, violation.sizes["N"]) == ("grow/body/culprit", 1)


@pytest.mark.parametrize(("kernel", "is_sound"), [(lambda x: x[x > 0], True), (lambda x: np.append(x, x), False)])
def test_a_users_rule_is_held_against_their_kernel(kernel, is_sound):
    symshape.rule("Keep", domain="my", kernel=kernel)(lambda op, x: Tensor(x.dtype, (op.data_size(0, x.size, "kept"),)))
    assert campaign("g (float[N] x) => (y) { y = my.Keep(x) }").ok == is_sound


def test_a_true_requirement_is_seen_to_fail():
    result = campaign("g (float[A, K] a, float[L, 4] b) => (y) { y = MatMul(a, b) }")
    assert (result.ok, len(result.failed_as_required), result.not_executed) == (True, 1, [])


def test_a_kernel_that_takes_only_empty_inputs_is_no_pass():
    symshape.rule("Picky", domain="my", kernel=lambda x: x.reshape(0))(lambda op, x: x)
    result = campaign("g (float[N] x) => (y) { y = my.Picky(x) }")
    assert result.passed
    assert not result.ok
