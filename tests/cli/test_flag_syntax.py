"""A flag is read as it was meant, or refused."""

import json
import shlex

import pytest

import symshape
from tests.texts import model

MODEL = model('(float[B, S] x, float["a.b", a_b] z, float[N] v) => (y)', "y = Relu(x)")


@pytest.fixture
def run(command):
    def run(flags, name="explain"):
        status, out, err = command(name, None if "--op" in flags else MODEL, "--format", "json", *shlex.split(flags))
        return json.loads(out) if status == 0 else (status, err)

    return run


@pytest.mark.parametrize(
    ("text", "name", "lower", "most"),
    [
        ("S<=512", "S", "0", 512),
        ("S < 512", "S", "0", 511),
        ("S>=1", "S", "1", None),
        ("S!=0", "S", "1", None),
        ("S==4", "S", "4", 4),
        ("1<=S<=8,B=2", "S", "1", 8),
        ("S = 2 .. 8", "S", "2", 8),
        ("a.b=..7", "a_b_2", "0", 7),
        ("a.b=..7", "a_b", "0", None),
    ],
)
def test_a_bound_is_read_as_meant(run, text, name, lower, most):
    symbol = run(f"--dim '{text}'")["symbols"][name]
    assert (symbol["lower"], symbol["max"]) == (lower, most)


@pytest.mark.parametrize(
    ("text", "dims"),
    [
        *[(f"{word},{word}", ["x_0", "x_1"]) for word in ("None", "none", "?", "-1", "_", "*", "null")],
        ("2x3x4", ["2", "3", "4"]),
        ("0x3", ["0", "3"]),
        ("-1X3", ["x_0", "3"]),
        ("['batch', 3, None]", ["batch", "3", "x_2"]),
        ("(3,)", ["3"]),
        ("(N+1)//2,(N+1)", ["(N + 1)//2", "N + 1"]),
        ("B,HxW", ["B", "HxW"]),
        ("max_len", ["max_len"]),
        ("a.b,batch-size", ["a_b_2", "batch_size"]),
        ("[]", []),
        ("...", None),
    ],
)
def test_a_shape_is_read_as_meant(run, text, dims):
    assert run(f'--shape "x={text}"')["values"]["x"]["shape"] == dims


DIMS = "S+=1 S:=1 S=<5 S=>5 -S=3 S=1..=8 S=1..<8 S=1-8 S=1-N S=1:8 S=1-2**9 S=-1 S=1..-1 S=1,024 S=True B*S=8 a[b]=1 ,"
SHAPES = "Bx3xHxW BxS batchx3 NC 2*3 1..8,3 1-8,3 1:8,3 2,,3 2;3 1,024 2*Q,3 Q-1,3 dyn,dyn ...,3 {B,3} B=2,3 0x3,2"


@pytest.mark.parametrize(
    "flags",
    [
        *[f"--dim='{text}'" for text in DIMS.split()],
        *[f"--shape 'x={text}'" for text in (*SHAPES.split(), "2.0,3", "2 3", "B S", "float32[B,3]")],
        "--shape x=1,2 --shape x=3,4",
        "--at B=1,S=1,a.b=1,a_b=1,N=1,B=2",
        "--at 'B<=1,S=1,a.b=1,a_b=1,N=1'",
        "--assume 'S<=1,024'",
        "--assume 'S==1 or 2'",
        "--op Flatten float32[B,S] --attr axis=0 --attr axis=1",
        "--op Relu float32[Bx3]",
        "--op Relu float32[2*B]",
        "--op Neg int32=[1.5]",
        "--op com.microsoft.FusedMatMul float32[2,2] float32[2,2] --attr transb=1",
        "--op NegativeLogLikelihoodLoss float32[3,2] int64[3] --attr reduction=None",
        "--op ai.onnx.Squeeze float32[1,1] --attr axes=0,",
    ],
)
def test_what_is_unclear_is_refused(run, flags):
    assert run(flags)[0] == 2


def test_an_operator_takes_the_attributes_that_it_passes_on_or_ignores(run):
    report = run("--op com.microsoft.FusedConv float32[1,1,9] float32[1,1,3] --attr strides=2, --attr activation=Relu")
    assert report["values"]["y"]["shape"] == ["1", "1", "4"]


@pytest.mark.parametrize(
    "flags",
    [
        "BitShift uint8=[8] uint8=[1] --attr direction=left",
        "Resize float32[2,4] _ _ [4,4] --attr keep_aspect_ratio_policy=not-larger",
        "ImageDecoder uint8[N] --attr pixel_format=grayscale",
    ],
)
def test_a_misspelled_choice_is_named(run, flags):
    assert "must be one of" in run(f"--op {flags}")[1]


@pytest.mark.parametrize("flags", ["--budget 1.5", "--budget 64.000", "--budget 1MB --maximize B --maximize S"])
def test_an_unclear_budget_is_refused(run, flags):
    assert run(f"--dim B=1..2,S=1..2 {flags}", "plan")[0] == 2


@pytest.mark.parametrize(
    "options",
    [
        *[{"dims": {key: 4}} for key in ("S<", "S<=", "-S", ("a", "b"))],
        {"dims": {"S": (1, -1)}},
        *[{"shapes": {"x": dims}} for dims in ([..., 3], [(1, 8), 3], {2, 3}, b"23", ["2x3"], ["B,S"], ["1..8", 3])],
        {"shapes": [("x", [2, 3])]},
        {"assume": {"S > 1": False}},
    ],
)
def test_python_refuses_the_same(options):
    with pytest.raises(symshape.SymshapeError) as raised:
        symshape.infer(MODEL, **options)
    assert not isinstance(raised.value, symshape.ShapeError)
