"""Inputs on disk: `.npz` files, and ONNX's `test_data_set_0` folders. Nothing is ever unpickled."""

from __future__ import annotations

import io
import itertools
import re
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from symshape.check.trace import numpy_dtype
from symshape.errors import LoadError
from symshape.ir import Declared, Input
from symshape.runtime.interface import Array


def read_inputs(path: str, inputs: Sequence[Input]) -> dict[str, Any]:
    try:
        return _read_folder(Path(path), inputs) if Path(path).is_dir() else _read_npz(path, inputs)
    except (OSError, ValueError, TypeError, KeyError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise LoadError(f"cannot read inputs from {path!r}: {getattr(error, 'strerror', None) or error}") from None


def npz_bytes(values: Mapping[str, Any]) -> bytes:
    """A sequence's items are stored as `name[0]`, `name[1]`, ..., and a map as `name[keys]` and `name[values]`."""
    arrays: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, list):
            arrays |= {f"{name}[{at}]": item for at, item in enumerate(value)}
        elif isinstance(value, dict):
            arrays |= {f"{name}[keys]": list(value), f"{name}[values]": list(value.values())}
        elif value is not None:
            arrays[name] = value
    content = io.BytesIO()
    # np.savez would take an input named "file" for its own argument.
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in arrays.items():
            array = np.asarray(value)
            plain = array.astype(str) if array.dtype.kind == "O" else array
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(
                    file, plain.view(f"V{plain.itemsize}") if plain.dtype.isbuiltin == 2 else plain, allow_pickle=False
                )
    return content.getvalue()


def _read_npz(path: str, inputs: Sequence[Input]) -> dict[str, Any]:
    with open(path, "rb") as file:
        if not zipfile.is_zipfile(file):
            raise ValueError("it is not an .npz file; write one with np.savez(path, input_name=array)")
        file.seek(0)
        with np.load(file, allow_pickle=False) as archive:
            values: dict[str, Any] = dict(archive)
    for each in inputs:
        declared = each.type.inner if each.type.kind == "optional" and each.type.inner else each.type
        if declared.kind == "sequence":
            keys = itertools.takewhile(values.__contains__, (f"{each.name}[{at}]" for at in itertools.count()))
            items = [_retyped(values.pop(key), declared.inner or declared) for key in keys]
            values[each.name] = items if items or declared is each.type else None
        elif declared.kind == "map" and f"{each.name}[keys]" in values:
            values[each.name] = dict(zip(*(values.pop(f"{each.name}[{part}]").tolist() for part in ("keys", "values"))))
        elif each.name in values:
            values[each.name] = _retyped(values[each.name], declared)
    return values


def _retyped(array: Array, declared: Declared) -> Array:
    """.npy has no name for bfloat16 and its kin, and stores them as plain bytes."""
    array = np.asarray(array)
    return array.view(numpy_dtype(declared.dtype)) if array.dtype.kind == "V" and declared.dtype else array


def _read_folder(folder: Path, inputs: Sequence[Input]) -> dict[str, Any]:
    numbered = {int(m[1]): path for path in folder.iterdir() if (m := re.fullmatch(r"input_([0-9]+)\.pb", path.name))}
    if not numbered:
        hint = f"; did you mean {str(folder / 'test_data_set_0')!r}?" if (folder / "test_data_set_0").is_dir() else ""
        raise ValueError(f"the folder has no input_0.pb{hint}")
    # The files are numbered as the inputs that have no default, unless there is one for every input.
    in_order = inputs if len(numbered) == len(inputs) else [each for each in inputs if each.default is None]
    values = {}
    for number, path in sorted(numbered.items()):
        name, value = _read_proto(path, in_order[number].type.kind if number < len(in_order) else "tensor")
        if name not in {each.name for each in inputs}:
            if number >= len(in_order):
                raise ValueError(f"the model has no input for {path.name}")
            name = in_order[number].name
        values[name] = value
    return values


def _read_proto(path: Path, kind: str) -> tuple[str, Any]:
    import onnx
    from google.protobuf.message import DecodeError
    from onnx import numpy_helper

    readers: dict[str, Any] = {
        "tensor": (onnx.TensorProto, numpy_helper.to_array),
        "sequence": (onnx.SequenceProto, numpy_helper.to_list),
        "optional": (onnx.OptionalProto, numpy_helper.to_optional),
        "map": (onnx.MapProto, numpy_helper.to_dict),
    }
    message, convert = readers[kind]
    try:
        proto = message.FromString(path.read_bytes())
    except DecodeError:
        raise ValueError(f"{path.name} does not hold an ONNX {kind}") from None
    if _has_external_data(proto):
        raise ValueError(f"{path.name} keeps its data in another file")
    return proto.name, convert(proto)


def _has_external_data(proto: Any) -> bool:
    fields = [value for descriptor, value in proto.ListFields() if descriptor.message_type]
    nested = [item for value in fields for item in ([value] if hasattr(value, "ListFields") else value)]
    return bool(getattr(proto, "data_location", 0)) or any(map(_has_external_data, nested))
