"""A rule and a kernel for an operator of one's own. Import this, or pass it to the command line with `--rules`."""

import numpy as np

import symshape
from symshape.rules import Op, Tensor, eq


def keep_blocks_kernel(x: np.ndarray, *, block: int) -> np.ndarray:
    blocks = x.reshape(len(x) // block, block, x.shape[1])
    return blocks[blocks.any(axis=(1, 2))]


@symshape.rule("KeepBlocks", domain="example", kernel=keep_blocks_kernel)
def keep_blocks(op: Op, x: Tensor, *, block: int) -> Tensor:
    """Cut the rows into blocks, and drop those that are all zero."""
    rows, width = op.require_rank(x, 2)
    op.require(eq(rows % block, 0), "the rows must fill whole blocks")
    kept = op.data_size(0, rows // block, "the blocks that are not all zero")
    return Tensor(x.dtype, (kept, block, width))
