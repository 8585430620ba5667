import csv
import io
import json
from urllib.parse import unquote

import pytest

import symshape
from symshape.memory import planner
from tests.explain.sample_graphs import growing_loop
from tests.memory.plans import BRANCHES, CHAIN, MASKED
from tests.texts import model

BOUNDS = ("--dim", "B=1..8", "--dim", "S=1..16")


def test_the_table_says_how_much_where_and_on_what_condition(command):
    status, out, err = command("plan", MASKED, "--dim", "N=0..1000", "--assume", "n <= 16")
    assert (status, err) == (0, "")
    for part in ("192 bytes, aligned to 64; at the lower bound", "12*n", "at Compress_0  n <= 16", "N <= 1000", "kept"):
        assert part in out


def test_all_lists_the_tensors_inside_workspaces(command):
    assert "If_1/else_branch/e" in command("plan", BRANCHES, "--dim", "N=4", "--all")[1]


def test_json_is_the_python_plan(command):
    expected = symshape.infer(model(*CHAIN), dims={"B": (1, 8), "S": (1, 16)}).plan(16, in_place=True).to_dict()
    out = command("plan", CHAIN, *BOUNDS, "--alignment", "16", "--in-place", "--format", "json")[1]
    assert json.loads(out) == expected


def test_csv_has_half_open_lifetimes(command):
    rows = ["id,lower,upper,size,offset", "a,0,2,512,0", "b,1,3,512,512", "c,2,3,512,0"]
    assert command("plan", CHAIN, *BOUNDS, "--format", "csv")[1].split() == rows


def test_names_stay_text_in_csv_and_in_the_table(command):
    names = ["=1+1", "@sum", "-x", "+x", " =x", "a,b", 'say "hi"', "two\nlines", "\x1b[2J", "100%", "/conv/out:0"]
    g = symshape.GraphBuilder()
    x = g.input("x", "float32", [4])
    for name in names:
        x = g.op("Relu", x, outputs=[name], name=name)
    text = command("plan", g.to_onnx(), "--format", "csv")[1]
    ids = [row["id"] for row in csv.DictReader(io.StringIO(text))]
    assert (list(map(unquote, ids)), ids[-1]) == (names, names[-1])
    assert all(line.count(",") == 4 and line[0] not in '=+-@ "' for line in text.splitlines())
    assert "\x1b" not in "".join(command("plan", g.to_onnx(), "--all", "--budget", "1")[1:])


def test_the_format_follows_the_output_file(command, tmp_path):
    assert command("plan", CHAIN, *BOUNDS, "-o", "plan.h", "--prefix", "net") == (0, "", "")
    assert "#define NET_ARENA_BYTES 1024" in (tmp_path / "plan.h").read_text()


def test_over_budget_exits_1_and_writes_no_header(command, tmp_path):
    assert command("plan", CHAIN, *BOUNDS, "--budget", "1KiB")[0] == 0
    status, out, err = command("plan", CHAIN, *BOUNDS, "--budget", "1 KB")
    assert (status, "1,024 bytes" in out, "'a': 512 bytes (4*B*S)" in err) == (1, True, True)
    assert command("plan", CHAIN, *BOUNDS, "--budget", "1KB", "-o", "plan.h")[0] == 1
    assert not (tmp_path / "plan.h").exists()


def test_maximize_gives_the_size_and_its_plan(command):
    out = command("plan", CHAIN, "--dim", "S=16", "--budget", "1600", "--maximize", "B", "--format", "json")[1]
    assert (json.loads(out)["maximized"], json.loads(out)["arena_bytes"]) == ({"B": 12}, 1536)


def test_at_gives_the_plan_for_given_sizes_or_refuses_them(command):
    assert json.loads(command("plan", CHAIN, *BOUNDS, "--at", "B=2,S=8", "--format", "json")[1])["arena_bytes"] == 128
    assert command("plan", CHAIN, *BOUNDS, "--at", "B=9,S=8")[0] == 1


def test_an_unbounded_model_gets_a_formula_and_the_flag_that_would_bound_it(command):
    status, out, err = command("plan", CHAIN, "--format", "json")
    assert (status, json.loads(out)["peak"]["formula"], "--dim B=1..N" in err) == (0, "8*B*S", True)
    assert "--dim S=1..N" in command("plan", CHAIN)[1]
    assert [command("plan", CHAIN, *flags)[0] for flags in (("--budget", "1GiB"), ("--format", "c"))] == [1, 2]


@pytest.mark.parametrize("flags", [("--maximize", "B"), ("--budget", "lots"), ("--alignment", "3"), ("--prefix", "p")])
def test_bad_usage_exits_2(command, flags):
    status, out, err = command("plan", CHAIN, *BOUNDS, *flags)
    assert (status, out, err.startswith("error: ")) == (2, "", True)


@pytest.mark.parametrize(
    ("graph", "flags"), [(CHAIN, BOUNDS), (BRANCHES, ()), (growing_loop(), ("--dim", "P=1..4,steps=0..5"))]
)
def test_check_runs_the_model_inside_the_arena(command, graph, flags):
    status, out, _ = command("check", graph, "--plan", "--runs", "4", *flags)
    assert (status, "gave the same results as a plain run" in out) == (0, True), out


def test_check_finds_a_plan_that_is_too_small(command, monkeypatch):
    monkeypatch.setattr(planner, "worst_case", lambda size: size.most // 2)
    status, out, _ = command("check", CHAIN, "--plan", "--dim", "B=2", "--dim", "S=4", "--runs", "1")
    assert (status, "'a' takes 32 bytes, but has room for 16" in out) == (1, True)


def test_check_only_measures_where_the_runtime_keeps_its_own_memory(command):
    status, out, _ = command("check", CHAIN, "--plan", "--runs", "2", "--runtime", "onnxruntime", *BOUNDS)
    assert (status, "every tensor fit" in out, "no results were compared" in out) == (0, True, True)


def test_the_table_gives_the_whole_footprint_and_the_shapes_that_run(command):
    flags = (*BOUNDS, "--assume", "B*S <= 32", "--budget", "256")
    status, out, _ = command("plan", CHAIN, *flags)
    text = " ".join(out.split())
    assert (status, "--include weights,inputs" in text) == (0, True)
    for part in ("total 384 bytes; over the budget of 256", "x:1x1", "x:8x4", "S=16 can run", "its own allocator"):
        assert part in text
    assert command("plan", CHAIN, *flags, "--include", "weights,inputs")[0] == 1


def test_maximize_shows_progress_only_on_a_terminal(command, monkeypatch):
    flags = ("--budget", "1200", "--include", "inputs", "--maximize", "B,S", "--alignment", "1")
    status, out, err = command("plan", CHAIN, *flags)
    assert (status, "B=10, S=10" in out, err) == (0, True, "")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert "trying B and S up to 10" in command("plan", CHAIN, *flags)[2]
