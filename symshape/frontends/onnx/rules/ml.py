"""The operators of classical machine learning, in the domain ai.onnx.ml."""

from __future__ import annotations

from functools import partial

from symshape.engine import Floats, Ints, Op, Strings
from symshape.expr import Dim, ge
from symshape.frontends.onnx.rules import table
from symshape.frontends.onnx.rules.elementwise import same_type
from symshape.ir import Batch, Constant, Map, Sequence, Span, Tensor

rule = partial(table.rule, domain="ai.onnx.ml")

rule("Binarizer", elementwise=True)(same_type)
rule("Imputer", elementwise_in_first=True)(same_type)


@rule("Normalizer", batch=Batch())
def normalizer(op: Op, x: Tensor) -> Tensor:
    return Tensor("float32", x.dims)


@rule("Scaler", elementwise_in_first=True)
def scaler(op: Op, x: Tensor, *, scale: Floats = ()) -> Tensor:
    if len(scale) > 1 and x.dims:
        op.require_equal(x.dims[:2][-1], len(scale), "it needs one scale for each feature")
    return Tensor("float32", x.dims)


@rule("ArrayFeatureExtractor")
def array_feature_extractor(op: Op, x: Tensor, indices: Tensor) -> Tensor:
    op.require(ge(indices.size, 1), "it needs at least one index")
    return Tensor(x.dtype, (*(op.require_rank(x, 1, -1)[:-1] or (1,)), indices.size))


@rule("CategoryMapper", "LabelEncoder", elementwise=True)
def category_mapper(op: Op, x: Tensor) -> Tensor:
    return Tensor(x.dtype and ("int64" if x.dtype == "string" else "string"), x.dims)


@rule("LabelEncoder", since=2, elementwise=True)
def label_encoder(
    op: Op,
    x: Tensor,
    *,
    values_tensor: Constant | None = None,
    values_int64s: Ints = (),
    values_floats: Floats = (),
    default_int64: int = -1,
    default_tensor: Constant | None = None,
) -> Tensor:
    if values_tensor is not None:
        return Tensor(values_tensor.tensor.dtype, x.dims)
    if values_int64s:
        values = (*values_int64s, default_int64)
        return Tensor("int64", x.dims, None, None if default_tensor else Span(min(values), max(values)))
    return Tensor("float32" if values_floats else "string", x.dims)


@rule("OneHotEncoder")
def one_hot_encoder(op: Op, x: Tensor, *, cats_int64s: Ints = (), cats_strings: Strings = ()) -> Tensor:
    return Tensor("float32", (*x.shape, len(cats_int64s or cats_strings)))


@rule("FeatureVectorizer")
def feature_vectorizer(op: Op, first: Tensor, *others: Tensor, inputdimensions: Ints) -> Tensor:
    return Tensor("float32", (_rows(op, first), sum(inputdimensions)))


@rule("DictVectorizer")
def dict_vectorizer(op: Op, x: Map, *, int64_vocabulary: Ints = (), string_vocabulary: Strings = ()) -> Tensor:
    return Tensor(x.dtype, (1, len(int64_vocabulary or string_vocabulary)))


@rule("CastMap")
def cast_map(op: Op, x: Map, *, cast_to: str = "TO_FLOAT", map_form: str = "DENSE", max_map: int = 1) -> Tensor:
    dtype = {"TO_FLOAT": "float32", "TO_INT64": "int64", "TO_STRING": "string"}.get(cast_to)
    is_dense = op.choice("map_form", map_form, "DENSE", "SPARSE") == "DENSE"
    return Tensor(dtype, (1, op.data_size(0, None, "the entries of the map") if is_dense else max_map))


@rule("ZipMap")
def zip_map(op: Op, x: Tensor, *, classlabels_int64s: Ints = (), classlabels_strings: Strings = ()) -> Sequence:
    labels = len(classlabels_int64s or classlabels_strings)
    op.require_equal(op.require_rank(x, 1, 2)[-1], labels, "it needs one score for each label")
    return Sequence("map", _rows(op, x))


@rule("LinearRegressor", batch=Batch())
def linear_regressor(op: Op, x: Tensor, *, targets: int = 1) -> Tensor:
    return Tensor("float32", (_rows(op, x), targets))


@rule("SVMRegressor", batch=Batch())
def svm_regressor(op: Op, x: Tensor) -> Tensor:
    return Tensor("float32", (_rows(op, x), 1))


@rule("TreeEnsembleRegressor", "TreeEnsemble", batch=Batch())
def tree_ensemble(op: Op, x: Tensor, *, n_targets: int) -> Tensor:
    return Tensor(x.dtype if op.node.operator.name == "TreeEnsemble" else "float32", (_rows(op, x), n_targets))


@rule("LinearClassifier", batch=Batch())
def linear_classifier(
    op: Op, x: Tensor, *, intercepts: Floats = (), classlabels_ints: Ints = (), classlabels_strings: Strings = ()
) -> list[Tensor]:
    labels = classlabels_strings or classlabels_ints
    if not labels and len(intercepts) == 1:
        return _classified(op, x, (0, 1), 1)
    # One hyperplane between two classes gives a score for each.
    binary = len(intercepts) == 1 and len(labels) == 2
    return _classified(op, x, labels, len(intercepts) if intercepts and not binary else len(labels))


@rule("TreeEnsembleClassifier", batch=Batch())
def tree_ensemble_classifier(
    op: Op, x: Tensor, *, classlabels_int64s: Ints = (), classlabels_strings: Strings = ()
) -> list[Tensor]:
    labels = classlabels_strings or classlabels_int64s
    return _classified(op, x, labels, len(labels))


@rule("SVMClassifier", batch=Batch())
def svm_classifier(
    op: Op,
    x: Tensor,
    *,
    classlabels_ints: Ints = (),
    classlabels_strings: Strings = (),
    prob_a: Floats = (),
    vectors_per_class: Ints = (),
) -> list[Tensor]:
    labels = classlabels_strings or classlabels_ints
    scores = len(labels)
    if sum(vectors_per_class) and not prob_a:
        # Without probabilities there is a score for each pair of classes.
        scores = max(scores * (scores - 1) // 2, 2)
    return _classified(op, x, labels, scores)


def _classified(op: Op, x: Tensor, labels: Ints | Strings, scores: int) -> list[Tensor]:
    if not labels:
        op.fail("it has no class labels")
    rows = _rows(op, x)
    return [Tensor("string" if isinstance(labels[0], str) else "int64", (rows,)), Tensor("float32", (rows, scores))]


def _rows(op: Op, x: Tensor) -> Dim:
    """A vector is one row of features."""
    return op.require_rank(x, 1, -1)[0] if x.rank != 1 else 1
