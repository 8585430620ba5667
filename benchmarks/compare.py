"""Time symshape beside other ONNX shape tools, on your own models.

    pip install onnxruntime onnx-shape-inference
    python benchmarks/compare.py MODEL.onnx ...

Each timing is the CPU time of one call in a forked process, imports done, from a ModelProto to shapes as text; the
best of `--repeat` counts. The file's own `value_info` is removed first, so that every tool has to derive the shapes.
"""

import argparse
import gc
import logging
import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import onnx
import onnx.parser

import symshape

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
WARM_UP = '<ir_version: 8, opset_import: ["": 17]> g (float[n] x) => (float[?] y) { y = Relu(x) }'


def with_symshape(model: onnx.ModelProto) -> object:
    return symshape.infer(model).to_dict()


def with_symshape_and_sympy(model: onnx.ModelProto) -> object:
    analysis = symshape.infer(model)
    return [analysis.shape(name) for name, entry in analysis.to_dict()["values"].items() if "shape" in entry]


def with_onnx(model: onnx.ModelProto) -> object:
    return onnx.shape_inference.infer_shapes(model, data_prop=True)


def with_onnxruntime(model: onnx.ModelProto) -> object:
    from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference

    return SymbolicShapeInference.infer_shapes(model, auto_merge=True)


def with_onnx_shape_inference(model: onnx.ModelProto) -> object:
    import onnx_ir
    from onnx_shape_inference import infer_symbolic_shapes

    return onnx_ir.to_proto(infer_symbolic_shapes(onnx_ir.from_proto(model)))


Tool = Callable[[onnx.ModelProto], object]
TOOLS: dict[str, Tool] = {
    "symshape": with_symshape,
    "+ sympy": with_symshape_and_sympy,
    "onnx (C++)": with_onnx,
    "onnxruntime": with_onnxruntime,
    "onnx-shape-inference": with_onnx_shape_inference,
}
PYTHON_PEERS = ("onnxruntime", "onnx-shape-inference")


def cpu_seconds(tool: Tool, model: onnx.ModelProto, patience: float) -> float | None:
    """None if the tool fails or runs out of time."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def measure() -> None:
        start = time.process_time()
        try:
            tool(model)
        except Exception:
            sender.send(None)
        else:
            sender.send(time.process_time() - start)

    process = multiprocessing.get_context("fork").Process(target=measure)
    process.start()
    seconds = receiver.recv() if receiver.poll(patience) else None
    process.kill()
    process.join()
    return seconds


def process_seconds(*arguments: str) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    subprocess.run([sys.executable, *arguments], stdout=subprocess.DEVNULL, check=True)
    return used() - before


def installed_tools() -> dict[str, Tool]:
    found = {}
    for name, tool in TOOLS.items():
        try:
            tool(onnx.parser.parse_model(WARM_UP))
            found[name] = tool
        except ImportError:
            print(f"{name} is not installed", file=sys.stderr)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--patience", type=float, default=30, help="seconds to wait for one call")
    options = parser.parse_args()
    logging.disable(logging.CRITICAL)
    tools, speedups = installed_tools(), []
    print(f"{'ms':32}{'nodes':>7}" + "".join(f"{name:>{len(name) + 4}}" for name in tools))
    for path in options.models:
        model = onnx.load(path, load_external_data=False)
        del model.graph.value_info[:]
        gc.freeze()  # Otherwise each child's collector would scan all that was imported.
        best = {}
        for name, tool in tools.items():
            times = [cpu_seconds(tool, model, options.patience) for _ in range(options.repeat)]
            best[name] = min(filter(None, times), default=None)
        cells = ((f"{s * 1e3:.1f}" if s else "failed").rjust(len(name) + 4) for name, s in best.items())
        label = path.parent.name if path.stem == "model" else path.stem
        print(f"{label[:32]:32}{len(model.graph.node):7}" + "".join(cells))
        if best["symshape"] and (peers := [best[name] for name in PYTHON_PEERS if best.get(name)]):
            speedups.append(min(peers) / best["symshape"])
    if speedups:
        print(f"{statistics.geometric_mean(speedups):.1f}x the faster Python peer; at least {min(speedups):.1f}x")
    commands = (("-m", "symshape", "explain", str(options.models[0])), ("-c", "import onnx"))
    explain, baseline = (min(process_seconds(*each) for _ in range(options.repeat)) for each in commands)
    print(f"cold start: symshape explain {explain:.2f} s, import onnx {baseline:.2f} s")


if __name__ == "__main__":
    main()
