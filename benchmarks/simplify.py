"""Simplify your own models with symshape, onnxslim and onnxsim, and compare what each leaves.

    pip install onnxruntime onnxslim onnxsim
    python benchmarks/simplify.py MODEL.onnx ... --size 32

The models need their weights. Times are CPU times. Latency is that of onnxruntime on one thread, fully optimizing,
the best of `--repeat` runs, with each input size as near to `--size` as the model admits (the first as near to 1).
"""

import argparse
import copy
import os
import time
from collections.abc import Callable
from pathlib import Path

import onnx

import symshape
from symshape.check.inputs import InputMaker
from symshape.check.sizes import SizeChooser
from symshape.driver import request_for, result_of
from symshape.frontends.onnx.tensors import nested_graphs

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
WARM_UP = '<ir_version: 8, opset_import: ["": 17]> g (float[n] x) => (float[n] y) { y = Relu(x) }'


def tools() -> dict[str, Callable[[onnx.ModelProto], onnx.ModelProto]]:
    import onnxsim
    import onnxslim

    return {
        "original": lambda model: model,
        "symshape": symshape.simplify,
        "onnxslim": onnxslim.slim,
        "onnxsim": lambda model: onnxsim.simplify(model)[0],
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--size", type=int, default=32)
    parser.add_argument("--repeat", type=int, default=30, help="0 leaves out the latency")
    arguments = parser.parse_args()
    for tool in tools().values():
        tool(onnx.parser.parse_model(WARM_UP))
    print(f"{'':34}{'nodes':>8}{'seconds':>9}{'latency, ms':>13}")
    for path in arguments.models:
        model = onnx.load(path)
        inputs = inputs_for(model, arguments.size)
        for name, tool in tools().items():
            given, start = copy.copy(model), time.process_time()
            try:
                simplified, seconds = tool(given), time.process_time() - start
                shown = f"{1000 * latency(simplified, inputs, arguments.repeat):13.3f}" if arguments.repeat else ""
            except Exception as error:
                print(f"{path.stem[:23]:24}{name:10}failed: {str(error)[:80]!r}", flush=True)
                continue
            nodes = sum(n.op_type != "Constant" for graph in nested_graphs([simplified.graph]) for n in graph.node)
            print(f"{path.stem[:23]:24}{name:10}{nodes:8}{seconds:9.2f}{shown}", flush=True)


if __name__ == "__main__":
    main()
