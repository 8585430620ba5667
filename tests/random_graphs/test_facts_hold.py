"""Each kind of fact about counts is stated, and survives runs on data from all false to all true, NaN included."""

import pytest

import symshape
from tests.random_graphs.written import assert_sound, written_case

# For each kind of fact: a graph, and what must be proved of the last dims of its outputs p, q and r.
FACTS = {
    "a_recomputed_reshaped_and_cast_mask_has_one_count": (
        """(float[A, B] x) => (int64[] p, float[] q, float[] r) <float zero = {0}, int64[1] flat = {-1}> {
            m = Greater(x, zero)  again = Greater(x, zero)  row = Reshape(again, flat)  ones = Cast<to = 7>(row)
            p = NonZero(m)  q = Compress(x, row)  sum = ReduceSum(ones)  r = ConstantOfShape(sum)
        }""",
        "{p} == {q} and {q} == {r}",
    ),
    "a_mask_and_its_complement_cover_the_tensor": (
        "(bool[A, B] m) => (int64[] p, int64[] q) { other = Not(m)  p = NonZero(m)  q = NonZero(other) }",
        "{p} + {q} == A*B",
    ),
    "a_conjunction_is_within_both_masks": (
        """(bool[A] a, bool[A] b) => (int64[] p, int64[] q, int64[] r) {
            both = And(a, b)  p = NonZero(a)  q = NonZero(b)  r = NonZero(both)
        }""",
        "{r} <= min({p}, {q})",
    ),
    "an_expanded_mask_multiplies_its_count": (
        """(bool[A] m) => (int64[] p, int64[] q) <int64[2] rows = {3, 1}> {
            wide = Expand(m, rows)  p = NonZero(m)  q = NonZero(wide)
        }""",
        "{q} == 3*{p}",
    ),
    "opposite_tests_of_floats_are_disjoint_but_leave_out_nan": (
        """(float[A] x) => (int64[] p, int64[] q) <float zero = {0}> {
            above = Greater(x, zero)  below = LessOrEqual(x, zero)  p = NonZero(above)  q = NonZero(below)
        }""",
        "{p} + {q} <= A",
    ),
    "labels_that_cover_the_range_share_the_tokens": (
        """(float[A, 2] x) => (int64[] p, int64[] q) <int64 zero = {0}, int64 one = {1}> {
            label = ArgMax<axis = 1>(x)  a = Equal(label, zero)  b = Equal(label, one)  p = NonZero(a)  q = NonZero(b)
        }""",
        "{p} + {q} == A",
    ),
    "one_hot_routing_shares_k_times_the_tokens": (
        """(float[A, 3] x) => (int64[] p, int64[] q, int64[] r)
        <int64[1] k = {2}, int64[2] bits = {0, 1}, int64 c0 = {0}, int64 c1 = {1}, int64 c2 = {2}, int64 c3 = {3}> {
            best, chosen = TopK(x, k)  hot = OneHot(chosen, c3, bits)  by_expert = Transpose(hot)
            a = Gather(by_expert, c0)  b = Gather(by_expert, c1)  c = Gather(by_expert, c2)
            p = NonZero(a)  q = NonZero(b)  r = NonZero(c)
        }""",
        "{p} + {q} + {r} == 2*A and {p} <= A",
    ),
    "unique_is_bounded_by_the_element_range": (
        """(int64[A, B] x) => (int64[] p) <int64 low = {0}, int64 high = {2}> {
            clipped = Clip(x, low, high)  p = Unique(clipped)
        }""",
        "{p} <= 3",
    ),
    "the_counts_of_runs_sum_to_the_length": (
        """(int64[A, B] x) => (float[] p) {
            values, groups, counts = symshape.UniqueConsecutive<return_counts = 1>(x)
            sum = ReduceSum(counts)  p = ConstantOfShape(sum)
        }""",
        "{p} == A*B",
    ),
}


@pytest.mark.parametrize("name", FACTS)
def test_fact_is_known_and_never_violated(name):
    text, claim = FACTS[name]
    case = written_case(text, sizes=range(5), repeats=8)
    analysis = symshape.infer(case.model)
    lengths = {output.name: f"({analysis.shape(output.name)[-1]})" for output in case.model.graph.output}
    assert analysis.decide(claim.format(**lengths)) is True
    assert_sound(case)
