"""Operators on text."""

from __future__ import annotations

from symshape.engine import Ints, Op, Strings
from symshape.expr import maximum, minimum
from symshape.frontends.onnx.rules.table import rule
from symshape.ir import Span, Tensor
from symshape.shapes import elementwise


@rule("StringConcat", elementwise=True)
def concat(op: Op, a: Tensor, b: Tensor) -> Tensor:
    return elementwise.pointwise(op, a, b, dtype="string")


@rule("StringSplit")
def split(op: Op, x: Tensor, *, maxsplit: int = -1) -> list[Tensor]:
    most = None if maxsplit < 0 else (maxsplit + 1) * minimum(x.size, 1)
    parts = op.data_size(0, most, "the most parts that any one string splits into")
    return [Tensor("string", (*x.shape, parts)), Tensor("int64", x.shape, None, Span(0, parts))]


@rule("StringNormalizer")
def normalizer(op: Op, x: Tensor, *, stopwords: Strings = ()) -> Tensor:
    *rows, words = op.require_rank(x, 1, 2)
    for dim in rows:
        op.require_equal(dim, 1, "it takes one row of words")
    # If no word is left, the result is one empty string.
    most = maximum(words, 1)
    kept = op.data_size(1, most, "the words that are not stop words") if stopwords else most
    return Tensor("string", (*rows, kept))


@rule("TfIdfVectorizer")
def tf_idf(op: Op, x: Tensor, *, ngram_indexes: Ints) -> Tensor:
    return Tensor("float32", (*op.require_rank(x, 0, 2)[:-1], max(ngram_indexes, default=-1) + 1))
