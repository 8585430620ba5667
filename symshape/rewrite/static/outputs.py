"""The outputs of a static model: the original's, padded with zeros; the true shape of each; and `overflow`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx_ir as ir

from symshape.errors import ShapeError
from symshape.expr import symbols_of
from symshape.ir import Tensor
from symshape.result import Result, settled
from symshape.rewrite.static.counts import ends
from symshape.rewrite.static.emitter import MOST_ELEMENTS, Static
from symshape.rewrite.static.padded import Padded
from symshape.rewrite.static.padder import Padder

OVERFLOW = "overflow"


def shape_name(name: str) -> str:
    return f"{name}.shape"


def give(padder: Padder, original: Result, free: Result) -> None:
    """The user is promised the `max_shape` of `original`. `free` shows what data decides, even if a bound fixes it."""
    emit, graph, names = padder.emit, padder.emit.graph, original.program.graph.outputs
    old = {value.name: value for value in graph.outputs}
    results, added = dict[str, ir.Value](), dict[str, Static]()
    for name in dict.fromkeys(names):
        x = padder.item(value := old[name])
        if not isinstance(x, Padded):
            raise ShapeError(f"the output {name!r} is a sequence or an optional, and a static model gives only tensors")
        if value.producer() is None:
            results[name] = value
            continue
        shape, dims = [ends(size)[1] for size in x.sizes], _dims(original, name)
        is_from_data = dims is not None and symbols_of(*dims, *(_dims(free, name) or ()))
        if x.is_padded or is_from_data:
            promised = map(original.root.scope.most, dims) if dims and is_from_data else shape
            shape = [own if most is None or most > MOST_ELEMENTS else most for own, most in zip(shape, promised)]
            added[shape_name(name)] = emit.vector(x.sizes)
        results[name] = _named(x.masked().resize(shape), name)
        results[name].doc_string = value.doc_string
        results[name].metadata_props.update(value.metadata_props)
    if padder.bounds:
        added[OVERFLOW] = emit.tensor(padder.overflow, "bool")
    for name in sorted(added.keys() & {*names, *[value.name for value in graph.inputs]}):
        raise ShapeError(
            f"the static model needs an output {name!r}, but an input or output has that name\n  rename it"
        )
    for name in added.keys() & graph.initializers.keys():
        graph.initializers[name].name = emit.editor.fresh_name(name)
    graph.outputs.clear()
    graph.outputs.extend([*map(results.__getitem__, names), *[_named(x, name) for name, x in added.items()]])


def restored(names: list[str], found: Mapping[str, Any]) -> dict[str, Any] | None:
    """The original's outputs, from those of the static model; None if it overflowed."""
    if OVERFLOW not in names and found.get(OVERFLOW):
        return None
    shapes = {name: found.get(shape_name(name)) for name in names if shape_name(name) not in names}
    cuts = {name: tuple(map(slice, shape)) for name, shape in shapes.items() if shape is not None}
    return {name: np.asarray(found[name][cuts[name]]) if name in cuts else found[name] for name in names}


def _named(x: Static, name: str) -> ir.Value:
    value = x.emit.op("Identity", [x], x.dtype, x.shape).value
    value.name = name
    return value


def _dims(result: Result, name: str) -> list[Any] | None:
    x = result.root.values[name]
    dims = settled(result.root.scope, x).dims if isinstance(x, Tensor) else None
    return None if dims is None else [result.root.scope.simplify(dim) for dim in dims]
