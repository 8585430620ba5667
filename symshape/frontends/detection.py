"""Telling which front end a model belongs to."""

from __future__ import annotations

import os
from collections.abc import Callable
from importlib import import_module
from typing import Any

from symshape.engine import Program
from symshape.errors import LoadError

_BY_SUFFIX = {".pt2": "torch", ".xml": "openvino"}
_BY_PACKAGE = {"torch": "torch", "openvino": "openvino", "onnx": "onnx", "onnx_ir": "onnx", "onnx_ml_pb2": "onnx"}


def read(model: object) -> Program:
    """A path or a live object. An object is known by its class's package, so no framework is imported to ask."""
    if isinstance(model, str | os.PathLike):
        path = os.fspath(model)
        _refuse_what_is_no_model(path)
        return _reader(_BY_SUFFIX.get(os.path.splitext(path)[1].lower(), "onnx"), "read_file")(path)
    for kind in type(model).__mro__:
        if (front_end := _BY_PACKAGE.get(kind.__module__.split(".")[0])) is not None:
            return _reader(front_end, "read_object")(model)
    raise LoadError(
        f"cannot analyse a {type(model).__name__}: pass a path, a GraphBuilder, an onnx.ModelProto, "
        "an onnx_ir.Model, a torch ExportedProgram or an openvino.Model"
    )


def _reader(front_end: str, function: str) -> Callable[[Any], Program]:
    reader: Callable[[Any], Program] = getattr(import_module(f"symshape.frontends.{front_end}"), function)
    return reader


def _refuse_what_is_no_model(path: str) -> None:
    if os.path.isdir(path):
        inside = sorted(name for name in os.listdir(path) if name.endswith((".onnx", ".onnxtxt", *_BY_SUFFIX)))
        hint = f"; did you mean {os.path.join(path, inside[0])!r}?" if inside else ""
        raise LoadError(f"{path!r} is a folder, not a model file{hint}")
    if os.path.exists(path) and not os.path.isfile(path):
        raise LoadError(f"{path!r} is not a regular file")
    try:
        with open(path, "rb") as file:
            start = file.read(64)
    except (OSError, ValueError) as error:
        raise LoadError(f"cannot read {path!r}: {getattr(error, 'strerror', None) or error}") from None
    if not start:
        raise LoadError(f"{path!r} is empty")
    if start.startswith(b"version https://git-lfs"):
        raise LoadError(f"{path!r} is a Git LFS pointer, not the model; fetch it with `git lfs pull`")
