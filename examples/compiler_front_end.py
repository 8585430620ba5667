"""A small compiler front end: it lowers a toy program, and uses what symshape proves to choose its code."""

import math

import numpy as np
import own_rules  # noqa: F401  (registers KeepBlocks)

import symshape

# (result, operator, operands, attributes)
PROGRAM = [
    ("active", "Relu", ["x"], {}),
    ("blocks", "KeepBlocks", ["active"], {"block": 16}),
    ("scores", "MatMul", ["blocks", "w"], {}),
    ("best", "ReduceMax", ["scores", [2]], {"keepdims": 0}),
]
VECTOR_WIDTH = 8

g = symshape.GraphBuilder(dims={"rows": (0, 4096)})
g.input("x", "float32", ["rows", 4])
g.input("w", "float32", [4, 3])

for result, operator, operands, attributes in PROGRAM:
    value = g.op(operator, *operands, outputs=[result], **attributes)
    size = math.prod(value.shape)
    # Only True is a proof. None means "depends, or not known", and gets the careful code.
    tail = "no tail loop" if g.decide(f"({size}) % {VECTOR_WIDTH} == 0") else "with a tail loop"
    print(f"{result}: {value.shape}, a buffer of {4 * g.interval(size)[1]} bytes, {tail}")

analysis = symshape.infer(g)
print("guard on entry:", " and ".join(entry["condition"] for entry in analysis.to_dict()["requires"]))

x = np.zeros((48, 4), np.float32)
x[20] = 1
print("the rule agrees with its kernel:", analysis.check({"x": x, "w": np.ones((4, 3), np.float32)}).ok)
