import math

import numpy as np
import pytest

import symshape
from symshape.frontends.torch.listing import target_name

torch = pytest.importorskip("torch")

from torch._higher_order_ops.scan import scan  # noqa: E402
from torch.export import Dim  # noqa: E402

N = Dim("N", max=100)


def export(forward, *examples, shapes=None, **options):
    """Without `shapes`, each input's first axis is N."""
    module = type("Module", (torch.nn.Module,), {"forward": staticmethod(forward)})()
    return torch.export.export(module, examples, dynamic_shapes=shapes or [{0: N}] * len(examples), **options)


def output_shapes(analysis):
    report = analysis.to_dict()
    return [report["values"][name]["shape"] for name in report["outputs"]]


def assert_checks(analysis, *arrays):
    for array in arrays:
        check = analysis.check({"x": array})
        assert check.ok, check


def floats(*values):
    return np.array(values, np.float32)


@pytest.fixture(params=["live", "saved"])
def infer(request, tmp_path):
    def through_file(program, **options):
        torch.export.save(program, tmp_path / "program.pt2")
        return symshape.infer(tmp_path / "program.pt2", **options)

    return symshape.infer if request.param == "live" else through_file


def test_unique_consecutive_is_bounded_by_its_input():
    analysis = symshape.infer(export(lambda x: torch.unique_consecutive(x), torch.ones(5), shapes=[{0: Dim("N")}]))
    assert output_shapes(analysis) == [["u"]]
    assert [str(end) for end in analysis.bounds("u")] == ["Min(1, N)", "N"]
    assert analysis.check({"x": floats(1, 1, 2, 1)}).sizes == {"N": 4, "u": 3}
    assert_checks(analysis, floats(), floats(1))


def test_writes_through_views_leave_the_other_zeros(infer):
    def forward(x):
        marks, shared = x.new_zeros(x.shape[0], 8), x.new_zeros(1, 8)
        repeated = shared.expand(x.shape[0], 8)
        marks[:, 2] = 1
        marks[0, 3:5] = x[0]
        shared[0, 0] = 1
        many = x.new_zeros(64)
        for part in [many[at] for at in range(18)]:  # More writes than are kept track of.
            part.fill_(1)
        return marks.nonzero(), repeated.nonzero(), many.nonzero()

    analysis = infer(export(forward, torch.ones(5)))
    assert [analysis.max_shape(name)[0] for name in analysis.to_dict()["outputs"]] == [102, 800, 64]
    assert_checks(analysis, floats(1, 2, 3))


@pytest.mark.parametrize(("alpha", "most"), [(1, 100), (3, 300), (-1, 0)])
def test_a_histogram_is_scaled_by_its_weight(alpha, most):
    def forward(x):
        labels = (x > 0).long()
        counts = labels.new_zeros(2).index_add(0, labels, torch.ones_like(labels), alpha=alpha)
        return x.new_zeros(counts.max().clamp(min=0).item())

    analysis = symshape.infer(export(forward, torch.ones(5)))
    assert analysis.max_shape(analysis.to_dict()["outputs"][0]) == (most,)
    assert_checks(analysis, floats(1, 2, 3), floats(1, -1))


def test_run_lengths_expand_to_the_whole_input():
    def forward(x):
        values, counts = torch.unique_consecutive(x, return_counts=True)
        return values.repeat_interleave(counts)

    assert output_shapes(symshape.infer(export(forward, torch.ones(5)))) == [["N"]]


def test_masks_are_related_whichever_operator_counts_them():
    def forward(x):
        keep = x > 0
        return x[keep], x.masked_select(~keep), keep.nonzero(), torch.zeros(keep.sum().item())

    analysis = symshape.infer(export(forward, torch.ones(5)))
    (kept,), (dropped,), found, counted = output_shapes(analysis)
    assert found == [kept, "1"] and counted == [kept]
    assert analysis.decide(f"{kept} + {dropped} == N")
    assert_checks(analysis, floats(1, np.nan, -1))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_top_two_routing_sends_each_token_twice():
    def forward(x):
        routes = torch.nn.functional.one_hot(x.topk(2).indices, 4).permute(2, 1, 0)
        return torch.cat([torch.where(route)[1] for route in routes])

    analysis = symshape.infer(export(forward, torch.ones(5, 4)).run_decompositions())
    assert analysis.decide(f"{output_shapes(analysis)[0][0]} == 2*N")
    assert analysis.to_dict()["requires"] == []


def test_number_is_rounded_to_the_tensors_dtype_before_it_is_compared():
    # Both constants are 1.0 in float16, so the masks overlap there.
    analysis = symshape.infer(export(lambda x: (x[x <= 0.9999], x[x >= 1.0001]), torch.ones(5, dtype=torch.float16)))
    (low,), (high,) = output_shapes(analysis)
    assert analysis.decide(f"{low} + {high} <= N") is not True
    assert_checks(analysis, np.ones(3, np.float16))


def test_assert_becomes_a_requirement_that_bounds(infer):
    def forward(x):
        count = x.sum().item()
        torch._check(count >= 0)
        torch._check(count <= 10)
        return torch.zeros(count)

    analysis = infer(export(forward, torch.ones(5, dtype=torch.int64)))
    assert analysis.max_shape("zeros") == (10,)
    refused = analysis.check({"x": np.full(3, 9)})
    assert refused.error is not None and refused.violations[0].kind == "requirement"


def test_ranges_guards_and_derived_dims_become_assumptions(infer):
    def forward(x, y, pair, count: int):
        return x + y[1:], pair["left"] * (2 if pair["left"].shape[0] % 3 == 0 else 1), torch.zeros(count + 1)

    half = Dim("half", min=2, max=10)
    shapes = [{0: 2 * half}, {0: 2 * half + 1}, {"left": {0: Dim.AUTO}}, Dim.DYNAMIC]
    analysis = infer(export(forward, torch.ones(8), torch.ones(9), {"left": torch.ones(6)}, 5, shapes=shapes))
    for claim in ("4 <= x_0 <= 20", "x_0 % 2 == 0", "y_0 == x_0 + 1", "pair_left_0 >= 2", "pair_left_0 % 3 == 0"):
        assert analysis.decide(claim), claim
    assert analysis.to_dict()["requires"] == []
    assert output_shapes(analysis)[2] == ["count + 1"]
    assert analysis.check({"x": floats(*[0] * 4), "y": floats(*[0] * 5), "pair_left": floats(0, 0, 0), "count": 2}).ok


def guarded(x):
    return x * (2 if x.shape[0] % 3 == 0 else 1)


@pytest.mark.parametrize(
    ("forward", "nest"),
    [
        (lambda X, x: (X + 1, guarded(x)), lambda x: x),
        (lambda x_0, x: (x_0 + 1, guarded(x[0])), lambda x: [x]),
        (lambda x, kwargs: (x + 1, guarded(kwargs["x"])), lambda x: {"x": x}),
    ],
)
def test_guard_is_not_put_on_another_input_with_a_like_name(infer, forward, nest):
    program = export(forward, torch.ones(5), nest(torch.ones(6)), shapes=[{0: Dim.AUTO}, nest({0: Dim.AUTO})])
    first, second = program.graph_signature.user_inputs
    assert infer(program).check({first: np.ones(5, np.float32), second: np.ones(6, np.float32)}).ok


@pytest.mark.parametrize(
    ("guard", "is_kept"),
    [
        (lambda n: math.floor(n / 49 * 49) < n, False),
        (lambda n: (n + 5) / 3 - (n + 2) / 3 > 1, False),
        (lambda n: math.floor(n / 3 + 0.5) == 1, True),
        (lambda n: math.ceil(n / 3) * 3 == 3, True),
        (lambda n: math.floor(n / 4 * 3) == 1, True),
    ],
)
def test_guard_on_floats_is_kept_only_if_rounding_cannot_change_it(guard, is_kept):
    program = export(lambda x: x * (2 if guard(x.shape[0]) else 1), torch.ones(2), shapes=[{0: Dim.AUTO}])
    analysis = symshape.infer(program)
    admitted = [n for n in range(2, 9) if analysis.check({"x": floats(*range(n))}).ok]
    assert guard(2) and admitted == [n for n in range(2, 9) if guard(n) or not is_kept]


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        (lambda n: torch.sym_max(n - 3, 0), "max(N - 3, 0)"),
        (lambda n: torch.sym_int(n * 1.5), "3*N//2"),
        (lambda n: torch.sym_sum([n, n, 1]), "2*N + 1"),
        (lambda n: n**2 % 7, "N*N % 7"),
        (lambda n: (n << 1) + abs(-n), "3*N"),
    ],
)
def test_arithmetic_on_sizes_is_followed(size, expected):
    options = {"prefer_deferred_runtime_asserts_over_guards": True}
    analysis = symshape.infer(export(lambda x: x.new_zeros(size(x.shape[0])), torch.ones(9), **options))
    assert analysis.decide(f"({output_shapes(analysis)[0][0]}) == {expected}")
    assert_checks(analysis, floats(*range(10)))


@pytest.mark.parametrize("size", [lambda n: n * (2**61 + 1) % 7 + 2, lambda n: n << 62 >> 61])
def test_pythons_integers_do_not_wrap_where_a_size_is_fixed(size):
    program = export(lambda x: x.new_zeros(size(x.shape[0])), torch.ones(3), shapes=[{0: Dim.AUTO}])
    analysis = symshape.infer(program, dims={"x_0": 5})
    assert analysis.decide(f"{output_shapes(analysis)[0][0]} == {size(5)}") is not False


def test_a_half_is_rounded_to_the_even_size():
    program = export(lambda x: x.new_zeros(round(x.shape[0] / 2)), torch.ones(6), shapes=[{0: Dim.AUTO}])
    analysis = symshape.infer(program)
    assert [analysis.concretize({"x_0": size})["new_zeros"] for size in (5, 6, 7)] == [(2,), (3,), (4,)]
    assert_checks(analysis, floats(*range(5)), floats(*range(7)))


def test_check_keeps_a_high_power_of_an_integer_whole():
    program = export(
        lambda x: torch.full((1,), (x.shape[0] % 3 - 1) ** x.shape[0]), torch.ones(6), shapes=[{0: Dim.AUTO}]
    )
    assert_checks(symshape.infer(program), *[floats(*range(size)) for size in (66, 68, 69)])


def test_bound_of_torchs_beyond_64_bits_is_read(infer):
    program = export(lambda x: x.nonzero()[1:].repeat(1, 4).nonzero(), torch.ones(5), shapes=[{0: Dim.AUTO}])
    assert any(2**64 <= ends.upper < math.inf for ends in program.range_constraints.values())
    analysis = infer(program, dims={"x_0": (2, 10)})
    assert analysis.max_shape(analysis.to_dict()["outputs"][0]) == (36, 2)
    assert_checks(analysis, floats(1, 0, 2))


def test_write_through_a_view_leaves_nothing_stale(infer):
    def forward(x):
        sizes = torch.zeros(2, dtype=torch.int64)
        sizes[1] += 3
        before = (x > 0).nonzero()
        x.view(-1)[0] = 1.0
        count = sizes[1].item()
        torch._check(count >= 0)
        return before, (x > 0).nonzero(), torch.zeros(count)

    analysis = infer(export(forward, torch.ones(5)))
    before, after, _ = output_shapes(analysis)
    assert before != after
    given = floats(-1, 2)
    assert_checks(analysis, given)
    assert given[0] == -1


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("decomposed", [False, True])
def test_buffer_that_a_run_changes_is_no_constant(infer, decomposed):
    class Cache(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("length", torch.tensor(2))
            self.register_buffer("step", torch.tensor(3))

        def forward(self, x):
            self.length.add_(x.shape[0])
            return torch.zeros(self.length.item()), torch.zeros(self.step.item())

    module = Cache()
    program = torch.export.export(module, (torch.ones(5),), dynamic_shapes=[{0: N}])
    analysis = infer(program.run_decompositions() if decomposed else program)
    changing, fixed = (analysis.max_shape(name) for name in analysis.to_dict()["outputs"][-2:])
    assert (changing, fixed) == ((None,), (3,))
    length = int(module.length)
    assert_checks(analysis, floats(1), floats(1, 2))
    assert int(module.length) == length


@pytest.fixture(scope="module")
def with_control_flow():
    def forward(x):
        picked = torch.cond(x.shape[0] > 4, lambda x: x[:2].clone(), lambda x: x + 1, (x,))
        trips, _ = torch.while_loop(lambda i, y: i < x.shape[0], lambda i, y: (i + 1, y * 2), (torch.tensor(0), x))
        _, sums = scan(lambda total, row: (total + row, total - row), torch.zeros(3), x)
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
            gram = x @ x.T
        return picked, torch.zeros(trips.item()), sums, gram, 3, None

    return export(forward, torch.ones(6, 3), shapes=[{0: Dim.AUTO}])


def test_branches_loops_and_wrapped_regions(infer, with_control_flow):
    analysis = infer(with_control_flow)
    picked, *others = output_shapes(analysis)
    assert analysis.decide(f"({picked[0]}) == (2 if x_0 > 4 else x_0)")
    assert others == [["x_0"], ["x_0", "3"], ["x_0", "x_0"]]
    assert analysis.dtype(analysis.to_dict()["outputs"][-1]) == "bfloat16"
    assert analysis.to_dict()["notes"] == []
    assert_checks(analysis, np.ones((3, 3), np.float32), np.ones((7, 3), np.float32))


@pytest.fixture(scope="module")
def with_custom_operator():
    @torch.library.custom_op("symshape_tests::twice", mutates_args=())
    def twice(x: torch.Tensor) -> torch.Tensor:
        return torch.cat((x, x))

    twice.register_fake(lambda x: x.new_empty(2 * x.shape[0]))
    return export(lambda x: twice(x) + 1, torch.ones(5))


def test_operator_with_no_rule_falls_back_on_torchs_record(infer, with_custom_operator):
    analysis = infer(with_custom_operator)
    assert analysis.max_shape("add") == (200,)
    assert any("fallback" in note["message"] and note["node"] == "twice" for note in analysis.to_dict()["notes"])
    assert infer(with_custom_operator, shapes={"x": [3]}).shape("add") is None


def test_record_is_a_listed_assumption_that_strict_drops(infer, with_custom_operator):
    analysis = infer(with_custom_operator)
    (ours,) = [each for each in analysis.to_dict()["assumes"] if each["by"] == "symshape"]
    assert ours["node"] == "twice" and "twice_as_recorded" in str(ours)
    strict = infer(with_custom_operator, strict=True)
    assert (strict.shape("twice"), strict.dtype("twice")) == (None, None)
    assert all(each["by"] == "model" for each in strict.to_dict()["assumes"])


def test_check_reports_a_false_record_as_a_broken_assumption():
    @torch.library.custom_op("symshape_tests::first_three", mutates_args=())
    def first_three(x: torch.Tensor) -> torch.Tensor:
        return x[:3].clone()

    first_three.register_fake(lambda x: x.new_empty(3))
    analysis = symshape.infer(export(lambda x: first_three(x) + 1, torch.ones(5)))
    assert analysis.check({"x": floats(1, 2, 3, 4)}).ok
    (broken,) = analysis.check({"x": floats(1, 2)}).violations
    assert (broken.kind, broken.node) == ("assumption", "first_three") and "as recorded" in broken.claim


def test_autocast_dtypes_rest_on_the_record(with_control_flow):
    assert "as_recorded" in str(symshape.infer(with_control_flow).to_dict()["assumes"])
    strict = symshape.infer(with_control_flow, strict=True)
    gram = strict.to_dict()["outputs"][-1]
    assert strict.dtype(gram) is None and len(strict.shape(gram)) == 2


def test_false_record_of_packed_steps_is_not_adopted_nor_any_that_builds_on_it():
    def forward(x, lengths):
        steps = torch.nn.utils.rnn.pack_padded_sequence(x, lengths).data
        return steps, torch.ops.aten._neg_view_copy(torch.ops.aten._neg_view_copy(steps))

    analysis = symshape.infer(export(forward, torch.ones(7, 3, 2), torch.tensor([7, 7, 7]), shapes=[{0: N}, None]))
    steps, without_rule = analysis.to_dict()["outputs"]
    assert analysis.max_shape(steps) == (300, 2) and analysis.shape(without_rule) is None
    assert analysis.check({"x": np.ones((4, 3, 2), np.float32), "lengths": np.array([4, 4, 1])}).ok


def test_custom_operator_runs_from_a_file_only_with_a_kernel(with_custom_operator, tmp_path):
    assert_checks(symshape.infer(with_custom_operator), floats(1, 2))
    torch.export.save(with_custom_operator, path := tmp_path / "program.pt2")
    assert "has no kernel" in str(symshape.infer(path).check({"x": floats(1, 2)}))


def test_quantized_operators_agree_with_their_kernels():
    pytest.importorskip("torch.ao.quantization.fx._decomposed")
    ops, limits = torch.ops.quantized_decomposed, (-128, 127, torch.int8)

    def forward(x):
        whole, by_token = (
            ops.choose_qparams(x, -128, 127, 1e-6, torch.int8),
            ops.choose_qparams_per_token(x, torch.int8),
        )
        skewed = ops.choose_qparams_per_token_asymmetric(x, torch.int8)
        scales, zeros = torch.ones(4), torch.zeros(4, dtype=torch.int64)
        groups = x.new_ones(x.shape[0], 2), x.new_zeros(x.shape[0], 2)
        return (
            *by_token,
            *ops.choose_qparams_symmetric(x, -128, 127, 1e-6, torch.int8),
            ops.dequantize_per_tensor(
                ops.quantize_per_tensor(x, 0.5, 0, *limits), 0.5, 0, *limits, out_dtype=torch.half
            ),
            ops.dequantize_per_tensor.tensor(ops.quantize_per_tensor.tensor(x, *whole, *limits), *whole, *limits),
            ops.dequantize_per_channel(
                ops.quantize_per_channel(x, scales, zeros, 1, *limits), scales, None, 1, *limits
            ),
            ops.dequantize_per_token(ops.quantize_per_token(x, *skewed, *limits), *skewed, *limits, torch.float32),
            ops.dequantize_per_channel_group(
                ops.quantize_per_channel_group(x, *groups, *limits, 2), *groups, *limits, 2, torch.half
            ),
            ops.fake_quant_per_channel(x, scales, zeros, 1, -128, 127),
        )

    analysis = symshape.infer(export(forward, torch.ones(5, 4)), strict=True)
    assert all(analysis.shape(name) and analysis.dtype(name) for name in analysis.to_dict()["outputs"])
    assert_checks(analysis, np.ones((1, 4), np.float32), np.ones((7, 4), np.float32))


def test_pieces_cut_at_run_time_add_up_and_padding_takes_the_longest():
    def forward(x, cut):
        pieces = torch.tensor_split(x, cut)
        return torch.cat([piece * 2 for piece in pieces]), torch.nn.utils.rnn.pad_sequence(pieces)

    analysis = symshape.infer(export(forward, torch.ones(7), torch.tensor([3]), shapes=[{0: N}, None]))
    joined, padded = analysis.to_dict()["outputs"]
    assert analysis.shape(joined) == analysis.shape("x") and analysis.max_shape(padded) == (100, 2)


def test_older_spelling_of_a_higher_order_operator():
    for module in ("torch._higher_order_ops.wrap", "torch.ops.higher_order"):
        assert target_name(f"{module}.wrap_with_set_grad_enabled") == "higher_order.wrap_with_set_grad_enabled"


def test_module_that_was_not_exported_is_refused():
    with pytest.raises(symshape.LoadError, match=r"torch\.export\.export"):
        symshape.infer(torch.nn.ReLU())
