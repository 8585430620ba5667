import pytest

torch = pytest.importorskip("torch")

from symshape.frontends.torch import rules  # noqa: E402
from symshape.frontends.torch.aliasing import effects_of  # noqa: E402
from symshape.frontends.torch.rules.arguments import Number  # noqa: E402
from symshape.frontends.torch.rules.promotion import result_type  # noqa: E402
from symshape.ir import Operator, Tensor  # noqa: E402
from tests.frontends.torch.aten_calls import Sample, call  # noqa: E402
from tests.frontends.torch.aten_cases import CASES, C, F, I  # noqa: E402
from tests.frontends.torch.schema_table import overloads  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# How these tensors lie in memory, which kernel runs, or how a float rounds, is not followed.
MAY_BE_UNKNOWN = ("sym_stride", "sym_storage_offset", "sym_is_contiguous", "embedding_bag", "upsample_nearest2d")


@pytest.mark.parametrize("case", [*CASES, call("fmax.out", F("A"), F("B"), out=F("0"))], ids=repr)
def test_rule_agrees_with_torch_at_every_size(case):
    sample = Sample(case)
    report = sample.analysis.to_dict()
    assert not report["notes"]
    assert all(
        value["dtype"] and (value["shape"] is not None or "cases" in value) for value in report["values"].values()
    )
    unknown = [name for name, symbol in report["symbols"].items() if symbol["kind"] == "unknown"]
    assert not unknown or any(name in case.name for name in MAY_BE_UNKNOWN)

    ran = [check for _, check in sample.checks(24) if check.error is None]
    assert any(check.ok for check in ran)
    assert not [violation for check in ran for violation in check.violations if violation.kind != "assumption"]

    for result, argument in sample.shared:
        assert argument in effects_of(sample.program.graph.producer(result).operator).shared


def test_out_of_a_result_that_the_kernel_skips_is_unknown():
    outs = {"solution": F("0"), "residuals": F("1,0"), "rank": I("0"), "singular_values": F("0")}
    sample = Sample(call("linalg_lstsq.out", F("2,3"), F("2,1"), **outs))
    assert sample.examples["y0_1"].shape == (1, 0)
    assert [sample.analysis.shape(f"y0_{at}") for at in range(4)] == [(3, 1), None, (), (0,)]


def test_a_negative_length_that_istft_accepts_is_unknown():
    sample = Sample(call("istft", C("5,B"), 5, center=False, length=-1, return_complex=True))
    assert sample.analysis.shape("y0_0") is None


def test_every_core_aten_operator_has_a_rule():
    core = [name for name, each in overloads().items() if torch.Tag.core in each.tags]
    assert len(core) > 150
    assert [name for name in core if rules.find(Operator(name, "aten", 0, {}, 1)) is None] == []


def test_promotion_is_torchs():
    names = "bool uint8 int8 int32 int64 float16 bfloat16 float32 float64 complex64 complex128".split()  # noqa: SIM905
    tensors = [
        (Tensor(name, shape), torch.zeros(shape, dtype=getattr(torch, name))) for name in names for shape in ((), (2,))
    ]
    numbers = [
        (Number(name, ()), x) for name, x in (("bool", True), ("int64", 1), ("float64", 1.0), ("complex128", 1j))
    ]
    for ours, theirs in tensors:
        for other, their_other in tensors + numbers:
            expected = str(torch.result_type(theirs, their_other)).removeprefix("torch.")
            assert result_type(ours, other) == (None if expected == "complex32" else expected), (ours, other)
