"""Sizes that floating point rounds have no formula, but two models may be seen to compute them alike."""

import pytest

import symshape
from symshape.diff.comparison import compare
from symshape.driver import request_for, result_of
from tests.texts import model

FILLED = "k = Cast<to = 7>(r) y = ConstantOfShape(k)"
LENGTH = "s = Shape(x) f = Cast<to = 1>(s)"


def graph(body, factor=0.3333, inputs="float[N] x, float[M] z"):
    return model(f"({inputs}) => (float[] y) <float[1] c = {{{factor}}}>", body)


def scaled(rounding="Floor", length=LENGTH, then=FILLED, **options):
    return graph(f"{length} q = Sqrt(f) p = Mul(q, c) r = {rounding}(p) {then}", **options)


def resized(of="x", before="", **options):
    return graph(f'{before} y = Resize({of}, "", c)', **options)


def verdict(old, new):
    assert any(symbol.kind == "unknown" for symbol in symshape.infer(old).symbols.values())
    return compare(result_of(request_for(old)), result_of(request_for(new))).verdict


ALIKE = {
    "itself": (scaled(), scaled()),
    "other dim names": (scaled(), scaled(inputs="float[M] x, float[N] z")),
    "another way to the length": (scaled(), scaled(length=f"t = Neg(x) {LENGTH.replace('(x)', '(t)')}")),
    "a cast that changes nothing": (scaled(then=f"d = Cast<to = 1>(r) {FILLED.replace('(r)', '(d)')}"), scaled()),
    "a resize of other data": (resized(), resized("t", "t = Neg(x)")),
}
UNLIKE = {
    "another factor": (scaled(), scaled(factor=0.3334)),
    "another rounding": (scaled(), scaled("Ceil")),
    "another input's length": (scaled(), scaled(length=LENGTH.replace("(x)", "(z)"))),
    "a narrower float between": (
        scaled(),
        scaled(length="s = Shape(x) h = Cast<to = 10>(s) f = Cast<to = 1>(h)"),
    ),
    "a further requirement": (scaled(), scaled(then=f"{FILLED.replace('y =', 'w =')} y = Add(w, z)")),
    "a resize by another scale": (resized(), resized(factor=0.3334)),
    "a resize of another length": (resized(), resized("z")),
}


@pytest.mark.parametrize("old, new", ALIKE.values(), ids=ALIKE)
def test_the_same_computation_gives_the_same_size(old, new):
    assert verdict(old, new) == verdict(new, old) == "compatible"


@pytest.mark.parametrize("old, new", UNLIKE.values(), ids=UNLIKE)
def test_any_other_computation_does_not_pass(old, new):
    assert verdict(old, new) == "unsettled"


def test_a_count_of_other_weights_is_no_twin():
    def counting(last):
        weights = ", ".join(["1"] * 99 + [last])
        return model(f"(float[N] x) => (int64[] y) <float[100] w = {{{weights}}}>", "t = Tanh(w) y = NonZero(t)")

    assert verdict(counting("1"), counting("0")) == "unsettled"


def test_a_simplified_model_passes_with_the_assumptions_that_it_states_of_a_loop():
    old = model(
        "(int64[N, 2] spans) => (float[] y) <int64 zero = {0}, int64[1] at = {0}, int64[1] to = {1}, bool go = {1}>",
        """s = Shape(spans) n = Gather(s, zero)
        y = Loop(n, go) <body = b (int64 i, bool on) => (bool again, float[] total) {
            again = Identity(on) span = Gather(spans, i) low = Gather(span, at) high = Gather(span, to)
            length = Sub(high, low) filled = ConstantOfShape(length) total = ReduceSum(filled)
        }>""",
    )
    new = result_of(request_for(symshape.simplify(old)))
    assert any(claim.kind == "model" for claim in new.root.claims)
    assert compare(result_of(request_for(old)), new).verdict == "compatible"
