"""The ways in: an `.xml` file with the `.bin` beside it, and a live model, which is written out as such a pair."""

from __future__ import annotations

import os
import weakref
from dataclasses import dataclass
from typing import Any

from symshape.engine import Program
from symshape.errors import LoadError
from symshape.frontends.openvino import document, rules
from symshape.frontends.openvino.reader import Reader
from symshape.frontends.openvino.tensors import Weights
from symshape.frontends.openvino.wiring import Port, Wiring
from symshape.ir import Input


@dataclass(frozen=True)
class Files:
    """Where a model lies, and how the names in its graph map to it."""

    xml: str
    bin: str
    inputs: dict[Input, int]  # As the file declares them, each with its layer.
    values: dict[str, Port]


def read_file(path: str) -> Program:
    wiring = Wiring(document.parse(path))
    xml = os.path.abspath(path)
    weights = Weights(os.path.splitext(xml)[0] + ".bin")
    reader = Reader(weights)
    graph = reader.graph(wiring)
    if not graph.outputs:
        raise LoadError(f"{path!r} has no Result layer, so it computes nothing")
    inputs = {each: reader.input_layers[each.name] for each in graph.inputs}
    files = Files(xml, weights.path, inputs, {name: port for port, name in wiring.names.items()})
    program = Program("openvino", graph, rules.find, assumptions=tuple(reader.ranges), source=files, path=path)
    # Opened by its real name, a linked model takes the weights beside that.
    bins = weights.path, os.path.splitext(os.path.realpath(path))[0] + ".bin"
    return program._replace(data_files=lambda: bins)


def read_object(model: Any) -> Program:
    """The copy on disk lasts as long as the program, so `check` runs the model as it was when it was read."""
    import shutil
    import tempfile

    import openvino

    if not isinstance(model, openvino.Model):
        raise LoadError(f"cannot analyse a {type(model).__name__}: pass an openvino.Model or the path of its .xml")
    try:
        folder = tempfile.mkdtemp(prefix="symshape-")
    except OSError as error:
        raise LoadError(f"an openvino.Model is read through a temporary folder: {error}") from None
    path = os.path.join(folder, "model.xml")
    try:
        openvino.serialize(model, path, os.path.join(folder, "model.bin"))
        program = read_file(path)
    except BaseException as error:
        shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, RuntimeError):
            raise LoadError(f"OpenVINO cannot write the model as IR: {' '.join(str(error).split())}") from None
        raise
    weakref.finalize(program.source, shutil.rmtree, folder, ignore_errors=True)
    return program._replace(path=None)
