import functools

import pytest

import symshape
from symshape.check.checker import Checker

torch = pytest.importorskip("torch")

from tests.frontends.models import MODELS  # noqa: E402

OUTPUTS = {
    "bert": [["batch", "seq", "32"], ["batch", "32"]],
    "llama": [["batch", "seq", "50"], *[["batch", "2", "seq + past", "8"]] * 2],
    "resnet": [["batch", "8", "(height + 7)//8", "(width + 7)//8"], ["batch", "10"]],
    "vit": [["batch", "(height//8)*(width//8) + 1", "32"], ["batch", "10"]],
    "unet": [["batch", "2", "height", "width"]],
    "moe": [["batch", "seq", "32"], ["batch*seq", "32"]],
    "detection": [["n", "4"], ["n"], ["n"]],
    "ctc": [["index1"]],
}


@functools.cache
def exported(name):
    return MODELS[name].export()


def assert_solved(name, analysis):
    report, model = analysis.to_dict(), MODELS[name]
    assert report["notes"] == []
    assert all(value["dtype"] and None not in value["max_shape"] for value in report["values"].values())
    for output, expected in zip(report["outputs"], OUTPUTS[name], strict=True):
        for ours, theirs in zip(report["values"][output]["shape"], expected, strict=True):
            assert analysis.decide(f"{ours} == {theirs}")
    least = {dim: low for dim, (low, _) in model.bounds.items()}
    ran = 0
    for sizes in ({}, least, {dim: size + 3 for dim, size in least.items()}):
        check = analysis.check({key: x.numpy() for key, x in zip(model.shapes, model.inputs(**sizes))})
        # At size 1, an assert that torch added may stop the run; it must then be a listed requirement.
        assert check.ok or (check.error and check.violations[0].kind == "requirement"), check
        ran += check.ok
    assert ran >= 2


@pytest.mark.parametrize("name", MODELS)
def test_model_is_resolved_bounded_and_checked(name):
    assert_solved(name, symshape.infer(exported(name)))


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", ["resnet", "moe", "detection", "ctc"])
def test_decomposed_model_is_too(name):
    assert_solved(name, symshape.infer(exported(name).run_decompositions()))


@pytest.mark.parametrize("name", MODELS)
def test_saved_program_reads_and_runs_as_the_live_one(name, tmp_path):
    model, path = MODELS[name], tmp_path / "model.pt2"
    torch.export.save(exported(name), path)
    live, saved = symshape.infer(exported(name)), symshape.infer(path)
    assert {key: value["max_shape"] for key, value in saved.to_dict()["values"].items()} == {
        key: value["max_shape"] for key, value in live.to_dict()["values"].items()
    }
    assert f"{next(iter(model.shapes))}_0" in saved.to_dict()["symbols"]

    from symshape.runtime.interface import Observer

    feeds = {key: x.numpy() for key, x in zip(model.shapes, model.inputs())}
    ours = Checker(saved._result).runtime.run(feeds, Observer()).values()
    theirs = model.build()(*model.inputs())
    for got, expected in zip(ours, theirs if isinstance(theirs, tuple) else [theirs], strict=True):
        torch.testing.assert_close(torch.from_numpy(got), expected)


def test_explanation_shows_the_users_source_line():
    text = str(symshape.infer(exported("moe")).why("n"))
    assert "models.py:" in text
    assert "rows = torch.nonzero(choice == number)[:, 0]" in text


def test_plan_has_an_arena():
    assert symshape.infer(exported("moe")).plan().to_dict()["arena_bytes"] >= 4 * 8 * 128 * 32
