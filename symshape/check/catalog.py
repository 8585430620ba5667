"""Which runtimes can execute a model of each format."""

from __future__ import annotations

from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING

from symshape.engine.registry import USER_RULES
from symshape.errors import SymshapeError, suggestion
from symshape.files import DataFolder
from symshape.ir import Program
from symshape.runtime.interface import Runtime

if TYPE_CHECKING:
    from symshape.frontends.onnx.runtimes.numpy_runtime import NumpyRuntime


def open_runtime(program: Program, name: str | None = None) -> Runtime:
    """The runtime called `name`, or the first for the program's format."""
    choices = _RUNTIMES.get(program.format, {})
    chosen = next(iter(choices), "") if name is None else name
    if chosen not in choices:
        raise SymshapeError(f"there is no runtime {chosen!r} for {program.format} models{suggestion(chosen, choices)}")
    return choices[chosen](program)


def open_referee(program: Program, runtime: Runtime) -> Runtime | None:
    """The runtime that settles what the format requires, if it is installed and is not `runtime` itself."""
    if program.format != "onnx" or runtime.name == "onnxruntime" or find_spec("onnxruntime") is None:
        return None
    return _onnx_in_onnxruntime(program)


def open_interpreter(program: Program, runtime: Runtime) -> Runtime | None:
    """A runtime that shows the undefined results which `runtime` keeps to itself, if there is one."""
    return onnx_in_numpy(program) if runtime.name == "onnxruntime" else None


def onnx_in_numpy(program: Program) -> NumpyRuntime:
    from symshape.frontends.onnx.runtimes.numpy_runtime import NumpyRuntime

    kernels = {operator: rule.kernel for operator, rules in USER_RULES.rules.items() for rule in rules if rule.kernel}
    return NumpyRuntime(program.source, _folder(program), kernels=kernels)


def _onnx_in_onnxruntime(program: Program) -> Runtime:
    from symshape.frontends.onnx.runtimes.ort_runtime import OnnxRuntime

    return OnnxRuntime(program.source, _folder(program))


def _in_torch(program: Program) -> Runtime:
    try:
        from symshape.frontends.torch.runtime import TorchRuntime
    except ImportError as error:
        raise SymshapeError(f"running this program needs torch ({error}): pip install torch") from None

    return TorchRuntime(program)


def _in_openvino(program: Program) -> Runtime:
    from symshape.frontends.openvino.runtime import OpenVinoRuntime

    return OpenVinoRuntime(program)


def _folder(program: Program) -> DataFolder | None:
    return None if program.path is None else DataFolder.of(program.path)


# Each entry imports its runtime when it is called, since most need a package that may be missing.
_RUNTIMES: dict[str, dict[str, Callable[[Program], Runtime]]] = {
    "onnx": {"numpy": onnx_in_numpy, "onnxruntime": _onnx_in_onnxruntime},
    "torch": {"torch": _in_torch},
    "openvino": {"openvino": _in_openvino},
}
