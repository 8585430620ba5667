"""The concretizer: shapes at given sizes, a run compared with them, and a wrong rule found out."""

import numpy as np

import symshape
from symshape import testing
from symshape.rules import Op, Tensor

g = symshape.GraphBuilder(dims={"B": (1, 8), "S": (1, 512)})
g.op("NonZero", g.input("x", "float32", ["B", "S"]), outputs=["idx"])
analysis = symshape.infer(g)

print("shapes at B=2, S=3:", analysis.concretize({"B": 2, "S": 3}))

try:
    analysis.concretize({"B": 9, "S": 3})
except symshape.ShapeError as error:
    print(error)

check = analysis.check({"x": np.float32([[1, 0, 2], [0, 3, 4]])})
print("a run in numpy:", check.ok, check.sizes)


@symshape.rule("EveryOther", domain="example", kernel=lambda x: x[::2])
def every_other(op: Op, x: Tensor) -> Tensor:
    return Tensor(x.dtype, (x.shape[0] // 2,))  # Wrong: it should round up.


g = symshape.GraphBuilder()
g.op("EveryOther", g.input("x", "float32", ["N"]), domain="example", outputs=["y"])
try:
    testing.assert_sound(g)
except AssertionError as error:
    print(error)
