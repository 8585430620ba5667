"""Running a rewritten model beside its original, at several admitted sizes."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterator, Mapping
from importlib.util import find_spec
from random import Random
from typing import Any, NamedTuple

import numpy as np
import onnx

from symshape.check.admission import sizes_text
from symshape.check.checker import Checker, open_runtime
from symshape.check.inputs import STYLES, InputMaker
from symshape.check.sizes import SizeChooser
from symshape.frontends.onnx.runtimes.weights import Weights
from symshape.result import Result
from symshape.rewrite.graphs import proto_nodes
from symshape.runtime.interface import ExecutionError, NoKernelError, Observer, Runtime

_MOST_RUNS = 24
_SECONDS = 25
_TOLERANCE = {"float16": 1e-2, "bfloat16": 5e-2}
_SEEDED = ("RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Bernoulli", "Multinomial")

Outputs = Mapping[str, Any]


class Verdict(NamedTuple):
    ok: bool
    text: str


def verify(
    original: Result,
    rewritten: Result,
    restore: Callable[[Outputs], Outputs | None] = dict,
    progress: Callable[[str], None] | None = None,
) -> Verdict:
    """`restore` gives the original's outputs from the rewritten model's; None if the run says nothing."""
    ours = any(entry.domain == "symshape" for entry in original.program.source.opset_import)
    name = "onnxruntime" if find_spec("onnxruntime") and not ours and not original.request.user_rules else "numpy"
    compared: list[dict[str, int]] = []
    refusal, time_up = "", time.monotonic() + _SECONDS
    try:
        before, after = _runtimes(name, original, rewritten)
    except ExecutionError as error:
        return Verdict(False, f"NOT VERIFIED: {error}")
    for number, (sizes, inputs) in enumerate(itertools.islice(_trials(original), _MOST_RUNS), 1):
        if compared and time.monotonic() > time_up:
            break
        if progress is not None:
            progress(f"run {number}/{_MOST_RUNS}  {sizes_text(sizes)}")
        try:
            expected = before.run(feeds := inputs(), Observer())
        except ExecutionError as error:
            refusal = str(error)
            if isinstance(error, NoKernelError):
                break
            continue
        try:
            found = restore(after.run(feeds, Observer()))
            fault = None if found is None else next(differences(expected, found), "")
        except ExecutionError as error:
            fault = f"the original runs, but the rewritten model does not: {error}"
        if fault == "":
            compared.append(sizes)
        elif fault and not _is_outside(original, name, feeds):
            return Verdict(False, f"FAILED: {f'with {sizes_text(sizes)}, ' * bool(sizes)}{fault}")
    if not compared:
        return Verdict(False, f"NOT VERIFIED: no run could be compared{f': {refusal}' * bool(refusal)}")
    ranges = [f"{s}={min(each[s] for each in compared)}..{max(each[s] for each in compared)}" for s in compared[0]]
    where = f" ({', '.join(ranges[:8])})" * bool(ranges)
    return Verdict(True, f"verified: the same results in {len(compared)} runs in {name}{where}")


def differences(expected: Any, found: Any, where: str = "") -> Iterator[str]:
    """How two results differ beyond rounding."""
    if isinstance(expected, Mapping | list) and type(expected) is type(found):
        old, new = (each if isinstance(each, Mapping) else dict(enumerate(each)) for each in (expected, found))
        if old.keys() != new.keys():
            yield f"{where or 'the model'} has other entries"
        for key in filter(new.__contains__, old):
            yield from differences(old[key], new[key], f"{where}[{key!r}]" if where else f"output {key!r}")
        return
    a, b = np.asarray(expected), np.asarray(found)
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        yield f"{where} is {b.dtype}{list(b.shape)}, not {a.dtype}{list(a.shape)}"
    elif "float" not in a.dtype.name:
        yield from [] if np.array_equal(a, b) else [f"{where} has other elements"]
    else:
        tolerance = _TOLERANCE.get(a.dtype.name, 1e-4)
        a, b = a.astype(np.float64), b.astype(np.float64)
        scale = np.abs(a[np.isfinite(a)]).max(initial=0)
        if not np.allclose(a, b, tolerance, tolerance * scale, equal_nan=True):
            yield f"{where} has other elements"


def _trials(result: Result) -> Iterator[tuple[dict[str, int], Callable[[], dict[str, Any]]]]:
    """The small and the edge sizes come first, since a large model has time for few."""
    chooser, maker = SizeChooser(result, map(str, result.symbols), result.requires), InputMaker(result)
    random = Random(0)
    aimed = itertools.chain([chooser.ones(), chooser.primes(), chooser.smallest], chooser.into_branches())
    aimed = itertools.chain(aimed, itertools.islice(chooser.edges(), _MOST_RUNS // 3))
    styles = itertools.chain(["random"] * 2, itertools.cycle(STYLES))
    for seed, sizes in enumerate(itertools.chain(aimed, iter(lambda: chooser.scattered(random), None))):
        yield sizes, lambda s=sizes, style=next(styles), seed=seed: maker.make(s, [style], seed)  # type: ignore[misc]  # noqa: B008


def _is_outside(original: Result, runtime: str, feeds: Mapping[str, Any]) -> bool:
    """Whether the data broke an assumption, or gave a result that the promise counts as an error."""
    check = Checker(original, runtime).check(feeds)
    return check.error is not None or any(each.kind in ("assumption", "requirement") for each in check.violations)


def _runtimes(name: str, *results: Result) -> list[Runtime]:
    """Both models get the same made-up weights and the same random numbers, whatever was renamed."""
    folder = results[0].program.folder
    weights, made_up = Weights(results[0].program.source, folder, set()), dict[Any, bytes]()
    runtimes = []
    for result in results:
        model = onnx.ModelProto()
        model.CopyFrom(result.program.source)
        nodes = proto_nodes(model.graph, *model.functions)
        for node in nodes:
            is_new_dropout = node.op_type == "Dropout" and len(node.input) > 2
            if (is_new_dropout or node.op_type in _SEEDED) and all(each.name != "seed" for each in node.attribute):
                node.attribute.append(onnx.helper.make_attribute("seed", 1 if is_new_dropout else 1.0))
        stored = [*model.graph.initializer]
        stored += [x for node in nodes for each in node.attribute for x in (each.t, *each.g.initializer)]
        for tensor in stored:
            if weights.is_missing(tensor):
                key = (*sorted((e.key, e.value) for e in tensor.external_data), tensor.data_type, *tensor.dims)
                made_up[key] = made_up.get(key) or onnx.numpy_helper.from_array(weights.array(tensor)).raw_data
                tensor.CopyFrom(onnx.TensorProto(name=tensor.name, dims=tensor.dims, data_type=tensor.data_type))
                tensor.raw_data = made_up[key]
        runtimes.append(open_runtime(result.request._replace(program=result.program._replace(source=model)), name))
    return runtimes
