"""From a file or an object to a `Program`."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from functools import partial
from typing import TYPE_CHECKING, Any

from symshape.engine import Program
from symshape.errors import LoadError
from symshape.files import DataFolder
from symshape.frontends.onnx import FRONT_END
from symshape.frontends.onnx.functions import find_rule
from symshape.frontends.onnx.reader import Reader
from symshape.frontends.onnx.schemas import outputs_by_schema, redefines_operator
from symshape.frontends.onnx.stated import from_metadata
from symshape.frontends.onnx.tensors import locations

if TYPE_CHECKING:
    from onnx import ModelProto

TEXT_SUFFIXES = (".onnxtxt", ".onnxtext", ".txt")
_OTHER_FORMATS = (
    (0, b"\x80\x02", "a pickle"),
    (0, b"\x80\x04", "a pickle"),
    (0, b"\x89HDF", "an HDF5 file"),
    (0, b"\x93NUMPY", "a numpy array"),
    (0, b"GGUF", "a GGUF file"),
    (0, b"\x1f\x8b", "compressed with gzip"),
    (0, b"<!DOCTYPE", "a web page"),
    (0, b"<html", "a web page"),
    (0, b"{", "JSON"),
    (4, b"TFL3", "a TensorFlow Lite model"),
    (4, b"ORTM", "in onnxruntime's own .ort format"),
    (8, b'{"', "a safetensors file, which holds weights but no graph"),
)


def read_file(path: str) -> Program:
    from onnx import ModelProto

    return read_proto(_load(path, ModelProto), DataFolder.of(path), path)


def read_for_command(path: str) -> Program:
    return read_proto(_load(path, _private_model_class()), DataFolder.of(path), path)


def read_object(model: Any) -> Program:
    if type(model).__module__.startswith("onnx_ir") and hasattr(model, "ir_version"):
        from symshape.frontends.onnx.ir_models import without_weights

        return read_proto(*without_weights(model))
    if type(model).__name__ != "ModelProto":
        raise LoadError(f"cannot analyse a {type(model).__name__}; pass the whole model")
    copy = type(model)()
    copy.CopyFrom(model)
    return read_proto(copy, None)


def _load(path: str, model_class: type[ModelProto]) -> ModelProto:
    """The model without its external data."""
    from google.protobuf.message import DecodeError

    with open(path, "rb") as file:
        content = file.read()
    if path.lower().endswith(TEXT_SUFFIXES):
        return _parse_text(path, content)
    try:
        model = model_class.FromString(content)
        if model.HasField("graph"):
            return model
    except DecodeError:
        pass
    for offset, magic, what in _OTHER_FORMATS:
        if content.startswith(magic, offset):
            raise LoadError(f"{path!r} is not an ONNX model: it is {what}")
    if b"ir_version" in content[:200]:
        raise LoadError(f"{path!r} is text; a model in ONNX's text syntax must end in .onnxtxt")
    raise LoadError(f"{path!r} cannot be read as an ONNX model: it is truncated, damaged or in another format")


def _private_model_class() -> type[ModelProto]:
    """`onnx.ModelProto`, without importing the rest of onnx, which takes far longer than an inference.

    This runs one of onnx's private modules out of turn, which is fit only for a process of our own.
    """
    package = None if "onnx" in sys.modules else importlib.util.find_spec("onnx")
    folders = package and package.submodule_search_locations
    spec = folders and importlib.machinery.PathFinder.find_spec("onnx.onnx_ml_pb2", folders)
    if spec and spec.loader:
        # protobuf keeps one class for each message, so a later `import onnx` gets this same one.
        messages = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(messages)
    else:
        messages = importlib.import_module("onnx")
    found: type[ModelProto] = messages.ModelProto
    return found


def _parse_text(path: str, content: bytes) -> ModelProto:
    import onnx.parser

    try:
        text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        return onnx.parser.parse_model(text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " "))
    except Exception as error:  # The parser lets C++ exceptions of several kinds through.
        reason = error.args[0].decode(errors="replace") if error.args and isinstance(error.args[0], bytes) else error
        raise LoadError(f"{path!r} is not valid ONNX text: {reason}") from None


def read_proto(model: ModelProto, folder: DataFolder | None, path: str | None = None) -> Program:
    """The program keeps `model` itself, so nobody else may edit it."""
    if not model.HasField("graph"):
        raise LoadError("the model has no graph")
    try:
        return program_of(model, Reader(model, folder), path)
    except LoadError:
        from symshape.frontends.onnx.repairs import repaired

        model = repaired(model)
    return program_of(model, Reader(model, folder), path)


def _data_files(model: ModelProto, folder: DataFolder | None) -> set[str]:
    if folder is None:
        return set()
    names = [entry.value for entry in locations(model)]
    # onnxruntime keeps a subgraph that it has compiled in a file, or else in the attribute itself.
    for node in (node for node in model.graph.node if node.op_type == "EPContext"):
        if any(each.name == "embed_mode" and not each.i for each in node.attribute):
            names += [os.fsdecode(each.s) for each in node.attribute if each.name == "ep_cache_context"]
    return {os.path.join(start, os.fsdecode(name)) for name in names for start in (folder.path, folder.real_path)}


def program_of(model: ModelProto, reader: Reader, path: str | None = None) -> Program:
    for function in model.functions:
        if redefines_operator(function, reader.versions):
            raise LoadError(f"the local function {function.name!r} has the name of a standard operator")
    return Program(
        FRONT_END,
        reader.main_graph(model.graph, model.ir_version),
        partial(find_rule, reader),
        partial(read_proto, model, reader.folder, path),
        outputs_by_schema,
        source=model,
        path=path,
        folder=reader.folder,
        data_files=partial(_data_files, model, reader.folder),
        stated=from_metadata(model),
    )
