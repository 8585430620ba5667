"""One folder for each format, whose `FRONT_END` is all that the rest of symshape knows of it."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module

from symshape.ir import FrontEnd

# The first also reads the files whose suffix none of them claims.
FOLDERS = ("onnx", "torch", "openvino", "mindir")


def front_ends() -> Iterator[FrontEnd]:
    """Each is imported only when the search reaches it."""
    return (import_module(f"{__name__}.{folder}").FRONT_END for folder in FOLDERS)
