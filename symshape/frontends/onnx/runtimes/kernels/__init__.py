"""Our numpy kernels: the common operators, and those that onnx.reference lacks, runs slowly or does not check."""

from symshape.frontends.onnx.runtimes.kernels import (  # noqa: F401 (each fills the table)
    arithmetic,
    custom_domain,
    elementwise,
    indexing,
    layout,
    randomness,
    recurrent,
    reductions,
    resize,
    sequences,
    windows,
)
from symshape.frontends.onnx.runtimes.kernels.table import own_kernel

__all__ = ["own_kernel"]
