"""The generator and its kernels are themselves held against onnx.checker and onnxruntime."""

import numpy as np
import onnx

from tests.random_graphs import generate
from tests.random_graphs.executor import Program
from tests.random_graphs.generator import operators_in
from tests.random_graphs.inputs import input_sizes
from tests.random_graphs.rewrites import random_nodes
from tests.random_graphs.second_opinion import CannotLoad, run_in_onnxruntime
from tests.random_graphs.trial import Case, executions


def test_a_seed_decides_the_model_and_its_inputs():
    first, second = generate(7), generate(7)
    assert first.model == second.model != generate(8).model
    np.testing.assert_equal(first.input_sets, second.input_sets)


def test_graphs_are_valid_and_run_on_their_first_inputs():
    operators, sizes = set(), set()
    for seed in range(150):
        sample = generate(seed, None if seed < 120 else ["extremes"])
        assert 3 <= len(sample.model.graph.node) <= 30
        assert random_nodes(sample.model) or Program(sample.model).run(sample.input_sets[0]).failed_at is None
        for output in sample.model.graph.output:  # The checker wants a shape, which the generator leaves unsaid.
            output.type.tensor_type.shape.SetInParent()
        onnx.checker.check_model(sample.model)
        operators |= operators_in(sample.model.graph)
        sizes |= {size for feeds in sample.input_sets for size in input_sizes(sample.model, feeds).values()}
    assert {"If", "Loop", "Scan", "NonZero", "Reshape", "Slice", "Conv", "UniqueConsecutive"} <= operators
    assert {"OptionalGetElement", "RandomUniformLike", "BitShift"} <= operators
    assert {0, 1, 2} <= sizes


def test_kernels_succeed_and_fail_with_onnxruntime():
    outcomes = set()
    for seed in range(60):
        sample = generate(seed)
        if random_nodes(sample.model):
            continue
        runs = list(executions(Case(sample.model, sample.input_sets)))
        try:
            results = [run_in_onnxruntime(sample.model, feeds) for feeds, _ in runs]
        except CannotLoad:
            continue
        for (_, run), theirs in zip(runs, results):
            failed = isinstance(theirs, str)
            outcomes.add(failed)
            assert failed == (run.failed_at is not None), (seed, theirs)
            for name in () if failed else theirs:
                if isinstance(theirs[name], np.ndarray):
                    np.testing.assert_allclose(run.frame.values[name], theirs[name], atol=1e-4, strict=True)
    assert outcomes == {True, False}
