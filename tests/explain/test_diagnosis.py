import pickle

import pytest

from symshape import ShapeError, infer
from tests.explain import sample_graphs as graphs


def failure(model, **request):
    with pytest.raises(ShapeError) as caught:
        infer(model, **request)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    return [line.strip() for line in str(caught.value).splitlines()]


def test_a_fixed_size_that_cannot_run_is_told_in_the_users_symbols():
    assert failure(graphs.unet(), dims={"B": 2, "H": 33})[:4] == [
        "Concat 'join' cannot run on float32[B, 1, 4*(H//4)] and float32[B, 1, H]",
        "the other dims must match",
        "it needs H % 4 == 0, but H == 33 was assumed",
        "the nearest sizes that run are H=32 and H=36",
    ]


def test_a_range_with_no_size_that_runs_gives_the_sizes_around_it():
    assert "the nearest sizes that run are H=32 and H=36" in failure(graphs.unet(), dims={"H": (33, 35)})


def test_a_size_against_a_constant_names_the_constant():
    lines = failure(graphs.classifier(), shapes={"x": [1, "C", 8]}, dims={"C": 3})
    assert lines[-2:] == ["pinned by constant 'filters' (float32[2, 4, 2])", "the nearest size that runs is C=4"]


def test_numbers_that_disagree_are_traced_and_no_others():
    lines = failure(graphs.classifier(), shapes={"x": ["B", 3, 8]})
    assert lines[lines.index("where") + 1 :] == [
        "3  axis 1 of input 'x', as declared",
        "4  axis 1 of constant 'filters'",
    ]


def test_requirements_that_clash_name_both_nodes():
    model = graphs.parsed("""
        clash (float[N] x) => (float[?, ?] y, float[?] z) <int64[2] pairs = {-1, 2}, int64[1] three = {3}> {
            [pair] y = Reshape(x, pairs)
            [triple] z = Reshape(x, three)
        }""")
    lines = failure(model)
    assert lines[0] == "Reshape 'triple' cannot run on float32[N] and int64[1] = [3]"
    assert "it needs N == 3, but that clashes with N % 2 == 0 (needed by Reshape 'pair')" in lines
