"""Exports `calls.txt` and `networks.py` with MindSpore, runs each at several sizes, and writes `exports.tar.xz`.

    python tests/frontends/mindir/export.py FOLDER

It needs mindspore 2.10 and not symshape. What FOLDER already holds is not exported again.
"""

import hashlib
import io
import json
import os
import re
import signal
import sys
import tarfile
from pathlib import Path

import mindspore as ms
import numpy as np

HERE = Path(__file__).resolve().parent
# The inputs that a call may use. Integers are 0 or 1, so that they can serve as indices.
INPUTS = {
    "x": "float32 A B", "y": "float32 A B", "z": "float32 B C", "v": "float32 A", "w": "float32 B", "s": "float32",
    "t": "float32 A B C", "u": "float32 A C B", "seq": "float32 A B 4", "rows": "float32 K B", "some": "float32 K",
    "box": "float32 A 4", "half": "float16 A B", "img": "float32 A 4 H W", "vol": "float32 A 2 B H W",
    "sig": "float32 A 4 W", "h": "float32 1 B 3", "sq": "float32 A A", "m": "bool A B", "keep": "bool A",
    "k": "int32 A B", "q": "int64 A B", "i": "int32 K", "j": "int64 A", "ij": "int32 K 2", "n": "int64",
    "fixed": "float32 3 5", "small": "uint8 A B", "steps": "float32 2 B 4",
}  # fmt: skip
ORDINARY = {"A": 4, "B": 6, "C": 5, "K": 3, "H": 9, "W": 12}
OTHERS = [{"A": 7, "B": 3, "C": 2, "K": 8, "H": 16, "W": 7}, *[dict.fromkeys(ORDINARY, size) for size in (1, 2)]]
MOST_FAILURES = 8  # Each costs a new compilation, so a case's other sizes are then left untried.
MODULE = """
import numpy as np
import mindspore as ms
from mindspore import Parameter, Tensor, mint, nn, ops
from mindspore.ops import auto_generate as gen
F = mint.nn.functional
def ones(*shape): return Tensor(np.ones(shape, np.float32))
def weight(*shape): return Parameter(ones(*shape))
class Call(nn.Cell):
    def __init__(self):
        super().__init__()
        {built}
    def construct(self, {inputs}):
        {body}
"""


def build_call(text, folder):
    """What stands in braces is built once, as a layer or a weight is."""
    built = re.findall(r"\{(.*?)\}", text)
    body = re.sub(r"\{(.*?)\}", lambda match: f"self.part{built.index(match[1])}", text)
    inputs = [name for name in INPUTS if re.search(rf"(?<![\w.'\"]){name}\b(?!=)", body)]
    *statements, result = body.split("; ")
    body = "; ".join([*statements, f"return {result}"])
    lines = "; ".join(f"self.part{at} = {part}" for at, part in enumerate(built))
    source = folder / f"{file_name(text)}.py"  # The graph compiler reads the source from a file.
    source.write_text(MODULE.format(built=lines, inputs=", ".join(inputs), body=body))
    return __import__(source.stem).Call(), {name: INPUTS[name] for name in inputs}, None


def file_name(case):
    return case if case.isidentifier() else f"call_{hashlib.sha1(case.encode()).hexdigest()[:8]}"


def shapes_to_try(inputs, sizes):
    """Ordinary sizes first; then each size at 1 and at 0; then each axis out of step with its namesakes."""
    dims = {name: spec.split()[1:] for name, spec in inputs.items()}
    every = [dim for each in dims.values() for dim in each if dim.isalpha()]
    edges = [ORDINARY | {dim: size} for size in (1, 0) for dim in dict.fromkeys(every)]
    tried = [
        {name: [int(each.get(dim, dim)) for dim in dims[name]] for name in dims}
        for each in sizes or [ORDINARY, *OTHERS, *edges]
    ]
    for name in () if sizes else dims:
        for axis, dim in enumerate(dims[name]):
            for size in (1, ORDINARY[dim] + 1) if every.count(dim) > 1 else ():
                tried.append(tried[0] | {name: [*tried[0][name][:axis], size, *tried[0][name][axis + 1 :]]})
    return [shapes for at, shapes in enumerate(tried) if shapes not in tried[:at]]


def array(dtype, shape, rng):
    values = rng.integers(0, 2, shape) * (rng.normal(size=shape) if "float" in dtype else 1)
    return np.asarray(values).astype(dtype)


def flattened(value):
    if isinstance(value, tuple | list):
        return [leaf for item in value for leaf in flattened(item)]
    if isinstance(value, ms.Tensor):
        return [value.asnumpy()]
    return [] if value is None else [np.asarray(value, np.float32 if isinstance(value, float) else None)]


def described(value):
    found = {"dtype": value.dtype.name, "shape": list(value.shape)}
    return found | ({"data": value.ravel().tolist()} if value.dtype.kind in "biu" and value.size <= 16 else {})


def prepared(case, folder, fixed):
    """A new cell, with inputs whose dims are dynamic unless `fixed` gives them."""
    net, inputs, sizes = NETWORKS[case]() if case in NETWORKS else build_call(case, folder)
    examples = []
    for dtype, *dims in map(str.split, inputs.values()):
        shape = [int(dim) if dim.isdigit() else fixed.get(dim) for dim in dims]
        example = ms.Tensor(np.zeros([dim or 1 for dim in shape], dtype))
        examples.append(ms.Tensor(shape=shape, dtype=example.dtype) if None in shape else example)
    for weight in net.trainable_params():
        weight.set_data(ms.Tensor(np.full(weight.shape, 0.125), weight.dtype))  # These compress well.
    net.set_inputs(*examples)
    return net, examples, inputs, sizes


def record(case, folder, most_failures):
    """Each run is saved as a failure before it starts, so that after a crash the next process goes on from there."""
    path = folder / f"{file_name(case)}.json"
    entry = json.loads(path.read_text()) if path.exists() else {"case": case, "runs": []}

    def has_failed_enough():
        return sum("outputs" not in run for run in entry["runs"]) >= most_failures

    if entry.get("done") or has_failed_enough():
        return None

    def save(**more):
        path.write_text(json.dumps(entry | more))

    def export(net, examples, *_):
        ms.export(net, *examples, file_name=str(path.with_suffix("")), file_format="MINDIR")

    if not entry["runs"]:
        save(done=True, error="MindSpore crashed")
    try:
        net, examples, inputs, sizes = prepared(case, folder, {})
        if not entry["runs"]:
            export(net, examples)
    except Exception as error:
        return save(done=True, error=str(error)[:300])
    for at, shapes in list(enumerate(shapes_to_try(inputs, sizes)))[len(entry["runs"]) :]:
        rng = np.random.default_rng(at)
        arrays = [array(inputs[name].split()[0], shape, rng) for name, shape in shapes.items()]
        entry["runs"].append(run := {"inputs": [described(each) for each in arrays]})
        save()
        try:
            signal.alarm(120)
            net = prepared(case, folder, {})[0] if net is None else net
            run["outputs"] = [described(each) for each in flattened(net(*map(ms.Tensor, arrays)))]
        except Exception as error:
            net = None  # A cell that has failed once fails on every later run.
            if at == 0 and "Kernel select failed" in str(error):
                # The CPU has no kernel for it. With fixed sizes the file at least holds what MindSpore infers.
                export(*prepared(case, folder, ORDINARY))
                return save(done=True, runs=[])
            if at == 0:
                return save(done=True, error=str(error)[:300])
            if has_failed_enough():
                return None
    return save(done=True)


def pack(cases, folder):
    entries = [json.loads((folder / f"{file_name(case)}.json").read_text()) for case in cases]
    index, files = {}, {}
    for entry in entries:
        if "error" in entry:
            print(f"left out: {entry['case']}: {' '.join(entry['error'].split())[:160]}")
        else:
            name = f"{file_name(entry['case'])}.mindir"
            index[entry["case"]], files[name] = {"file": name, "runs": entry["runs"]}, (folder / name).read_bytes()
    with tarfile.open(HERE / "exports.tar.xz", "w:xz", preset=9) as archive:
        for name, content in {"runs.json": json.dumps(index).encode(), **files}.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    folder.mkdir(exist_ok=True)
    os.chdir(folder)
    sys.path[:0] = [str(folder), str(HERE)]
    NETWORKS = __import__("networks").NETWORKS
    lines = (HERE / "calls.txt").read_text().splitlines()
    cases = [*NETWORKS, *[line for line in lines if line and not line.startswith("#")]]
    while True:  # Some kernels crash on an empty tensor, so the work is done in a child.
        if not (child := os.fork()):
            ms.set_context(mode=ms.GRAPH_MODE)
            ms.set_device("CPU")
            for most_failures in range(1, MOST_FAILURES + 1):
                for case in cases:
                    record(case, folder, most_failures)
            os._exit(0)
        if os.waitpid(child, 0)[1] in (0, 1 << 8):
            break
    pack(cases, folder)
