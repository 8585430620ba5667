from tests.memory.plans import CONSTANTS, MASKED, WHILE, planned, value_of

TWO_COUNTS = (
    "(float[N] x, bool[N] m, float[K] w, bool[K] p) => (y)",
    "[early] a = Compress(x, m) r = Relu(a) [late] b = Compress(w, p) y = MatMul(r, b)",
)


def entry(document):
    return [each["condition"] for each in document["entry"]]


def guards(document):
    return [(each["node"], each["condition"], each["each_iteration"]) for each in document["guards"]]


def test_the_entry_check_has_every_condition_on_the_inputs():
    graph = "(float[N] x, float[K] w) => (y)", "y = MatMul(x, w)"
    document = planned(graph, assume=["K <= 8", "N % 2 == 0"])
    assert set(entry(document)) == {"N >= 0", "K >= 0", "K <= 8", "N % 2 == 0", "K == N"}
    assert guards(document) == []


def test_what_a_dead_node_needs_is_checked_since_the_plan_runs_it():
    document = planned(("(float[N] x, float[4] w) => (y)", "unused = MatMul(x, w) y = Relu(x)"), dims={"N": (0, 9)})
    assert "N == 4" in entry(document)
    assert document["tensors"]["y"]["size"] == 36


def test_a_dead_node_that_can_never_run_takes_no_room_and_is_warned_of():
    graph = "(float[1, 1, N] x, float[1, 1, 1] w) => (y)", "dead = ConvTranspose<strides = [3]>(x, w) y = Relu(w)"
    document = planned(graph, dims={"N": 0})
    assert (document["arena_bytes"], document["peak"]["formula"]) == (4, "4")
    assert "'ConvTranspose_0' needs N >= 1, which never holds" in document["notes"][0]["message"]


def test_our_own_assumptions_are_checked():
    body = "n = Shape<end = 1>(x) k = Shape<start = 1>(x) turned = Concat<axis = 0>(k, n) y = Reshape(x, turned)"
    graph = "(float[N, K] x) => (y)", body
    reasons = [each["reason"] for each in planned(graph)["entry"]]
    assert "symshape assumed it" in reasons
    assert "symshape assumed it" not in [each["reason"] for each in planned(graph, strict=True)["entry"]]


def test_a_bound_on_a_data_symbol_is_guarded_where_it_is_born():
    document = planned(MASKED, assume=["n <= 10"])
    assert (document["arena_bytes"], guards(document)) == (120, [("Compress_0", "n <= 10", False)])


def test_a_size_that_only_a_later_count_bounds_is_guarded_before_it_is_written():
    document = planned(TWO_COUNTS, dims={"N": (0, 1000), "K": (0, 10)})
    assert document["tensors"]["a"]["size"] == 40
    assert ("early", "n <= 10", False) in guards(document)
    early = [condition for node, condition, _ in guards(document) if node == "early"]
    # The plan at given sizes has room for only K elements.
    assert [n for n in range(20) if all(value_of(each, N=1000, K=4, n=n) for each in early)] == [0, 1, 2, 3, 4]


def test_a_fact_that_rests_on_a_later_bound_is_not_taken_for_granted():
    body = "[early] a = Compress(x, m) other = Not(m) [late] b = Compress(x, other)"
    graph = "(float[N] x, bool[N] m) => (a, b)", body
    document = planned(graph, assume=["N <= 10", "n1 == 7"])
    assert document["tensors"]["a"]["size"] == 12
    assert ("early", "n <= 3", False) in guards(document)


def test_an_input_that_only_data_bounds_is_checked_on_entry():
    graph = "(float[N] x, float[K] w, bool[K] p) => (y)", "r = Relu(x) b = Compress(w, p) y = MatMul(r, b)"
    document = planned(graph, dims={"K": (0, 10)})
    assert (document["tensors"]["r"]["size"], "N <= 10" in entry(document)) == (40, True)


def test_a_bound_on_the_trips_is_guarded_before_each_iteration():
    document = planned(WHILE, dims={"N": (1, 3), "loop_trips": (0, 6)})
    assert ("Loop_0", "loop_i <= 5", True) in guards(document)


def test_a_bound_that_ties_the_trips_to_a_size_keeps_every_iteration_within_it():
    document = planned(WHILE, dims={"N": (1, 100)}, assume=["N*loop_trips <= 100"])
    each_iteration = [compile(condition, "", "eval") for _, condition, each in guards(document) if each]
    for n in range(1, 101):
        passed = [i for i in range(200) if all(eval(code, {"N": n, "loop_i": i}) for code in each_iteration)]
        assert passed == list(range(100 // n))


def test_a_bound_on_the_trips_by_an_input_is_guarded_before_each_iteration():
    graph = (
        f"(float[N] x, float limit) => (y) {CONSTANTS}",
        """y = Loop("", yes, x) <body = b (int64 i, bool go, acc) => (again, out) {
               out = Add(acc, x) total = ReduceSum<keepdims = 0>(out) again = Less(total, limit) }>""",
    )
    document = planned(graph, dims={"N": (1, 100)}, assume=["loop_trips == N"])
    each_iteration = [condition for _, condition, each in guards(document) if each]
    assert [i for i in range(200) if all(value_of(each, N=3, loop_i=i) for each in each_iteration)] == [0, 1, 2]
