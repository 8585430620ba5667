import pytest

from tests.texts import conditions, infer, shape

CONSTANTS = """<int64 i0 = {0}, int64 i1 = {1}, int64 i2 = {2}, float zero = {0}, int64[1] flat = {-1},
    int64[3] thrice = {3, 1, 1}, int64[1] two = {2}, int64[1] last = {-1}, int64[3] classes = {0, 1, 2}>"""
INPUTS = "(float[B, S] x, int64[B, S] k, bool[B, S] m, bool[B, S] w, float[T, 3] logits)"


def counted(body, *masks, **options):
    """The analysis, and the count of each mask as a formula."""
    outputs = [f"found{at}" for at in range(len(masks))]
    nodes = " ".join(f"{output} = NonZero({mask})" for output, mask in zip(outputs, masks))
    analysis = infer(f"{INPUTS} => ({', '.join(outputs)}) {CONSTANTS}", f"{body} {nodes}", **options)
    return analysis, [f"({shape(analysis, output)[1]})" for output in outputs]


@pytest.mark.parametrize(
    ("body", "claim", "answer"),
    [
        ("a = Greater(x, zero) b = Less(zero, x)", "{a} == {b}", True),
        ("r = Relu(x) q = Relu(x) a = Greater(r, zero) b = Greater(q, zero)", "{a} == {b}", True),
        ("a = Identity(m) f = Reshape(m, flat) b = Cast<to = 1>(f)", "{a} == {b}", True),
        ("a = Identity(k) b = Cast<to = 9>(k)", "{a} == {b}", True),
        ("a = Identity(m) b = Transpose(m)", "{a} == {b}", True),
        ("a = Identity(k) b = Cast<to = 6>(k)", "{a} == {b}", None),
        ("r = RandomNormalLike(x) q = RandomNormalLike(x) a = Less(r, x) b = Less(q, x)", "{a} == {b}", None),
        ("a = Identity(m) b = Not(m)", "{a} + {b} == B*S", True),
        ("a = And(m, w) b = Identity(w)", "{a} <= {b}", True),
        ("a = Identity(w) b = Or(m, w)", "{a} <= {b}", True),
        ("a = Identity(m) b = Identity(w)", "{a} + {b} <= B*S", None),
        ("a = Identity(m) b = Expand(m, thrice)", "3*{a} == {b}", True),
        ("a = Greater(k, i0) b = LessOrEqual(k, i0)", "{a} + {b} == B*S", True),
        ("a = Greater(x, zero) b = LessOrEqual(x, zero)", "{a} + {b} <= B*S", True),
        ("a = Greater(x, zero) b = LessOrEqual(x, zero)", "{a} + {b} == B*S", None),  # NaN is in neither
        ("a = Equal(k, i0) b = Equal(k, i1)", "{a} + {b} <= B*S", True),
        ("a = Equal(k, i0) b = Equal(k, i1)", "{a} + {b} == B*S", None),
    ],
)
def test_counts_know_each_other(body, claim, answer):
    analysis, (a, b) = counted(body, "a", "b")
    assert analysis.decide(claim.format(a=a, b=b)) is answer


def test_a_sum_and_a_compress_count_the_same_mask():
    body = """f = Reshape(m, flat) ones = Cast<to = 7>(m) rows = ReduceSum(ones, last)
        total = ReduceSum<keepdims = 0>(rows) steps = Range(i0, total, i1) kept = Compress(x, f) found = NonZero(m)"""
    analysis = infer(f"{INPUTS} => (steps, kept, found) {CONSTANTS}", body)
    assert shape(analysis, "steps") == shape(analysis, "kept") == shape(analysis, "found")[1:]


def test_a_mask_and_its_complement_join_up_to_the_whole():
    body = "w2 = Not(m) a = NonZero(m) b = NonZero(w2) y = Concat<axis = 1>(a, b)"
    assert shape(infer(f"{INPUTS} => (y) {CONSTANTS}", body), "y") == ["2", "B*S"]


def test_experts_share_the_tokens():
    body = "e = ArgMax<axis = 1>(logits) a = Equal(e, i0) b = Equal(e, i1) c = Equal(e, i2)"
    analysis, counts = counted(body, "a", "b", "c")
    assert analysis.decide(f"{' + '.join(counts)} == T")
    assert [fact["condition"] for fact in analysis.to_dict()["facts"]] == ["n + n1 + n2 == T"]


def test_top_k_routing_gives_each_token_to_k_experts_and_to_each_at_most_once():
    body = """best, e = TopK(logits, two) column = Unsqueeze(e, last) hot = Equal(column, classes)
        ones = Cast<to = 7>(hot) by_expert = Transpose<perm = [2, 1, 0]>(ones)
        a = Gather(by_expert, i0) b = Gather(by_expert, i1) c = Gather(by_expert, i2)"""
    analysis, counts = counted(body, "a", "b", "c")
    assert analysis.decide(f"{' + '.join(counts)} == 2*T and {counts[1]} <= T")


def many_experts(used, then="", outputs=""):
    """Top-2 routing over 20 experts, of which the first `used` are counted."""
    nodes = [f"c{e} = Constant<value_int = {e}>() m{e} = Equal(e, c{e}) p{e} = NonZero(m{e})" for e in range(used)]
    signature = f"(float[T, 20] logits, bool flag) => ({outputs}{', '.join(f'p{e}' for e in range(used))}) {CONSTANTS}"
    return infer(signature, f"best, e = TopK(logits, two) {' '.join(nodes)} {then}", dims={"T": (1, 100)})


@pytest.mark.parametrize(("used", "relation"), [(20, "=="), (15, "<=")])
def test_many_experts_give_one_fact_and_any_part_of_it_follows(used, relation):
    analysis, counts = many_experts(used), [f"n{e or ''}" for e in range(used)]
    assert conditions(analysis, "facts") == [f"{' + '.join(counts)} {relation} 2*T"]
    for some in (counts[:12], counts[9:12], counts[1::2], [counts[0], counts[10], counts[-1]]):
        assert analysis.interval(" + ".join(some))[1] == 200
    assert analysis.decide("n10 + n11 + n12 <= T") is None
    assert analysis.interval("n11") == (0, 100)


def test_a_long_sum_is_known_to_the_nodes_and_bodies_that_come_after_it():
    join = "Concat<axis = 1>(p10, p11, p12)"
    branches = f"then_branch = a () => (r) {{ r = {join} }}, else_branch = b () => (s) {{ s = Identity(p0) }}"
    assert many_experts(15, f"y = If<{branches}>(flag)", "y, ").max_shape("If_46/then_branch/r") == (2, 200)
    # The joined size is proved to fit only if the sum is known by then.
    fill = f"j = {join} s = Shape<start = 1>(j) t = Size(e) room = Sub(t, s) y = ConstantOfShape(room)"
    assert conditions(many_experts(15, fill, "y, "), "requires") == []


def test_a_stored_condition_that_is_longer_than_the_axis_gives_an_exact_count():
    picks = ", ".join("1" if at % 2 else "0" for at in range(77))
    analysis = infer(f"() => (y) <int64[5] x = {{5, 6, 7, 8, 9}}, bool[77] c = {{{picks}}}>", "y = Compress(x, c)")
    assert (analysis.values["y"].shape, analysis.values["y"].elements) == ((2,), (6, 8))


def test_unique_is_bounded_by_the_element_range():
    analysis = infer(f"{INPUTS} => (u) {CONSTANTS}", "e = ArgMax<axis = 1>(logits) u = Unique(e)")
    assert analysis.max_shape("u") == (3,)


def test_a_name_still_bounds_its_size_where_no_symbol_is_needed():
    signature = "(int64[B] lengths) => (y) <int64 zero = {0}, int64 one = {1}>"
    body = "longest = ReduceMax<keepdims = 0>(lengths) y = Range(zero, longest, one)"
    for batch in ((1, 4), 1):
        analysis = infer(signature, body, dims={"B": batch, "reducemax": (0, 50)})
        assert (analysis.max_shape("y"), analysis.interval("reducemax")) == ((50,), (0, 50))
    assert counted("", "m", dims={"B": 0, "n": (0, 9)})[1] == ["(0)"]


def test_a_count_keeps_its_name_under_other_assumptions():
    assert counted("", "m", "logits")[1] == ["(n)", "(n1)"]
    assert counted("", "m", "logits", dims={"B": 0})[1] == ["(0)", "(n1)"]


def test_an_axis_that_every_rank_has_can_be_bounded():
    signature = "(int64[T] labels, int64 depth) => (y) <int64[2] bits = {0, 1}>"
    analysis = infer(signature, "q = Squeeze(labels) y = OneHot<axis = 0>(q, depth, bits)", dims={("y", 0): (0, 12)})
    assert (analysis.values["y"].shape, analysis.interval("depth")[1]) == (None, 12)
