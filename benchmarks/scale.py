"""How time and memory grow: with the nodes, the layers, the weights, and the number of models analysed.

python benchmarks/scale.py
"""

import argparse
import gc
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

import onnx
from onnx import TensorProto, helper

import symshape

MIB = 1 << 20
PEAK_OF_ONE_ANALYSIS = """
import re, sys, symshape
symshape.infer(sys.argv[1]).to_dict()
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def growing_chain(nodes: int, first_width: int = 1) -> onnx.ModelProto:
    """Blocks of five nodes. Each block's shapes are new, so memoised rules save nothing."""
    made = []
    for block in range(nodes // 5):
        x, wider, size, pair, rows = (f"{name}{block}" for name in ("x", "wider", "size", "pair", "rows"))
        made += [
            helper.make_node("Concat", [x, "column"], [wider], axis=1),
            helper.make_node("Shape", [wider], [size], end=1),
            helper.make_node("Concat", [size, "rest"], [pair], axis=0),
            helper.make_node("Reshape", [wider, pair], [rows]),
            helper.make_node("Relu", [rows], [f"x{block + 1}"]),
        ]
    shapes = {"x0": ["B", first_width], "column": ["B", "C"]}
    inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items()]
    output = helper.make_tensor_value_info(made[-1].output[0], TensorProto.FLOAT, None)
    rest = helper.make_tensor("rest", TensorProto.INT64, [1], [-1])
    return helper.make_model(helper.make_graph(made, "chain", inputs, [output], [rest]))


def decoder(layers: int) -> tuple[symshape.GraphBuilder, dict[str, Any]]:
    """Attention over caches whose dims have no names, so each layer brings new symbols and conditions on them."""
    g = symshape.GraphBuilder()
    x, mask = g.input("x", "float32", ["B", "S", 8]), g.input("mask", "float32", ["B", "S", "T"])
    caches = [[g.input(f"{kind}{at}", "float32", [None, None, 8]) for kind in "kv"] for at in range(layers)]
    for past in caches:
        keys, values = (g.op("Concat", each, x, axis=1) for each in past)
        scores = g.op("Add", g.op("MatMul", x, g.op("Transpose", keys, perm=[0, 2, 1])), mask)
        x = g.op("MatMul", g.op("Softmax", scores), values)
    lengths = {f"{kind}{at}_1": (0, 2047) for at in range(layers) for kind in "kv"}
    return g, {"B": (1, 4), "S": (1, 256), "T": (1, 2048), **lengths}


def mixture(layers: int) -> tuple[symshape.GraphBuilder, dict[str, Any]]:
    """Each layer routes its tokens to 64 experts, whose counts add up."""
    g = symshape.GraphBuilder()
    x = g.input("x", "float32", ["S", 64])
    for _ in range(layers):
        choices = g.op("ArgMax", x, axis=1, keepdims=0)
        x = g.op("Concat", *[g.op("Compress", x, g.op("Equal", choices, at), axis=0) for at in range(64)], axis=0)
    return g, {"S": (1, 2048)}


def many_layers() -> None:
    for build, fewest in ((decoder, 8), (mixture, 1)):
        for layers in (fewest, 10 * fewest, 40 * fewest):
            (graph, dims), start = build(layers), time.process_time()
            analysis = symshape.infer(graph, dims=dims)
            analysis.to_dict()
            analysis.plan()
            print(f"{build.__name__} of {layers} layers, inferred and planned: {time.process_time() - start:.2f} s")


def peak_bytes(model: onnx.ModelProto) -> tuple[int, int]:
    """The peak resident memory of a process that analyses the model's file, and that file's size."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(model.SerializeToString())
        done = subprocess.run([sys.executable, "-c", PEAK_OF_ONE_ANALYSIS, path], capture_output=True, check=True)
        return int(done.stdout) * 1024, path.stat().st_size


def many_models(count: int) -> None:
    for number in range(1, count + 1):
        symshape.infer(growing_chain(100, first_width=number)).to_dict()
        if number in (count // 5, count):
            print(f"after {number} different models: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MiB")


def many_nodes(most: int) -> None:
    for nodes in (most // 100, most // 10, most):
        model = growing_chain(nodes)
        start = time.process_time()
        symshape.infer(model).to_dict()
        seconds = time.process_time() - start
        print(
            f"{nodes} nodes: {seconds:.2f} s, {seconds / nodes * 1e6:.0f} us a node, {peak_bytes(model)[0] // MIB} MiB"
        )


def collector_cost(nodes: int) -> None:
    gc.collect()
    model, start = growing_chain(nodes), time.process_time()
    with mock.patch("gc.disable"):
        symshape.infer(model).to_dict()
    print(f"{nodes} nodes, if the cycle collector is left running: {time.process_time() - start:.2f} s")


def large_weights(mebibytes: int) -> None:
    model = growing_chain(100)
    for number in range(mebibytes // 64):
        weights = model.graph.initializer.add(name=f"w{number}", data_type=TensorProto.UINT8, dims=[64 * MIB])
        weights.raw_data = bytes(64 * MIB)
    peak, size = peak_bytes(model)
    print(f"a file of {size // MIB} MiB: a peak of {peak / size:.2f} times its size")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--models", type=int, default=1000)
    parser.add_argument("--nodes", type=int, default=200_000)
    parser.add_argument("--weights", type=int, default=1024, metavar="MIB")
    options = parser.parse_args()
    many_models(options.models)
    many_nodes(options.nodes)
    many_layers()
    collector_cost(options.nodes // 10)
    large_weights(options.weights)
