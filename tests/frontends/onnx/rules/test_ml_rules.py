"""The rules for ai.onnx.ml, against onnxruntime."""

import numpy as np
import pytest
from onnx import numpy_helper

from tests.frontends.onnx.rules.one_node import Node, assert_agrees_with_runtime, floats, ints

STUMP = {
    "nodes_treeids": [0, 0, 0], "nodes_nodeids": [0, 1, 2], "nodes_featureids": [0, 0, 0],
    "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"], "nodes_values": [0.5, 0.0, 0.0], "nodes_truenodeids": [1, 0, 0],
    "nodes_falsenodeids": [2, 0, 0],
}  # fmt: skip


def ml(name, *operands, **attributes):
    return Node(f"ai.onnx.ml:{name}", *operands, **attributes)


def leaves(kind):
    return {f"{kind}_treeids": [0, 0], f"{kind}_nodeids": [1, 2], f"{kind}_ids": [0, 0], f"{kind}_weights": [0.2, 0.8]}


def support_vectors(classes, probabilities):
    pairs = classes * (classes - 1) // 2
    return {
        "classlabels_ints": list(range(classes)), "vectors_per_class": [1] * classes, "rho": [0.0] * pairs,
        "support_vectors": [1.0] * (2 * classes), "coefficients": [1.0] * (classes * (classes - 1)),
        "kernel_params": [1.0, 0.0, 3.0], "kernel_type": "RBF",
    } | ({"prob_a": [1.0] * pairs, "prob_b": [1.0] * pairs} if probabilities else {})  # fmt: skip


NODES = [
    *[ml("ArrayFeatureExtractor", f"{x} {indices}") for x in ("[F]", "l[B,F]", "[A,B,F]")
      for indices in ("l[K]", "l[K,2]")],
    ml("Binarizer", "[B,F]"),
    ml("Imputer", "[B,F]", imputed_value_floats=[0.0]),
    ml("Normalizer", "l[B,F]", norm="L1"),
    ml("Scaler", "d[B,F]", scale=[1.0, 2.0], offset=[0.0, 0.0]),
    ml("CategoryMapper", "l[B,F]", cats_int64s=[0], cats_strings=["a"]),
    ml("LabelEncoder", "t[B]", classes_strings=["a"]),
    ml("LabelEncoder", "t[B]", keys_strings=["a"], values_int64s=[3], version=2),
    ml("LabelEncoder", "l[B]", keys_int64s=[1], values_floats=[3.0], version=2),
    ml("LabelEncoder", "[B]", keys_floats=[1.0], values_strings=["a"], version=4),
    ml("OneHotEncoder", "t[B,F]", cats_strings=["a", "b", "c"]),
    ml("FeatureVectorizer", "[B,F] [B,2]", inputdimensions=[3, 2]),
    ml("FeatureVectorizer", "[F]", inputdimensions=[3]),
    *[ml("LinearRegressor", x, coefficients=[1.0] * 6, targets=3) for x in ("[B,2]", "[2]")],
    ml("SVMRegressor", "[B,2]", coefficients=[1.0, 1.0], rho=[0.0], kernel_params=[0.0] * 3),
    *[
        ml("LinearClassifier", "[B,2]", outputs=2, coefficients=[1.0] * 2 * planes, intercepts=[0.0] * planes, **labels)
        for planes, labels in ((1, {"classlabels_ints": [0, 1]}), (3, {"classlabels_strings": ["a", "b", "c"]}))
    ],
    *[ml("SVMClassifier", "[B,2]", outputs=2, **support_vectors(n, given)) for n in (2, 3, 4) for given in (0, 1)],
    ml("TreeEnsembleRegressor", "d[B,F]", n_targets=2, version=3, **STUMP, **leaves("target")),
    *[
        ml("TreeEnsembleClassifier", x, outputs=2, classlabels_int64s=labels, version=3, **STUMP, **leaves("class"))
        for x, labels in (("[B,F]", [0, 1]), ("[B,2]", [4, 5, 6]))
    ],
    ml(
        "TreeEnsemble", "[B,F]", version=5, n_targets=2, tree_roots=[0], nodes_featureids=[0], nodes_truenodeids=[0],
        nodes_falsenodeids=[1], nodes_trueleafs=[1], nodes_falseleafs=[1], leaf_targetids=[0, 1],
        nodes_modes=numpy_helper.from_array(ints(0, dtype=np.uint8)), nodes_splits=numpy_helper.from_array(floats(0.5)),
        leaf_weights=numpy_helper.from_array(floats(1, 2)),
    ),
]  # fmt: skip


@pytest.mark.parametrize("node", NODES, ids=repr)
def test_shapes_dtypes_and_requirements_agree_with_onnxruntime(node):
    assert_agrees_with_runtime(node)
