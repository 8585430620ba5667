"""Random ONNX graphs, and an oracle that holds symshape's reports against their runs.

`generate(seed)` gives a model and input sets. Only `trial` imports symshape: the generator, the kernels and the oracle
share no code with the rules that they test.
"""

from .generator import Sample, generate

__all__ = ["Sample", "generate"]
