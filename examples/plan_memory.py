"""Memory planning: the peak as a formula, a safe arena, and the largest batch that fits."""

import symshape

g = symshape.GraphBuilder(dims={"seq": (1, 512)})
x = g.input("x", "float32", ["batch", "seq", 64])
keep = g.input("keep", "bool", ["batch", "seq"])
rows = g.op("Reshape", g.op("Relu", x), [-1, 64], outputs=["rows"])
mask = g.op("Reshape", keep, [-1])
g.op("Compress", rows, mask, axis=0, outputs=["kept"])
g.op("Compress", rows, g.op("Not", mask), axis=0, outputs=["dropped"])

# However the mask falls, `kept` and `dropped` together are as large as `rows`.
unbounded = symshape.infer(g).plan()
print("peak:", unbounded.peak_formula)
print(unbounded.to_dict()["notes"][0]["message"])

plan = symshape.infer(g, dims={"batch": (1, 8)}).plan()
print("peak bytes:", plan.peak_bytes, "arena bytes:", plan.arena_bytes)
print("kept:", plan.to_dict()["tensors"]["kept"])
print("arena at batch=2, seq=100:", plan.at({"batch": 2, "seq": 100}).arena_bytes)

largest = symshape.infer(g).plan(budget="64MiB", maximize="batch")
print("fits 64 MiB:", largest.to_dict()["maximized"])
print(next(line for line in largest.to_c("net").splitlines() if line.startswith("#define NET_ARENA_BYTES")))
