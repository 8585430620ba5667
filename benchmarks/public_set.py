"""Build a set of models that anyone can have, and score symshape and its peers on it.

    pip install torch onnxscript onnxruntime huggingface_hub onnx-shape-inference onnxsim
    python benchmarks/public_set.py FOLDER

The set is the tests' torch modules through both ONNX exporters, and three models from Hugging Face. Each runs in
onnxruntime at its smallest, an odd and its largest sizes, and each tool's answers are held against every tensor.
`compare.py FOLDER/*.onnx` and `simplify.py FOLDER/*.onnx` take the same files.
"""

import argparse
import copy
import logging
import math
import statistics
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import symshape
from benchmarks import compare
from symshape.expr import Pool, Symbol, evaluate, parse

Ranges = dict[str, tuple[int, int, int]]  # For each input dim: its least size, an odd one, and its greatest.
TEXT: Ranges = {"batch_size": (1, 2, 4), "sequence_length": (1, 7, 64)}
PUBLISHED: dict[str, tuple[str, str, Ranges]] = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", TEXT),
    "minilm_quantized": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx", TEXT),
    "piper": (
        "rhasspy/piper-voices",
        "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
        {"batch_size": (1, 1, 2), "phonemes": (1, 7, 12)},
    ),
}


class Run(NamedTuple):
    sizes: dict[str, int]
    shapes: dict[str, tuple[int, ...]]


def build(folder: Path) -> Iterator[tuple[Path, Ranges]]:
    """A file that is there already is kept."""
    import torch
    from huggingface_hub import hf_hub_download

    from tests.frontends.models import MODELS

    for name, model in MODELS.items():
        for exporter in ("dynamo", "script"):
            if not (path := folder / f"{name}_{exporter}.onnx").exists():
                axes = {
                    each: {axis: dim for axis, dim in enumerate(shape) if dim in model.dims}
                    for each, shape in model.shapes.items()
                }
                options = {"dynamic_shapes": axes, "external_data": False} if exporter == "dynamo" else {}
                options = options or {"dynamic_axes": axes, "dynamo": False}
                try:
                    torch.onnx.export(
                        model.build(), model.inputs(), path, input_names=list(axes), verbose=False, **options
                    )
                except Exception as error:
                    print(f"{path.stem} is left out, since torch cannot export it: {type(error).__name__}")
                    continue
            yield path, model.dims
    for name, (repository, file, ranges) in PUBLISHED.items():
        if not (path := folder / f"{name}.onnx").exists():
            path.write_bytes(Path(hf_hub_download(repository, file)).read_bytes())
        yield path, ranges


def without_declared_shapes(model: onnx.ModelProto) -> onnx.ModelProto:
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    return model


def record(model: onnx.ModelProto, ranges: Ranges) -> Iterator[Run]:
    import onnxruntime

    exposed, options = copy.copy(model), onnxruntime.SessionOptions()
    names = [name for node in model.graph.node if node.op_type != "Constant" for name in node.output if name]
    exposed.graph.ClearField("output")
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options.graph_optimization_level, options.log_severity_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL, 4
    session, random = onnxruntime.InferenceSession(exposed.SerializeToString(), options), np.random.default_rng(0)
    for which in range(3):
        sizes = {name: choices[which] for name, choices in ranges.items()}
        feeds = {}
        for each in session.get_inputs():
            shape = [sizes.get(dim, dim) for dim in each.shape]
            floats = random.uniform(0.5, 1, shape) if math.prod(shape) <= 3 else random.standard_normal(shape)
            feeds[each.name] = np.ones(shape, np.int64) if "int64" in each.type else floats.astype(np.float32)
        try:
            values = session.run(None, feeds)
        except Exception:
            continue  # The model does not accept these sizes.
        yield Run(sizes, {name: x.shape for name, x in zip(names, values) if isinstance(x, np.ndarray)})


def dims_by(tool: Callable[[onnx.ModelProto], object], model: onnx.ModelProto) -> dict[str, list[str]]:
    answer = tool(copy.copy(model))
    if isinstance(answer, dict):
        return {name: entry["shape"] for name, entry in answer["values"].items() if entry.get("shape") is not None}
    assert isinstance(answer, onnx.ModelProto)
    types = {each.name: each.type.tensor_type for each in (*answer.graph.value_info, *answer.graph.output)}
    return {
        name: [str(dim.dim_value) if dim.HasField("dim_value") else dim.dim_param for dim in kind.shape.dim]
        for name, kind in types.items()
        if kind.HasField("shape")
    }


def size_of(formula: str, sizes: dict[str, int]) -> int | None:
    """None unless the formula is in the input sizes alone."""
    pool = Pool()
    try:
        return evaluate(parse(formula).dim({name: Symbol(pool, name) for name in sizes}), sizes)
    except (symshape.SymshapeError, ZeroDivisionError):
        return None


def grade_shapes(dims: dict[str, list[str]], runs: list[Run]) -> Counter[str]:
    tally, known = Counter[str](), dict[tuple[str, int], int | None]()
    for name in runs[0].shapes:
        if name in dims:
            pairs = [
                (text, at, size) for at, run in enumerate(runs) for text, size in zip(dims[name], run.shapes[name])
            ]
            known |= {(text, at): size_of(text, runs[at].sizes) for text, at, _ in pairs if (text, at) not in known}
            if len(dims[name]) != len(runs[0].shapes[name]) or any(known[t, at] not in (None, n) for t, at, n in pairs):
                tally["wrong"] += 1
            else:
                tally["exact"] += all(known[text, at] is not None for text, at, _ in pairs)
    return tally


def bounds_by_symshape(model: onnx.ModelProto, dims: dict[str, tuple[int, int]]) -> dict[str, int]:
    shapes = {name: x.get("max_shape") for name, x in symshape.infer(model, dims=dims).to_dict()["values"].items()}
    return {name: math.prod(shape) for name, shape in shapes.items() if shape is not None and None not in shape}


def bounds_by_onnxsim(model: onnx.ModelProto, dims: dict[str, tuple[int, int]]) -> dict[str, int]:
    from onnxsim import shape_cost

    tensors = shape_cost.bounds(copy.copy(model), dims, plan_arena=False).tensors
    return {name: each.numel.hi for name, each in tensors.items() if each.numel.hi is not None}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    logging.disable(logging.CRITICAL)
    warnings.simplefilter("ignore")
    shapers = {name: tool for name, tool in compare.installed_tools().items() if name != "+ sympy"}
    bounders = {"symshape's bounds": bounds_by_symshape, "onnxsim.shape_cost": bounds_by_onnxsim}
    tallies = {name: Counter[str]() for name in (*shapers, *bounders)}
    slack: dict[str, list[float]] = {name: [] for name in bounders}
    models = tensors = 0
    for path, ranges in list(build(folder)):
        model = without_declared_shapes(onnx.load(path))
        runs = list(record(model, ranges))
        largest = {name: max(math.prod(run.shapes[name]) for run in runs) for name in runs[0].shapes}
        models, tensors = models + 1, tensors + len(largest)
        for name in tallies:
            try:
                if name in shapers:
                    tally = grade_shapes(dims_by(shapers[name], model), runs)
                else:
                    bounds = bounders[name](model, {dim: (low, high) for dim, (low, _, high) in ranges.items()})
                    found = [(bounds[each], size) for each, size in largest.items() if each in bounds]
                    tally = Counter("wrong" if bound < size else "bounded" for bound, size in found)
                    slack[name] += [bound / size for bound, size in found if 0 < size <= bound]
            except Exception:
                tally = Counter(failed=1)
            tallies[name] += tally + Counter(wrong_models=bool(tally["wrong"]))
            print(f"{path.stem:20}{name:22}{dict(+tally)} of {len(largest)}", file=sys.stderr, flush=True)
    print(f"{models} models, {tensors:,} tensors")
    for name, tally in tallies.items():
        kind = "exact" if name in shapers else "bounded"
        loose = f"; {statistics.geometric_mean(slack[name]):.2f} times the largest seen" if slack.get(name) else ""
        faults = (
            f"wrong on {tally['wrong']} tensors of {tally['wrong_models']} models, failed on {tally['failed']} models"
        )
        print(f"{name:22}{kind} {tally[kind] / tensors:6.1%}, {faults}{loose}")


if __name__ == "__main__":
    main()
