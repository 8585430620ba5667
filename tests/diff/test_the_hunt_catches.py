"""The hunt's comparison notices a wrong verdict of either kind."""

import numpy as np

from symshape.diff.findings import Finding, Findings
from tests.random_graphs.diffs import is_shown, missed
from tests.texts import model

OLD = model("(float[A, B] x) => (float[] y)", "y = Identity(x)")
NEW = model("(float[A, B] x) => (float[] y)", "y = Transpose(x)")


def feeds(*shape):
    return {"x": np.ones(shape, np.float32)}


def test_an_example_must_show_its_difference():
    finding = Finding("output_size", "y", "")
    assert is_shown(finding, OLD, NEW, feeds(1, 2))
    assert not is_shown(finding, OLD, NEW, feeds(2, 2))


def test_a_pass_must_give_the_same_shapes():
    assert missed(Findings(), OLD, NEW, feeds(1, 2))
    assert not missed(Findings(), OLD, OLD, feeds(1, 2))
