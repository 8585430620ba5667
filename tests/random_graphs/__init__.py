"""Random ONNX graphs, and an oracle that holds symshape's reports against their runs.

`generate(seed)` gives a model and input sets. Graphs run in symshape's numpy runtime, which shares no code with the
rules. The generator, the oracle and its formula evaluator share none with the rules or the solver.
"""

from .generator import Sample, generate

__all__ = ["Sample", "generate"]
