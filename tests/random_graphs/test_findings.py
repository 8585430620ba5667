"""Each wrong answer that the hunt has found, cut down and run at every small size."""

import pytest

import symshape
from tests.random_graphs.written import assert_sound, written_case

FINDINGS = {
    "a_run_time_entry_beside_minus_one_is_not_the_whole_size": """
        (float[A, 2] x, int64[1] k) => (float[] y) <int64[1] rest = {-1}> {
            shape = Concat<axis = 0>(k, rest)
            y = Reshape(x, shape)
        }""",
    "allowzero_runs_with_a_zero_beside_minus_one": """
        (float[A, B] x) => (float[] y) <int64[1] rest = {-1}> {
            rows = Shape<end = 1>(x)
            shape = Concat<axis = 0>(rows, rest)
            y = Reshape<allowzero = 1>(x, shape)
        }""",
    "a_constant_zero_beside_an_entry_that_may_be_minus_one": """
        (float[0] x, int64[1] k) => (float[] y, float[] z) <int64[1] zero = {0}, int64[2] fixed = {0, -1}> {
            shape = Concat<axis = 0>(zero, k)
            y = Reshape<allowzero = 1>(x, shape)
            z = Reshape<allowzero = 1>(x, fixed)
        }""",
    "a_count_in_a_dead_node_does_not_bound_an_input": """
        (bool[A] mask) => (int64[] found) <int64[2] crop = {0, -2}> {
            found = NonZero(mask)
            cropped = Pad(mask, crop)
            some = NonZero(cropped)
            flipped = Not(cropped)
            others = NonZero(flipped)
        }""",
    "a_live_node_does_not_reuse_the_count_of_a_dead_one": """
        (bool[A] mask) => (int64[] found) <int64[1] two = {2}> {
            pair = Reshape(mask, two)
            unused = NonZero(pair)
            found = NonZero(mask)
        }""",
    "a_quotient_does_not_stand_for_the_branch_that_avoids_it": """
        (float[A, B] x) => (float[] y) <int64[1] zero = {0}> {
            a = Shape<end = 1>(x)
            b = Shape<start = 1>(x)
            safe = Greater(b, zero)
            length = If(safe) <
                then_branch = t () => (int64[] quotient) { quotient = Div(a, b) },
                else_branch = e () => (int64[] nothing) { nothing = Identity(zero) }
            >
            y = ConstantOfShape(length)
        }""",
    "the_growth_of_a_loop_with_no_trips_does_not_divide_by_zero": """
        (float[A, B] x) => (float[] y) <bool yes = {1}, int64[1] zero = {0}> {
            a = Shape<end = 1>(x)
            b = Shape<start = 1>(x)
            trips = Squeeze(b)
            sum = Loop(trips, yes, zero) <body = b (int64 i, bool go, int64[] old) => (bool again, int64[] new) {
                again = Identity(go)
                step = Div(a, b)
                new = Add(old, step)
            }>
            y = ConstantOfShape(sum)
        }""",
    "a_formula_named_in_a_branch_claims_nothing_when_it_is_skipped": """
        (float[A] x, int64[1] k, bool c) => (float[] y) <int64[1] two = {2}> {
            y = If(c) <
                then_branch = t () => (float[] square) {
                    pairs = Concat<axis = 0>(k, two)  paired = Reshape(x, pairs)
                    shape = Concat<axis = 0>(k, k)  square = Reshape(paired, shape)
                },
                else_branch = e () => (float[] same) { same = Identity(x) }
            >
        }""",
    "a_loop_result_has_no_symbol_of_the_body_that_only_the_first_trip_cancels": """
        (float[A] x) => (float[] y) <int64 trips = {3}, bool yes = {1}, int64[1] one = {1}> {
            y = Loop(trips, yes, x) <body = b (int64 i, bool go, float[] old) => (bool again, float[] new) {
                again = Identity(go)
                length = Shape(old)
                product = Mul(length, i)
                longer = Add(product, one)
                new = ConstantOfShape(longer)
            }>
        }""",
    "a_requirement_on_a_quotient_stays_in_the_branch_that_divides": """
        (float[A, B] x) => (float[] y) <int64[1] zero = {0}> {
            a = Shape<end = 1>(x)
            b = Shape<start = 1>(x)
            safe = Greater(b, zero)
            y = If(safe) <
                then_branch = t () => (float[] empty) { q = Div(a, b)  minus = Neg(q)  empty = ConstantOfShape(minus) },
                else_branch = e () => (float[] none) { none = ConstantOfShape(zero) }
            >
        }""",
    "a_bound_on_a_counter_is_defined_where_the_loop_that_divides_does_not_run": """
        (float[A] x, bool start) => (int64[] y) <int64 trips = {2}, int64 zero = {0}, int64 two = {2}> {
            a = Size(x)
            y = Loop(trips, start, zero) <body = b (int64 i, bool on, int64[] old) => (bool again, int64[] new) {
                step = Mod<fmod = 1>(two, a)  new = Add(old, step)
                later = Greater(i, zero)  short = Greater(two, a)  again = Xor(later, short)
            }>
        }""",
    "split_to_sequence_with_no_sizes_cuts_pieces_of_one": """
        (float[A] x, int64[B] sizes) => (int64 count) {
            pieces = SplitToSequence(x, sizes)
            count = SequenceLength(pieces)
        }""",
    "center_crop_pad_runs_with_a_negative_size": """
        (float[A] x, int64[1] size) => (float[] y) { y = CenterCropPad(x, size) }""",
}


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("name", FINDINGS)
def test_finding_stays_fixed(name, strict):
    assert_sound(written_case(FINDINGS[name], repeats=12, strict=strict))


def test_a_loop_that_is_assumed_to_make_no_trips_is_not_refused_for_its_body():
    text = """(float[A] x, bool[B] start) => (float[] y) <int64[1] zero = {0}> {
        go = Squeeze(start)
        y = Loop("", go, x) <body = b (int64 i, bool on, float[] old) => (bool again, float[] new) {
            found = NonZero(x)  flat = ReduceMax<keepdims = 0>(found, zero)  hit = Cast<to = 9>(flat)
            again = Squeeze(hit, zero)  new = Identity(old)
        }>
    }"""
    analysis = symshape.infer(written_case(text).model, assume=["loop_trips <= 0"])
    assert analysis.decide(f"{analysis.shape('y')[0]} == A") is True
