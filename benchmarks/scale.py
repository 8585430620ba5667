"""How time and memory grow: with the nodes, with the weights, and with the number of models analysed.

python benchmarks/scale.py
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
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
    collector_cost(options.nodes // 10)
    large_weights(options.weights)
