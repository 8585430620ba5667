"""Grows a graph while executing it at a few witness inputs, so that it is valid without any shape rule."""

import itertools
from collections import ChainMap

import numpy as np
from onnx import helper, numpy_helper

from symshape.runtime.interface import ExecutionError

from .inputs import SYMBOLS, InputSpec

FLOAT, INT64, INT32, BOOL = map(np.dtype, ("float32", "int64", "int32", "bool"))
INTEGERS = (INT64, INT32)
NUMBERS = (FLOAT, *INTEGERS)
DTYPES = (*NUMBERS, BOOL)
MAX_NODES = 30


class Rejected(Exception):
    """A recipe does not fit the graph as it stands."""


class Grower:
    """One graph or body. A value is its name; `grower[name]` is its array at the first witness."""

    def __init__(self, rng, opset, recipes, witness_sizes, executor):
        self.rng, self.opset, self.recipes = rng, opset, recipes
        self.root, self.depth, self.executor = self, 0, executor
        self.witnesses = [(sizes, {}) for sizes in witness_sizes]
        self.scopes = [scope for _, scope in self.witnesses]
        self.nodes, self.constants, self.inputs, self.pool = [], [], [], []
        self.numbers = itertools.count()
        self.optionals = {}  # The type of what each optional holds. The root has those of every body.
        # With few symbols sizes coincide; with much daring, a graph has many requirements.
        self.symbols = SYMBOLS[: rng.choice((1, 2, 3, 3))]
        self.daring = rng.choice((0.1, 0.3, 0.9))

    def body(self, scopes):
        """A grower for a body that sees this graph's values at the witnesses `scopes`."""
        child = Grower(self.rng, self.opset, self.recipes, [], self.executor)
        child.root, child.depth, child.numbers = self.root, self.depth + 1, self.numbers
        child.scopes = [ChainMap({}, scope) for scope in scopes]
        child.pool = list(self.pool)
        return child

    def __getitem__(self, name):
        return self.scopes[0][name]

    def chance(self, probability):
        return self.rng.random() < probability

    def one_of(self, *choices):
        return self.rng.choice(choices)

    def maybe(self, **attributes):
        """A random subset of `attributes`."""
        return {name: value for name, value in attributes.items() if self.chance(0.5)}

    def since(self, opset):
        if self.opset < opset:
            raise Rejected

    def fresh_name(self, prefix):
        return f"{prefix}{next(self.numbers)}"

    def input(self, dtype, dims):
        return self.add_input(InputSpec(self.fresh_name("x"), dtype, tuple(dims)))

    def add_input(self, spec):
        self.root.inputs.append(spec)
        for sizes, scope in self.root.witnesses:
            scope[spec.name] = spec.make(self.rng, sizes)
        self.pool.append(spec.name)
        return spec.name

    def optional(self, name, inner):
        """Mark a value as an optional. It runs as its content or None, so it is kept from the recipes for tensors."""
        self.root.optionals[name] = inner
        if name in self.pool:
            self.pool.remove(name)
        return name

    def constant(self, value, dtype=None):
        array = np.asarray(value, dtype)
        if self.chance(0.05):
            return self.op("Constant", value=numpy_helper.from_array(array))
        name = self.fresh_name("c")
        self.constants.append(numpy_helper.from_array(array, name))
        for scope in self.scopes:
            scope[name] = array
        return name

    def op(self, op_type, *operands, outputs=None, **attributes):
        """Add a node. An operand is a value, None, or a literal. With `outputs`, a count, the result is a list."""
        inputs = ["" if x is None else x if isinstance(x, str) else self.constant(x) for x in operands]
        while inputs and not inputs[-1] and op_type != "Loop":
            inputs.pop()
        names = [self.fresh_name("v") for _ in range(outputs or 1)]
        domain, _, op_type = op_type.rpartition(".")
        node = helper.make_node(op_type, inputs, names, f"{op_type}_{names[0]}", domain=domain, **attributes)
        step, survivors = self.executor.prepare(node), []
        for scope in self.scopes:
            try:
                self.executor.execute(step, scope)
                survivors.append(scope)
            except ExecutionError:
                if not survivors:
                    raise Rejected from None
        self.scopes = survivors
        self.nodes.append(node)
        self.pool += names
        return names if outputs else names[0]

    def with_axes(self, op_type, x, axes, **attributes):
        """An operator whose axes moved from an attribute to an input in some opset."""
        if axes is None:
            return self.op(op_type, x, **attributes)
        if self.opset >= (13 if op_type in ("Squeeze", "Unsqueeze", "ReduceSum") else 18):
            return self.op(op_type, x, axes, **attributes)
        return self.op(op_type, x, axes=axes, **attributes)

    def cast(self, x, dtype):
        return x if self[x].dtype == dtype else self.op("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def axis(self, x):
        rank = self[x].ndim
        if not rank:
            raise Rejected
        return self.rng.randrange(-rank, rank)

    def find(self, fits):
        """A value whose witness `fits`, most likely a recent one, or None."""
        scope = self.scopes[0]
        found = [name for name in self.pool if fits(scope[name])]
        return found[-1 - int(len(found) * self.rng.random() ** 2)] if found else None

    def tensor(self, dtypes=DTYPES, ranks=(1, 2, 3, 4)):
        """A tensor of the graph, or else a new input."""
        if self.chance(0.93):
            # Size arithmetic fills the pool with single numbers, which would crowd out real tensors.
            least = self.one_of(0, 2, 2, 3)
            fits = lambda x: is_tensor(x) and x.dtype in dtypes and x.ndim in ranks and x.size >= least  # noqa: E731
            if found := self.find(fits):
                return found
        rank = min(self.rng.choice(ranks), self.rng.choice(ranks))
        return self.input(
            self.rng.choice(dtypes), [self.one_of(*(self.root.symbols * 9)[:9], 1, 2, 3, 4) for _ in range(rank)]
        )

    def attempt(self, recipe):
        """The result of `recipe`, or None with the graph unchanged. Most recipes must keep every witness running."""
        lists = (self.nodes, self.constants, self.pool, self.root.inputs)
        lengths, scopes = [len(items) for items in lists], self.scopes
        try:
            result = recipe(self)
            if len(self.nodes) <= MAX_NODES and (len(self.scopes) == len(scopes) or self.chance(self.root.daring)):
                return result
        except Rejected:
            pass
        for items, length in zip(lists, lengths):
            del items[length:]
        self.scopes = scopes
        return None

    def grow(self, node_count):
        while len(self.nodes) < node_count:
            self.attempt(self.rng.choice(self.recipes))

    def declare(self, name, dtype=None):
        """The type of a value, without a shape. `dtype` is that of a sequence's items."""
        if name in self.root.optionals:
            return helper.make_value_info(name, helper.make_optional_type_proto(self.root.optionals[name]))
        if is_tensor(self[name]):
            return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(self[name].dtype), None)
        element = helper.np_dtype_to_tensor_dtype(dtype or self[name][0].dtype)
        return helper.make_tensor_sequence_value_info(name, element, None)

    def graph(self, inputs, outputs):
        return helper.make_graph(self.nodes, self.fresh_name("graph"), inputs, outputs, self.constants)


def is_tensor(value):
    return isinstance(value, np.ndarray)
