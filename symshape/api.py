"""The functions that take a model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from symshape.analysis import Analysis
from symshape.driver import request_for, result_of
from symshape.host import collector_paused

if TYPE_CHECKING:
    from onnx import ModelProto


@collector_paused
def infer(
    model: object,
    *,
    dims: Mapping[Any, Any] | None = None,
    assume: Iterable[object] = (),
    strict: bool = False,
    shapes: Mapping[str, Sequence[object]] | None = None,
) -> Analysis:
    """Infer the shape of every value of a model.

    `model` is a path, a `GraphBuilder`, an `onnx.ModelProto`, an `onnx_ir.Model`, a torch `ExportedProgram` or an
    `openvino.Model`. `dims` maps a symbol to a size or an inclusive `(lower, upper)`, and `assume` lists conditions;
    both may name a symbol that is born inside the graph, and a key of `dims` may also be a value and an axis, such as
    `("idx", 1)`. `strict` makes no assumption of our own. `shapes` replaces the declared
    shapes of inputs, as in `{"x": ["B", 3, "H", "W"]}`.

    Raises `LoadError` if the model cannot be read, and `ShapeError` if it cannot run.
    """
    return Analysis(result_of(request_for(model, dims, assume, strict, shapes)))


@collector_paused
def simplify(
    model: object,
    *,
    dims: Mapping[Any, Any] | None = None,
    assume: Iterable[object] = (),
    strict: bool = False,
    shapes: Mapping[str, Sequence[object]] | None = None,
) -> ModelProto:
    """A copy of an ONNX model without the nodes that its shapes make needless. The arguments are those of `infer`.

    The copy gives the same results on every run that meets the conditions in its metadata, which `infer` lists under
    `assumes`. External data is not loaded: the copy names the same files, relative to its own folder.
    """
    from symshape.rewrite.rewriter import Rewriter, for_rewriting
    from symshape.rewrite.simplify import simplify

    rewriter = Rewriter(result_of(request_for(for_rewriting(model), dims, assume, strict, shapes)))
    simplify(rewriter)
    return rewriter.finish().model


@collector_paused
def make_static(
    model: object,
    *,
    dims: Mapping[Any, Any] | None = None,
    assume: Iterable[object] = (),
    strict: bool = False,
    shapes: Mapping[str, Sequence[object]] | None = None,
    unroll: bool = False,
) -> ModelProto:
    """A copy of an ONNX model in which every shape is a constant. With `unroll` it has no Loop either.

    The other arguments are those of `infer`, and must fix every dim of the inputs. An output whose size data decides is
    padded with zeros to its `max_shape`, and a further output `NAME.shape` gives its true shape. If a bound is assumed
    on a size from data, the output `overflow` is true on the runs that break it.

    Raises `ShapeError`, with the node and the remedy, for a model that cannot be padded safely.
    """
    from symshape.rewrite.rewriter import for_rewriting
    from symshape.rewrite.static.pipeline import make_static

    original = result_of(request_for(for_rewriting(model), dims, assume, strict, shapes))
    return make_static(original, unroll=unroll).rewritten.model
