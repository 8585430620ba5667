import json
import os
import subprocess
import sys
from functools import partial

import onnx
import pytest

from tests.explain import sample_graphs as graphs

BOUNDS = ("--dim", "B=1..8,S=1..512")


@pytest.fixture
def explain(command):
    return partial(command, "explain")


def test_advice_names_flags(explain):
    assert "pass --dim B=1..N --dim S=1..N" in explain(graphs.nonzero())[1]
    assert "1 <= B <= 8, from --dim B=1..8" in explain(graphs.nonzero(), "idx", *BOUNDS)[1]


def test_all_lists_every_value(explain):
    assert "down0:" not in explain(graphs.unet())[1]
    assert "down0: float32[B, 1, H//2]" in explain(graphs.unet(), "--all")[1]


def test_at_gives_numbers_and_ranges(explain):
    assert "idx: int64[2, n]  -> int64[2, 0..14]" in explain(graphs.nonzero(), "--at", "B=2,S=7")[1]
    report = json.loads(explain(graphs.nonzero(), "idx", "--at", "B=2", "--at", "S=7", "--format", "json")[1])
    assert report["at"]["shapes"] == {"x": [2, 7], "idx": [2, {"min": 0, "max": 14}]}
    assert [step["size"] for step in report["why"][0]["steps"]] == ["n", "B", "S"]


@pytest.mark.parametrize("flags", [("--dim", "H=33"), ("--at", "B=1,H=33"), ("--assume", "H == 33")])
def test_a_size_that_cannot_run_is_a_no(explain, flags):
    status, output, errors = explain(graphs.unet(), *flags)
    assert (status, output) == (1, "")
    assert all(part in errors for part in ("Concat 'join'", "H % 4 == 0", "H=32", "H=36"))


def test_an_error_names_only_the_flag_involved(explain):
    assert "it needs H % 4 == 0, but --dim H=33 was given" in explain(graphs.unet(), "--dim", "B=2,H=33")[2]


@pytest.mark.parametrize(
    ("claim", "verdict", "status"), [("n <= 4096", "always", 0), ("n > B*S", "never", 1), ("n < 100", "depends", 1)]
)
def test_prove_gives_a_verdict_and_a_real_counterexample(explain, claim, verdict, status):
    assert explain(graphs.nonzero(), *BOUNDS, "--prove", claim)[1].startswith(f"{claim}: {verdict}\n")
    found, output, _ = explain(graphs.nonzero(), *BOUNDS, "--prove", claim, "--format", "json")
    (proof,) = json.loads(output)["proofs"]
    assert (found, proof["verdict"]) == (status, verdict)
    if verdict != "always":
        assert eval(f"not ({claim}) and 0 <= n <= B*S and 1 <= B <= 8 and 1 <= S <= 512", proof["counterexample"])


def test_a_claim_about_an_unknown_size_is_not_known(explain):
    model = graphs.parsed("g (float[N] x) => (float[?, ?] y) { a = my.Frobnicate(x)\n y = Flatten(a) }")
    status, output, _ = explain(model, "--prove", "flatten_0 <= N")
    assert (status, output.splitlines()[0]) == (1, "flatten_0 <= N: not known")


@pytest.mark.parametrize(
    ("operator", "expected"),
    [
        ("UniqueConsecutive int64[B,T] --attr axis=1", "y0: int64[B, u]"),
        ("Reshape float32[B,S,64] [0,-1]", "y: float32[B, 64*S]"),
        ("Conv float32[B,3,H,W] float32[8,3,1,1] --attr strides=2,1", "y: float32[B, 8, (H + 1)//2, W]"),
        ("Resize float32[B,H] _ [1.0,2.0] --attr mode=linear", "y: float32[B, 2*H]"),
        ("Gather float32[B,S] -1 --attr axis=1", "y: float32[B]"),
        ("Gather float32[B,S] int32=[0,0]", "y: float32[2, S]"),
        ("Split float32[B,5] [2,3] --attr axis=1", "y1: float32[B, 3]"),
        ("Unique float32[N]", "y3: int64[u]"),
        ("Cast float32[] --attr to=int8", "y: int8[]"),
        ("Shape float32[B,S]", "y: int64[2]  holding [B, S]"),
        ("com.microsoft.Gelu float16[B]", "y: float16[B]"),
    ],
)
def test_one_operator(explain, operator, expected):
    status, output, _ = explain(None, "--op", *operator.split())
    assert status == 0
    assert expected in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "give a MODEL"),
        ("--op NonZro float32[B]", "did you mean 'NonZero'"),
        ("--op Softmax float32[B] --attr axsi=0", "did you mean 'axis'"),
        ("--op Relu float32[B", "cannot read the operand"),
        ("--op Relu [[1],[2,3]]", "cannot store"),
        ("--op Relu float32[B] --dim B=1-8", "write it as --dim B=1..8"),
        ("--op Relu float32[B] --at B=two", "must be a whole number"),
        ("--op Relu float32[B] --prove B", "not a condition"),
        ("model.onnx --attr axis=1", "--op, which was not given"),
    ],
)
def test_bad_usage_is_one_message(explain, arguments, message):
    status, output, errors = explain(None, *arguments.split())
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert message in errors


def test_the_name_of_the_output_file_picks_the_format(explain, tmp_path):
    for name, start in (("a.html", "<!DOCTYPE html>"), ("a.json", '{"format": 1'), ("a.txt", "model.onnx")):
        assert explain(graphs.nonzero(), "-o", str(tmp_path / name)) == (0, "", "")
        assert (tmp_path / name).read_text().startswith(start)


@pytest.mark.parametrize("arguments", [(), ("--all",), ("*",), ("misspelt",)])
def test_names_cannot_drive_the_terminal(explain, arguments):
    _, output, errors = explain(graphs.nonzero(graphs.HOSTILE), *arguments)
    assert "\\x1b[2J\\u202e\\n" in output + errors
    assert (output + errors).replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("is_terminal", "no_color", "is_coloured"), [(True, "", True), (True, "1", False), (False, "", False)]
)
def test_colour_is_for_terminals_that_want_it(explain, monkeypatch, is_terminal, no_color, is_coloured):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setenv("TERM", "xterm")
    assert ("\x1b[1m" in explain(graphs.nonzero())[1]) == is_coloured


def test_a_summary_survives_ascii_and_imports_nothing_heavy(tmp_path):
    onnx.save(graphs.nonzero("\u4e2d"), tmp_path / "model.onnx")
    command = [sys.executable, "-X", "importtime", "-m", "symshape", "explain", tmp_path / "model.onnx", *BOUNDS]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "\\u4e2d: int64[2, n]" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "symshape.explain.wording" in imported
    assert not imported & {"sympy", "z3", "torch", "symshape.explain.page", "symshape.explain.derivation"}


def test_a_page_shows_progress_only_on_a_terminal(explain, monkeypatch):
    assert explain(graphs.nonzero(), "--format", "html")[2] == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    shown = explain(graphs.nonzero(), "--format", "html")[2]
    assert "explaining value 1 of" in shown and shown.endswith("\r\x1b[K")
