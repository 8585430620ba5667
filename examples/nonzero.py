"""NonZero: a size that data decides, bounded by the sizes of the input."""

import symshape

g = symshape.GraphBuilder(dims={"B": (1, 8), "S": (1, 512)})
x = g.input("x", "float32", ["B", "S"])
positive = g.op("Greater", x, 0.0)
g.op("NonZero", positive, outputs=["idx"])
g.op("NonZero", g.op("Not", positive), outputs=["others"])

analysis = symshape.infer(g)
n, m = analysis.shape("idx")[1], analysis.shape("others")[1]
print("shape:", analysis.shape("idx"))
print("bounds:", analysis.bounds(n), "which is", analysis.interval(n))
print("at most 4096:", analysis.decide(n <= 4096))
print("at most 100:", analysis.decide(n <= 100), "- see", analysis.counterexample(n <= 100))
print("both together:", analysis.bounds(n + m))
print("at B=2, S=3:", analysis.concretize({"B": 2, "S": 3})["idx"])
