"""Saving a model whose external data was never loaded."""

from __future__ import annotations

import filecmp
import os
import shutil
from collections.abc import Iterator

import onnx

from symshape.errors import SymshapeError
from symshape.files import replacing, write_atomically
from symshape.frontends.onnx.loading import TEXT_SUFFIXES
from symshape.frontends.onnx.tensors import external_path


def save(model: onnx.ModelProto, path: str, source: str) -> list[str]:
    """Write the model, copy its external data beside it, and return the data files that were missing."""
    old_folder, new_folder = (os.path.dirname(os.path.abspath(each)) for each in (source, path))
    if not os.path.isdir(new_folder):
        raise SymshapeError(f"cannot write {path!r}: there is no such folder")
    locations = {entry.value for tensor in _tensors(model) for entry in tensor.external_data if entry.key == "location"}
    pairs = {each: (external_path(old_folder, each), external_path(new_folder, each)) for each in sorted(locations)}
    missing = [location for location, (old, _) in pairs.items() if not os.path.isfile(old)]
    for old, new in pairs.values():
        if os.path.realpath(path) in (old, new):
            raise SymshapeError(f"{path!r} is where the model's external data lies")
        if old != new and os.path.isfile(old) and os.path.exists(new) and not filecmp.cmp(old, new, shallow=False):
            raise SymshapeError(f"{new!r} is in the way of the model's external data; write to another folder")
    content = onnx.printer.to_text(model).encode() if path.lower().endswith(TEXT_SUFFIXES) else _serialized(model)
    for old, new in pairs.values():
        if os.path.isfile(old) and not os.path.exists(new):
            os.makedirs(os.path.dirname(new), exist_ok=True)
            with replacing(new) as target, open(old, "rb") as data:
                shutil.copyfileobj(data, target)
    write_atomically(path, content)
    return missing


def _serialized(model: onnx.ModelProto) -> bytes:
    from google.protobuf.message import EncodeError

    try:
        return model.SerializeToString()
    except (EncodeError, ValueError):
        raise SymshapeError("with its shapes the model passes protobuf's 2 GB; save its weights externally") from None


def _tensors(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    graphs = [model.graph]
    nodes = [node for function in model.functions for node in function.node]
    while graphs or nodes:
        if graphs:
            graph = graphs.pop()
            yield from graph.initializer
            yield from (part for sparse in graph.sparse_initializer for part in (sparse.values, sparse.indices))
            nodes += graph.node
        else:
            for attribute in nodes.pop().attribute:
                yield from (attribute.t, *attribute.tensors)
                graphs += [attribute.g] if attribute.HasField("g") else attribute.graphs
