"""Saving a model whose external data was never loaded."""

from __future__ import annotations

import filecmp
import os
import shutil
from collections.abc import Iterator
from itertools import chain

import onnx

from symshape.errors import SymshapeError
from symshape.files import DataFolder, is_same_file, replacing
from symshape.frontends.onnx.loading import TEXT_SUFFIXES
from symshape.frontends.onnx.tensors import locations

_TOO_LARGE = "with its shapes the model passes protobuf's 2 GB; save its weights externally"


def save(model: onnx.ModelProto, path: str, source: str) -> list[str]:
    """Write the model, copy its external data beside it, and return the data files that were missing.

    The model is taken apart on the way, and is of no use afterwards.
    """
    old_folder, new_folder = DataFolder.of(source), DataFolder.of(path)
    if not os.path.isdir(new_folder.path):
        raise SymshapeError(f"cannot write {path!r}: there is no such folder")
    entries = list(locations(model))
    old_files = {name: old_folder.file(os.fsdecode(name)) for name in dict.fromkeys(entry.value for entry in entries)}
    copies, renamed = {}, {}
    for name, old in old_files.items():
        location = os.fsdecode(name)
        spelled = os.path.join(new_folder.path, location)
        is_link_to_old = os.path.realpath(spelled) == old != os.path.normpath(spelled)
        if is_link_to_old and old_folder.real_path != new_folder.real_path:
            # A runtime follows that link only for a model that lies where the old one does.
            location = renamed[name] = f"{location}.{os.path.basename(path)}.data"
        new = new_folder.file(location)
        if is_same_file(path, old) or is_same_file(path, new):
            raise SymshapeError(f"{path!r} is where the model's external data lies")
        if os.path.isfile(old) and not os.path.exists(new):
            copies[new] = old
        elif old != new and os.path.isfile(old) and not filecmp.cmp(old, new, shallow=False):
            raise SymshapeError(f"{new!r} is in the way of the model's external data; write to another folder")
    for entry in entries:
        if entry.value in renamed:
            entry.value = renamed[entry.value]
    pieces = [onnx.printer.to_text(model).encode()] if path.lower().endswith(TEXT_SUFFIXES) else _serialized(model)
    for new, old in copies.items():
        os.makedirs(os.path.dirname(new), exist_ok=True)
        with replacing(new) as target, open(old, "rb") as data:
            shutil.copyfileobj(data, target)
    with replacing(path) as target:
        target.writelines(pieces)
    return [name for name, old in old_files.items() if not os.path.isfile(old)]


def _serialized(model: onnx.ModelProto) -> Iterator[bytes]:
    """One weight at a time. To serialize the model whole takes twice its size in memory, and four times as long."""
    from google.protobuf.message import EncodeError

    weights = list(model.graph.initializer)
    model.graph.ClearField("initializer")
    try:
        graph, sizes = model.graph.SerializeToString(), [each.ByteSize() for each in weights]
        model.ClearField("graph")
        rest = model.SerializeToString()
    except (EncodeError, ValueError):
        raise SymshapeError(_TOO_LARGE) from None
    headers = [_header(onnx.GraphProto.INITIALIZER_FIELD_NUMBER, size) for size in sizes]
    length = len(graph) + sum(map(len, headers)) + sum(sizes)
    rest += _header(onnx.ModelProto.GRAPH_FIELD_NUMBER, length)
    if len(rest) + length > 2**31 - 1:
        raise SymshapeError(_TOO_LARGE)
    return chain([rest, graph], (header + each.SerializeToString() for header, each in zip(headers, weights)))


def _header(field: int, length: int) -> bytes:
    """What protobuf writes before a nested message: its field and wire type, and its length at seven bits to a byte."""
    header = bytearray([field << 3 | 2])
    while length > 127:
        header.append(length & 127 | 128)
        length >>= 7
    return bytes([*header, length])
