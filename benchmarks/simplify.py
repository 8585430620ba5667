"""Simplify your own models with symshape, onnxslim and onnxsim, and compare what each leaves.

    pip install onnxruntime onnxslim onnxsim
    python benchmarks/simplify.py MODEL.onnx ... --size 32

The models need their weights. Each tool gets a loaded model in a new process, so none works in memory that another has
freed. Its time is the CPU time of all its threads and child processes, with collecting its garbage and without its
imports: the best of `--runs`. Latency is that of onnxruntime on one thread, fully optimizing, the best of `--repeat`
runs, with each input size as near to `--size` as the model admits (the first as near to 1).
"""

import argparse
import gc
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

import onnx
import onnx_ir

import symshape
from symshape.check.inputs import InputMaker
from symshape.check.sizes import SizeChooser
from symshape.driver import request_for, result_of
from symshape.rewrite.graphs import proto_nodes
from symshape.rewrite.rewriter import for_rewriting

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# It has a size and a constant to fold, since a tool may load its kernels only for those.
WARM_UP = """<ir_version: 8, opset_import: ["": 17]> g (float[n] x) => (float[n] y) <float[1] w = {2}> {
    size = Shape(x) same = Reshape(x, size) root = Sqrt(w) y = Mul(same, root) }"""


def read_and_infer(model: onnx.ModelProto) -> onnx.ModelProto:
    """What any simplifier on onnx-ir and symshape pays, with no rewrite at all."""
    result_of(request_for(for_rewriting(model)))
    return onnx_ir.to_proto(onnx_ir.from_proto(model))


TOOLS = {
    "original": lambda model: model,
    "no rewrite": read_and_infer,
    "symshape": symshape.simplify,
    "onnxslim": lambda model: import_module("onnxslim").slim(model),
    # By default onnxsim also proves its result with z3, if that is installed. No other tool verifies here.
    "onnxsim": lambda model: import_module("onnxsim").simplify(model, certify=False)[0],
}


def inputs_for(model: onnx.ModelProto, size: int) -> dict:
    result = result_of(request_for(model))
    chooser = SizeChooser(result, map(str, result.symbols), result.requires)
    sizes = chooser.near({name: size if at else 1 for at, name in enumerate(chooser.smallest)})
    return InputMaker(result).make(sizes, ["ones"], 0)


def latency(model: onnx.ModelProto, inputs: dict, repeat: int) -> float:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    feeds = {each.name: inputs[each.name] for each in session.get_inputs()}
    times = []
    for _ in range(repeat):
        start = time.process_time()
        session.run(None, feeds)
        times.append(time.process_time() - start)
    return min(times)


def cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def measure(tool: str, path: Path, size: int, repeat: int) -> tuple[int, float, float]:
    """The nodes left, the seconds taken, and the latency."""
    TOOLS[tool](onnx.parser.parse_model(WARM_UP))
    model = onnx.load(path)
    gc.collect()
    gc.freeze()
    start = cpu_seconds()
    simplified = TOOLS[tool](model)
    gc.collect()
    seconds = cpu_seconds() - start
    gc.unfreeze()
    nodes = sum(node.op_type != "Constant" for node in proto_nodes(simplified.graph))
    return nodes, seconds, repeat and latency(simplified, inputs_for(onnx.load(path), size), repeat)


def in_new_process(*arguments: object) -> tuple[int, float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--size", type=int, default=32)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--repeat", type=int, default=30, help="0 leaves out the latency")
    arguments = parser.parse_args()
    print(f"{'':35}{'nodes':>8}{'seconds':>9}{'latency, ms':>13}")
    for path in arguments.models:
        for tool in TOOLS:
            label = f"{path.stem[:23]:24}{tool:11}"
            repeats = [arguments.repeat, *[0] * (arguments.runs - 1) * (tool != "original")]
            try:
                nodes, seconds, latencies = zip(*[in_new_process(tool, path, arguments.size, each) for each in repeats])
            except Exception as error:
                print(f"{label}failed: {str(error)[:80]!r}", flush=True)
                continue
            shown = f"{1000 * latencies[0]:13.3f}" if arguments.repeat else ""
            print(f"{label}{nodes[0]:8}{min(seconds):9.3f}{shown}", flush=True)


if __name__ == "__main__":
    main()
