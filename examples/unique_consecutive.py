"""UniqueConsecutive: the values and their counts share one bounded axis."""

import numpy as np

import symshape

g = symshape.GraphBuilder(dims={"T": (0, 100)})
frames = g.input("frames", "int64", [2, "T"])
values, groups, counts = g.op("UniqueConsecutive", frames, axis=1, return_idx=1, return_counts=1)

print("shapes:", values.shape, groups.shape, counts.shape)
print("bounds:", g.bounds(values.shape[1]))
print("largest:", values.max_shape)
print("one run:", symshape.infer(g).check({"frames": np.array([[1, 1, 2, 2, 1], [5, 5, 6, 7, 5]])}).sizes)
