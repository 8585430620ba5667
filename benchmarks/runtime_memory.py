"""How much memory onnxruntime really takes for a run, beside the plan for the same sizes.

    python benchmarks/runtime_memory.py MODEL.onnx batch=8,seq=512 [MODEL.onnx SIZES ...]

Each setting gets a fresh process. The figure is the growth of its resident set from just before the first run to the
highest point of three runs, over the plan's arena; so weights and inputs are in neither. It needs Linux. Weights that
the model lacks are zeros, as are integer inputs, except for those with "mask" in their name, which are ones.
"""

import argparse
import ctypes
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import onnx

import symshape

# Whether the CPU arena and the memory pattern are on. The second run is the first to use the pattern.
SETTINGS = {"default": (True, True), "no pattern": (True, False), "no arena": (False, True), "neither": (False, False)}
RUNS = 3


def with_weights(path):
    try:
        return onnx.load(path)
    except (OSError, onnx.checker.ValidationError):
        model = onnx.load(path, load_external_data=False)
    held = [attribute.t for node in model.graph.node for attribute in node.attribute]
    for tensor in (*model.graph.initializer, *held):
        if tensor.external_data:
            zeros = np.zeros(tensor.dims, onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type))
            tensor.CopyFrom(onnx.numpy_helper.from_array(zeros, tensor.name))
    return model


def resident(field):
    return 1024 * int(re.search(rf"{field}:\s+(\d+) kB", Path("/proc/self/status").read_text())[1])


def growth(model, inputs, arena, pattern):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.enable_cpu_mem_arena, options.enable_mem_pattern = arena, pattern
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    feeds = {name: np.full(shape, "mask" in name, dtype) for name, (shape, dtype) in inputs.items()}
    # What loading freed must leave the resident set, or the runs would reuse it unseen.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
    before = resident("VmRSS")
    for _ in range(RUNS):
        session.run(None, feeds)
    return resident("VmHWM") - before


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairs", nargs="+", metavar="MODEL SIZES")
    pairs = parser.parse_args().pairs
    if len(pairs) % 2:
        parser.error("give each model its sizes, such as batch=8,seq=512")
    print(f"{'arena MiB':>10}" + "".join(f"{name:>12}" for name in SETTINGS) + "  model")
    for path, text in zip(pairs[::2], pairs[1::2]):
        sizes = {name: int(size) for name, size in (each.split("=") for each in text.split(","))}
        analysis = symshape.infer(path, dims=sizes)
        plan = analysis.plan().to_dict()
        if plan["arena_bytes"] is None or plan["profile"]["max"] is None:
            parser.error(f"{path}: {plan['notes'][0]['message']}")
        inputs = {name: (shape, analysis.dtype(name)) for name, shape in plan["profile"]["max"]["shapes"].items()}
        model = with_weights(path).SerializeToString()
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
            found = [pool.submit(growth, model, inputs, *setting).result() for setting in SETTINGS.values()]
        ratios = "".join(f"{size / plan['arena_bytes']:12.2f}" for size in found)
        print(f"{plan['arena_bytes'] / 2**20:10.1f}{ratios}  {path} {text}", flush=True)


if __name__ == "__main__":
    main()
