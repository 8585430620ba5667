"""Our numpy kernels: our own operators, and those that onnx.reference lacks, runs slowly or lets off lightly."""

from symshape.concrete.runtimes.kernels import (  # noqa: F401 (each fills the table)
    arithmetic,
    founding,
    indexing,
    layout,
    recurrent,
    resize,
    sequences,
    windows,
)
from symshape.concrete.runtimes.kernels.preconditions import PRECONDITIONS
from symshape.concrete.runtimes.kernels.table import own_kernel

__all__ = ["PRECONDITIONS", "own_kernel"]
