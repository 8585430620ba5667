"""From a `.mindir` file to a program, with a plain reason for each file that is refused."""

from __future__ import annotations

import os
import re
from functools import partial
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from symshape.errors import LoadError
from symshape.files import DataFolder, KeptFile
from symshape.frontends.mindir import FRONT_END, rules
from symshape.frontends.mindir.literals import text
from symshape.frontends.mindir.lowering import Lowering
from symshape.frontends.mindir.schema import Model
from symshape.ir import Program

_CIPHERS = {b"\xd8\x5e\x3a\x7f": "AES-GCM", b"\xd9\x5e\x3a\x7f": "AES-CBC", b"\xda\x5e\x3a\x7f": "SM4-CBC"}
_HEADER = re.compile(rb"\n[\x01-\x08][0-9.]+\x12")
_NEWEST_FORMAT = 3
_MOST_BYTES = 2**31 - 1


def read_file(path: str) -> Program:
    if os.path.getsize(path) > _MOST_BYTES:
        raise LoadError(f"{path!r} is larger than the 2 GiB that a protobuf message can be")
    file = KeptFile(path)
    model = _parsed(file.content or Path(path).read_bytes(), path)
    if locations(model):
        file = KeptFile(path, 0)  # MindSpore looks for the weights beside the file, so a copy would not do.
    for graph in (model.graph, *model.functions):
        for weight in graph.parameter:
            weight.ClearField("raw_data")
    model.DiscardUnknownFields()
    return _read(model.SerializeToString(), file, path, DataFolder.of(path))


def _read(without_weights: bytes, file: KeptFile, path: str, folder: DataFolder) -> Program:
    model = Model.FromString(without_weights)
    return Program(
        FRONT_END,
        Lowering(model).main(),
        rules.find,
        partial(_read, without_weights, file, path, folder),
        source=(model, file),
        path=path,
        folder=folder,
        data_files=lambda: [os.path.join(folder.path, location) for location in locations(model)],
        adapt=rules.adapt,
    )


def locations(model: Any) -> list[str]:
    """Of the weights that lie in other files."""
    weights = [weight for graph in (model.graph, *model.functions) for weight in graph.parameter]
    return sorted({text(weight.external_data.location) for weight in weights} - {""})


def _parsed(content: bytes, path: str) -> Any:
    # An encrypted file is a run of blocks, each of which starts with its cipher's number.
    if cipher := _CIPHERS.get(content[:4]):
        raise LoadError(f"{path!r} is encrypted with {cipher}; export the model again without `enc_key`")
    if not _HEADER.match(content):
        raise LoadError(f"{path!r} does not start as MindIR does: it is another format, cut short, or encrypted")
    try:
        model = Model.FromString(content)
    except DecodeError:
        raise LoadError(f"{path!r} is truncated or damaged: it starts as MindIR, but does not parse") from None
    version = text(model.model_version)[:20]
    if model.mind_ir_version > _NEWEST_FORMAT or model.ir_version != b"1.1" or version[:2] not in ("2.", ""):
        raise LoadError(
            f"{path!r} is from an unknown version: MindSpore {version!r}, IR {text(model.ir_version)!r}, format "
            f"{model.mind_ir_version}; symshape reads IR '1.1' up to format {_NEWEST_FORMAT}, from MindSpore 2"
        )
    # The format's number is written last, so a file cut between two fields lacks it.
    if not model.HasField("mind_ir_version") or not model.HasField("graph"):
        raise LoadError(f"{path!r} is truncated: it ends before its graph and its operators do")
    if not model.little_endian:
        raise LoadError(f"{path!r} was written on a big-endian machine, and its constants cannot be read")
    return model
