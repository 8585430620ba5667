"""The ways in: an `.xml` file with the `.bin` beside it, and a live model, which is written out as such a pair."""

from __future__ import annotations

import math
import os
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from symshape.engine import Program
from symshape.errors import LoadError
from symshape.files import KeptFile
from symshape.frontends.openvino import FRONT_END, document, rules
from symshape.frontends.openvino.reader import Reader
from symshape.frontends.openvino.wiring import Wiring


class Files(NamedTuple):
    """A model's files as they were read, and how the inputs of its graph map to them."""

    xml: bytes
    bin: KeptFile
    inputs: dict[str, int]  # The layer of each.


def read_file(path: str) -> Program:
    return _read(Path(path).read_bytes(), KeptFile(os.path.splitext(path)[0] + ".bin"), path)


def _read(xml: bytes, weights: KeptFile, path: str | None) -> Program:
    reader = Reader(weights)
    graph = reader.graph(Wiring(document.parse(xml, path or "the model")))
    if not graph.outputs:
        raise LoadError(f"{path or 'the model'!r} has no Result layer, so it computes nothing")
    files = Files(xml, weights, reader.input_layers)
    reread = partial(_read, xml, weights, path)
    program = Program(FRONT_END, graph, rules.find, reread, assumptions=tuple(reader.ranges), source=files, path=path)
    # Opened by its real name, a linked model takes the weights beside that.
    bins = [weights.path, os.path.splitext(os.path.realpath(path))[0] + ".bin"] if path else []
    return program._replace(data_files=lambda: bins)


def read_object(model: Any) -> Program:
    import tempfile

    import openvino

    if not isinstance(model, openvino.Model):
        raise LoadError(f"cannot analyse a {type(model).__name__}: pass an openvino.Model or the path of its .xml")
    try:
        with tempfile.TemporaryDirectory(prefix="symshape-") as folder:
            xml, weights = Path(folder, "model.xml"), os.path.join(folder, "model.bin")
            openvino.serialize(model, str(xml), weights)
            return _read(xml.read_bytes(), KeptFile(weights, math.inf), None)
    except OSError as error:
        raise LoadError(f"an openvino.Model is read through a temporary folder: {error}") from None
    except RuntimeError as error:
        raise LoadError(f"OpenVINO cannot write the model as IR: {' '.join(str(error).split())}") from None
