"""Each bound here is one that some input reaches."""

import numpy as np
import pytest

from tests.texts import conditions, infer, shape

END = 2**63 - 1
CONSTANTS = f"""<int64 zero = {{0}}, int64 one = {{1}}, int64 three = {{3}}, int64 twenty = {{20}}, bool yes = {{1}},
    int64 big = {{{END}}}, int64[1] v0 = {{0}}, int64[1] v1 = {{1}}, int64[1] v2 = {{2}}, int64[1] end = {{{END}}},
    float half = {{0.5}}, float[1] item = {{1}}>"""
BEFORE = "n = Size(x) b = Size(lens) none = Slice(x, v0, v0) some = Greater(n, zero) nonnegative = Max(lens, zero)"
LOUD = "o = Gather(x, at) loud = Greater(o, half)"
ONE_OR_THREE = """next = If(loud) <then_branch = p () => (t) { t = Add(at, three) },
    else_branch = q () => (e) { e = Add(at, one) }>"""
LENGTH = "k = Gather(nonnegative, i) cut = Unsqueeze(k, v0)"


def looped(head, state, results, body, before="", after=""):
    loop = f"[walk] {head} <body = b (int64 i, bool go, {state}) => ({results}) {{ {body} }}>"
    signature = f"(float[N] x, int64[B] lens) => (y) {CONSTANTS}"
    return infer(signature, f"{BEFORE} {before} {loop} {after}", dims={"N": (0, 12), "B": (1, 4)})


def most(analysis):
    for level in (0, 1):
        x = np.full(12, level, np.float32)
        assert analysis.check({"x": x, "lens": np.array([1, 0, 7, 9])}, runtime="numpy").violations == []
    return analysis.max_shape("y")[0]


@pytest.mark.parametrize(
    ("first", "step", "trips"),
    [
        ("zero", f"{LOUD} hop = Where(loud, three, one) next = Add(at, hop) again = Less(next, n)", 12),
        ("zero", f"{LOUD} {ONE_OR_THREE} again = Less(next, n)", 12),
        ("zero", f"{LOUD} {ONE_OR_THREE} ahead = Add(next, three) again = LessOrEqual(ahead, n)", 10),
        ("zero", "d = Gather(lens, zero) hop = Max(d, one) next = Add(at, hop) again = Less(next, n)", 12),
        ("zero", "d = Gather(lens, zero) hop = Clip(d, one, three) next = Add(at, hop) again = Less(next, n)", 12),
        ("n", "d = Gather(lens, zero) hop = Clip(d, three, twenty) next = Sub(at, hop) again = Less(zero, next)", 4),
        ("n", "two = Add(one, one) next = Div(at, two) again = Less(zero, next)", 4),
    ],
)
def test_a_counter_that_must_move_bounds_the_trips(first, step, trips):
    analysis = looped(f"last, y = Loop(big, some, {first})", "at", "again, next, row", f"{step} row = Identity(half)")
    assert most(analysis) == trips


def test_a_counter_that_may_stand_still_bounds_nothing():
    step = f"{LOUD} hop = Where(loud, three, zero) next = Add(at, hop) again = Less(next, n)"
    assert looped("last, y = Loop(big, some, zero)", "at", "again, next, o", step).max_shape("y") == (None,)


def test_a_step_with_no_limit_is_assumed_not_to_overflow():
    step = "d = Gather(lens, i) hop = Max(d, one) next = Add(at, hop) again = Less(next, n) row = Identity(half)"
    (assumed,) = conditions(looped("last, y = Loop(big, some, zero)", "at", "again, next, row", step), "assumes")
    assert str(END) in assumed


def test_two_pointers_that_approach_each_other_meet():
    step = f"""{LOUD} up = Cast<to = 7>(loud) down = Sub(one, up) next = Add(at, up) lower = Sub(top, down)
        again = Less(next, lower)"""
    assert most(looped("a, c, y = Loop(big, some, zero, n)", "at, top", "again, next, lower, o", step)) == 12


@pytest.mark.parametrize(
    ("step", "trips"),
    [
        ("tail = Slice(rest, v1, end) m = Greater(tail, half) left = Compress(tail, m)", 12),
        ("left = Slice(rest, v2, end)", 6),
        ("left = Slice(rest, v1, end, v0, v2)", 4),
    ],
)
def test_a_size_that_shrinks_bounds_the_trips(step, trips):
    body = f"{step} count = Size(left) again = Greater(count, zero) head = Gather(rest, zero)"
    assert most(looped("z, y = Loop(big, some, x)", "rest", "again, left, head", body)) == trips


@pytest.mark.parametrize(("more", "longest"), [("acc", 36), ("chunk", 32), ("news", 32)])
def test_the_exit_test_bounds_a_size_on_both_sides(more, longest):
    before = """seed = Concat<axis = 0>(x, item) m = Greater(x, half) kept = Compress(x, m)
        chunk = Concat<axis = 0>(kept, item)"""
    body = f"""noise = RandomUniformLike(x) w = Greater(noise, half) few = Compress(x, w)
        news = Concat<axis = 0>(few, item) out = Concat<axis = 0>(acc, {more})
        count = Size(out) again = Less(count, twenty)"""
    analysis = looped("y = Loop(big, yes, seed)", "acc", "again, out", body, before)
    assert most(analysis) == longest
    assert analysis.decide(f"{shape(analysis, 'y')[0]} >= 20")
    assert analysis.max_shape("walk/body/out")[0] <= longest


def test_rows_that_are_cut_off_and_joined_are_conserved():
    body = f"""{LENGTH} row = Slice(rest, v0, cut) left = Slice(rest, cut, end) out = Concat<axis = 0>(acc, row)
        again = Identity(go)"""
    analysis = looped("z, y = Loop(b, yes, x, none)", "rest, acc", "again, left, out", body)
    assert analysis.decide(f"{shape(analysis, 'y')[0]} + {shape(analysis, 'z')[0]} == N")
    assert (most(analysis), analysis.max_shape("walk/body/out")) == (12, (12,))


@pytest.mark.parametrize("join", ["out = Concat<axis = 0>(acc, row)", "out = SequenceInsert(acc, row)"])
def test_rows_at_a_running_offset_fit_in_their_source(join):
    body = f"{LENGTH} next = Add(at, cut) row = Slice(x, at, next) {join} again = Identity(go)"
    is_list = "Sequence" in join
    before, after = ("empty = SequenceEmpty()", "y = ConcatFromSequence<axis = 0>(z)") if is_list else ("", "")
    head = "last, z = Loop(b, yes, v0, empty)" if is_list else "last, y = Loop(b, yes, v0, none)"
    assert looped(head, "at, acc", "again, next, out", body, before, after).max_shape("y") == (12,)


@pytest.mark.parametrize(
    ("part", "longest"),
    [
        ("m = Equal(labels, i) row = Compress(x, m)", 12),
        ("other = Add(labels, i) m = Equal(other, i) row = Compress(x, m)", 48),
        ("row = SequenceAt(pieces, i)", 12),
        ("row = SequenceAt(pieces, zero)", 48),
    ],
)
def test_parts_of_one_whole_add_up_to_it(part, longest):
    before = "labels = Cast<to = 7>(x) pieces = SplitToSequence(x, lens)"
    body = f"{part} out = Concat<axis = 0>(acc, row) again = Identity(go)"
    analysis = looped("y = Loop(b, yes, none)", "acc", "again, out", body, before)
    assert (analysis.max_shape("y"), analysis.max_shape("walk/body/out")) == ((longest,), (longest,))


def test_mapped_pieces_join_up_to_a_multiple_of_the_whole():
    body = """pieces = SplitToSequence(x, lens) y = ConcatFromSequence<axis = 0>(twice)
        twice = SequenceMap<body = b (piece) => (out) { out = Concat<axis = 0>(piece, piece) }>(pieces)"""
    assert shape(infer("(float[N] x, int64[B] lens) => (y)", body), "y") == ["2*N"]


def test_a_sum_has_the_rank_of_its_addend_once_it_has_run():
    body = "out = Add(acc, x) again = Identity(go)"
    assert shape(looped("y = Loop(b, yes, half)", "acc", "again, out", body), "y") == ["N"]
    perhaps = looped("y = Loop(n, yes, half)", "acc", "again, out", body)
    assert [perhaps.concretize({"N": n, "B": 1})["y"] for n in (0, 3)] == [(), (3,)]


def test_a_rank_that_changes_at_every_trip_is_unknown():
    analysis = looped("y = Loop(b, yes, half)", "acc", "again, out", "out = Unsqueeze(acc, v0) again = Identity(go)")
    assert shape(analysis, "y") is None
