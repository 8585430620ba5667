"""Models and helpers that the memory tests share."""

import numpy as np

from symshape.frontends.onnx.runtimes.numpy_runtime import NumpyRuntime
from symshape.memory.execution import hold_against_run
from tests.texts import infer

CONSTANTS = "<bool yes = {1}, int64 zero = {0}, int64 one = {1}, int64[1] first = {0}, int64[1] flat = {-1}>"
CHAIN = ("(float[B, S] x) => (c)", "a = Relu(x) b = Neg(a) c = Abs(b)")
MASKED = ("(float[N] x, bool[N] m) => (y)", "kept = Compress(x, m) y = Concat<axis = 0>(kept, kept)")
BRANCHES = (
    "(float[N] x, bool flag) => (y)",
    """r = Relu(x) y = If(flag) <then_branch = a () => (t) { big = Concat<axis = 0>(r, r, r) t = Neg(big) },
                                 else_branch = b () => (e) { e = Abs(r) }>""",
)
WHILE = (
    f"(float[N] x, float limit) => (y, seen) {CONSTANTS}",
    """y, seen = Loop("", yes, x) <body = b (int64 i, bool go, acc) => (again, out, step) {
           out = Concat<axis = 0>(acc, x) step = Neg(x)
           total = ReduceSum<keepdims = 0>(out) again = Less(total, limit) }>""",
)


def planned(graph, alignment=1, in_place=False, **options):
    return infer(*graph, **options).plan(alignment, in_place=in_place).to_dict()


def runs_inside(analysis, document, **inputs):
    """Whether the results in the arena were compared with a plain run's; it raises if they differ."""
    runtime = NumpyRuntime(analysis._result.program.source)
    return hold_against_run(runtime, {name: np.asarray(x) for name, x in inputs.items()}, document)


def floats(*shape):
    return np.arange(1, 1 + np.prod(shape, dtype=int), dtype=np.float32).reshape(shape)


def value_of(formula, **sizes):
    return eval(formula, {"min": min, "max": max}, sizes)
