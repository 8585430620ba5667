"""Strict numpy kernels for small tensors. They fail where onnxruntime fails, so that failures can be judged too."""

from . import arithmetic, indexing, layout, searching, sequences, windows
from .table import KERNELS, MAX_ELEMENTS, NoVerdict, RunFailed, RuntimeDecides, need

__all__ = [
    "KERNELS",
    "MAX_ELEMENTS",
    "NoVerdict",
    "RunFailed",
    "RuntimeDecides",
    "arithmetic",
    "indexing",
    "layout",
    "need",
    "searching",
    "sequences",
    "windows",
]
