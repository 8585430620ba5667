"""Models of one node, held against a runtime at several sizes."""

import contextlib
import functools
import itertools
import random
import re
import warnings

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from symshape.analysis import Analysis
from symshape.engine.inference import infer_request
from symshape.frontends.detection import read
from symshape.frontends.onnx.runtimes.ort_session import Session
from symshape.result import Request
from symshape.runtime.interface import ExecutionError

DTYPES = {"": "float32", "h": "float16", "d": "float64", "i": "int32", "l": "int64", "u": "uint8", "s": "int8",
          "b": "bool", "t": "str"}  # fmt: skip
SIZES = (0, 1, 2, 3, 4, 7, 10)
MOST_RUNS = 8


def ints(*values, dtype="int64"):
    return np.array(values, dtype)


def floats(*values):
    return np.array(values, "float32")


class Fed:
    """An operand that is known only at run time. Each formula gives an element."""

    def __init__(self, *formulas, dtype="int64", scalar=False):
        self.formulas, self.dtype, self.dims = formulas, dtype, [] if scalar else [str(len(formulas))]

    def array(self, sizes):
        return np.array([value_of(f, sizes) for f in self.formulas], self.dtype).reshape([int(d) for d in self.dims])


class Filled:
    """An operand written as `l[B,2*S]=1`: a dtype's letter, the dims, and a formula for every element."""

    def __init__(self, text):
        letter, dims, self.filler = re.fullmatch(r"(\w?)\[(.*)\](?:=(.+))?", text).groups()
        self.dtype, self.dims = DTYPES[letter], dims.split(",") if dims else []
        self.formulas = [*self.dims, self.filler or "0"]

    def array(self, sizes):
        shape, generator = [value_of(dim, sizes) for dim in self.dims], np.random.default_rng(0)
        if self.filler:
            return np.full(shape, value_of(self.filler, sizes), self.dtype)
        if self.dtype == "str":
            return np.array(generator.choice(["a", "b c", "a b  c d", ""], shape), object)
        if "int" in self.dtype:
            return np.zeros(shape, self.dtype)
        return np.asarray(
            generator.random(shape) < 0.5 if self.dtype == "bool" else generator.random(shape), self.dtype
        )


class Node:
    """`operands` are texts of `Filled`s with `-` for an omitted one, `Fed`s, or arrays for constants."""

    def __init__(self, operator, *operands, outputs=1, version=None, reference=False, bounded=False, **attributes):
        self.domain, _, self.name = operator.rpartition(":")
        self.operands = [
            (None if part == "-" else Filled(part)) if isinstance(part, str) else part
            for operand in operands
            for part in (operand.split() if isinstance(operand, str) else [operand])
        ]
        self.outputs = [f"y{at}" for at in range(outputs)] if isinstance(outputs, int) else outputs
        self.version, self.reference, self.bounded, self.attributes = version, reference, bounded, attributes

    def __repr__(self):
        return f"{self.name}{self.version or ''}"

    @property
    def inputs(self):
        return {f"x{at}": x for at, x in enumerate(self.operands) if isinstance(x, Filled | Fed)}

    def model(self):
        names = ["" if x is None else f"x{at}" for at, x in enumerate(self.operands)]
        node = helper.make_node(self.name, names, self.outputs, "node", domain=self.domain, **self.attributes)
        inputs = [
            helper.make_tensor_value_info(
                name,
                helper.np_dtype_to_tensor_dtype(np.dtype(x.dtype)),
                [int(dim) if dim.isdigit() else dim for dim in x.dims],
            )
            for name, x in self.inputs.items()
        ]
        constants = [
            numpy_helper.from_array(np.asarray(x), name)
            for name, x in zip(names, self.operands)
            if isinstance(x, np.ndarray | np.generic)
        ]
        # onnxruntime cannot work out the type of an output named "scores" by itself.
        outputs = [
            helper.make_tensor_value_info(name, 1, None) if name == "scores" else onnx.ValueInfoProto(name=name)
            for name in filter(None, self.outputs)
        ]
        versions = {"": 21} | {self.domain: self.version or (1 if self.domain else 21)}
        return helper.make_model(
            helper.make_graph([node], "one node", inputs, outputs, constants),
            opset_imports=[helper.make_opsetid(*pair) for pair in versions.items()],
            ir_version=10,
        )

    def size_sets(self):
        formulas = " ".join(formula for x in self.inputs.values() for formula in x.formulas)
        names = sorted(set(re.findall(r"\b[A-Z]\w*", formulas)))
        plain = [(size,) * len(names) for size in (1, 2, 4)]
        edges = [(3,) * at + (size,) + (3,) * (len(names) - at - 1) for at in range(len(names)) for size in (0, 1)]
        mixed = list(itertools.product(SIZES, repeat=len(names)))
        chosen = dict.fromkeys(plain + edges + random.Random(0).sample(mixed, min(len(mixed), MOST_RUNS)))
        return [dict(zip(names, sizes)) for sizes in chosen]

    def feeds(self, sizes):
        return {name: x.array(sizes) for name, x in self.inputs.items()}

    def trials(self):
        """Sizes to try, each with its feeds."""
        for sizes in self.size_sets():
            with contextlib.suppress(ValueError):  # A formula gave a negative dim.
                yield sizes, self.feeds(sizes)

    def runner(self, model):
        """A function from feeds to outputs, or to None where the runtime refuses them."""
        session = ReferenceEvaluator(model) if self.reference else Session(model, {"node": self.name})

        refusals = Exception if self.reference else ExecutionError

        def run(feeds):
            try:
                with warnings.catch_warnings(action="ignore"):
                    return session.run(None, feeds) if self.reference else session.run(feeds)
            except refusals as error:
                if "not yet supported on this hardware" in str(error):
                    pytest.skip("onnxruntime has no kernel for this processor")
                self.last_refusal = error
                return None

        return run


@functools.cache
def _compiled(formula):
    return compile(formula, "formula", "eval")


def value_of(formula, sizes):
    return eval(_compiled(formula), {}, sizes)


def admitted(report, feeds, produced):
    """The value of every symbol that the arrays give, or None if they break a condition of the report."""
    sizes = {}
    for name, array in (feeds | produced).items():
        entry = report["values"][name]
        found = [*zip(entry["shape"], array.shape), *zip(entry.get("data", ()), array.flat)]
        for text, size in found:
            if text in report["symbols"] and "equals" not in report["symbols"][text]:
                sizes.setdefault(text, int(size))
    for name, symbol in report["symbols"].items():
        if "equals" in symbol and _can_tell(symbol["equals"], report, sizes):
            sizes[name] = value_of(symbol["equals"], sizes)
    conditions = [claim["condition"] for kind in ("requires", "facts") for claim in report[kind]]
    conditions += [
        f"{name} {relation} {symbol[end]}"
        for name, symbol in report["symbols"].items()
        for end, relation in (("lower", ">="), ("upper", "<="))
        if symbol[end] is not None
    ]
    return sizes if all(value_of(text, sizes) for text in conditions if _can_tell(text, report, sizes)) else None


def _can_tell(formula, report, sizes):
    return all(word in sizes for word in re.findall(r"\w+", formula) if word in report["symbols"])


def faults(report, feeds, produced):
    """What the report gets wrong about one execution."""
    if (sizes := admitted(report, feeds, produced)) is None:
        return [f"it ran, outside {[claim['condition'] for claim in report['requires']]} or a symbol's bounds"]
    if not all(value_of(claim["condition"], sizes) for claim in report["assumes"]):
        return []
    found = []
    for name, array in produced.items():
        entry, dtype = report["values"][name], "string" if array.dtype.kind in "OU" else array.dtype.name
        if (entry["dtype"], tuple(value_of(dim, sizes) for dim in entry["shape"])) != (dtype, array.shape):
            found.append(f"{name} is {dtype}{array.shape}, not {entry['dtype']}{entry['shape']}")
        elif any(text and value_of(text, sizes) != given for text, given in zip(entry.get("data", ()), array.flat)):
            found.append(f"{name} holds {array}, not {entry['data']}")
    return found


def report_for(model, *, onnxruntime):
    return Analysis(infer_request(Request(read(model), follows_runtime=onnxruntime))).to_dict()


def assert_agrees_with_runtime(node):
    """Whatever runs is admitted and has our shapes; whatever we admit runs, unless a size is 0 or data decides."""
    model = node.model()
    report, run, runs = report_for(model, onnxruntime=not node.reference), node.runner(model), 0
    assert not [note for note in report["notes"] if note["kind"] in ("unknown", "internal")]
    born = [name for name, symbol in report["symbols"].items() if symbol["kind"] in ("data", "unknown")]
    in_shapes = {dim for name in node.outputs if name for dim in report["values"][name]["shape"]}
    assert bool(in_shapes & set(born)) == node.bounded
    for sizes, feeds in node.trials():
        if (results := run(feeds)) is not None:
            runs += 1
            found = faults(report, feeds, dict(zip(filter(None, node.outputs), map(np.asarray, results))))
            assert not found, (node, node.attributes, sizes, found)
        elif 0 not in sizes.values() and not node.bounded:
            assert admitted(report, feeds, {}) is None, (sizes, node.last_refusal)
    assert runs, node.last_refusal
