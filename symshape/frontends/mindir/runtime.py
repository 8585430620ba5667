"""Executes a MindIR model with MindSpore on the CPU, which shows its outputs and nothing in between."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from symshape.errors import SymshapeError
from symshape.frontends.mindir.literals import tensor_type, text
from symshape.frontends.mindir.loading import locations
from symshape.ir import Program
from symshape.runtime.client import RemoteSession, Server
from symshape.runtime.interface import ExecutionError, Kernels, Observer, Value

# With these a file would have MindSpore evaluate its text, or load a library.
_RUN_CODE = {"PyExecute", "PyInterpret", "PyFunc", "Custom"}
_NO_KERNEL = re.compile(r"Kernel select failed|cannot load the file|Failed to get from actor")
_DECORATION = re.compile(r"-{8,}\s+- (?:C\+\+ Call Stack|The Traceback).*|-{8,}", re.DOTALL)

_SERVER = Server("MindSpore", Path(__file__).with_name("child.py"))


class MindSporeRuntime:
    name = "mindspore"

    def __init__(self, program: Program, kernels: Kernels) -> None:
        model, self._file = program.source
        if scripted := sorted(_RUN_CODE & {text(each.op_type) for each in model.primitives}):
            raise SymshapeError(f"the model is not run, because its {scripted[0]} would execute code that it names")
        if not all(each.tensor for each in model.graph.input):
            raise SymshapeError("the model is not run, because it has an input that is a tuple or a number")
        for location in locations(model):
            if program.folder and not os.path.isfile(path := program.folder.file(location)):
                raise SymshapeError(f"the model cannot be run without its weights: {path!r} is missing")
        self._outputs = program.graph.outputs
        declared = [tensor_type(each.tensor[0]).dims for each in model.graph.input]
        self._inputs = {each.name: dims for each, dims in zip(program.graph.inputs, declared)}
        self._session = RemoteSession(_SERVER, (self._file.source(), declared))
        self.notes = {"MindSpore shows only the model's outputs, so no value in between was compared"}

    def run(self, inputs: Mapping[str, Value], observer: Observer) -> dict[str, Value]:
        feeds = {name: np.array(inputs[name], order="C") for name in self._inputs}
        for name, dims in self._inputs.items():
            observer.value(name, feeds[name])
            shape = feeds[name].shape
            if dims is not None and (len(dims) != len(shape) or any(d not in (None, n) for d, n in zip(dims, shape))):
                raise ExecutionError("", "", f"MindSpore runs {name!r} only at the shape that the file declares")
        self._file.source()  # A large file is opened again, so it must still be what was read.
        status, result = self._session.run(feeds)
        if status != "ran":
            reason = " ".join(_DECORATION.sub("", result).split())
            refused = status == "failed" and reason != "MindSpore crashed"
            raise _SERVER.error(status, reason, no_kernel=bool(_NO_KERNEL.search(reason)), refused=refused)
        if len(result) != len(self._outputs):
            raise ExecutionError("", "", f"it gave {len(result)} outputs, where the file has {len(self._outputs)}")
        for name, value in zip(self._outputs, result):
            observer.value(name, value)
        return dict(zip(self._outputs, result))
