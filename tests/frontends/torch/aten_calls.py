"""Programs of a few ATen calls with free sizes. torch.export is slow, and fixes the sizes that matter most."""

import itertools
import random
from dataclasses import dataclass, field

import torch

from symshape.analysis import Analysis
from symshape.check.checker import Checker
from symshape.engine.inference import infer_request
from symshape.frontends.torch.kernels import flattened, to_numpy
from symshape.frontends.torch.listing import Body, Call, Listing, Recorded, Ref, Tag
from symshape.frontends.torch.loading import program_of
from symshape.result import Request

EXAMPLE_SIZE = 6


@dataclass(eq=False)
class Given:
    """An input. Its shape is written as "A,3", where a letter is a free size."""

    dtype: str
    shape: str
    high: int = 2

    @property
    def dims(self):
        return tuple(int(dim) if dim.isdigit() else dim for dim in self.shape.split(",") if dim)

    def tensor(self, sizes):
        shape = [sizes.get(dim, dim) for dim in self.dims]
        values = torch.randint(self.high, shape) if "int" in self.dtype else torch.randint(-1, 3, shape) / 2
        return values.to(getattr(torch, self.dtype))

    def __repr__(self):
        return f"{self.dtype}[{self.shape}]"


@dataclass(eq=False)
class Use:
    """A call, which as an argument stands for its result number `pick`."""

    name: str
    args: tuple
    kwargs: dict = field(default_factory=dict)
    pick: int = 0

    def __repr__(self):
        return f"{self.name}({', '.join([*map(repr, self.args), *[f'{k}={v}' for k, v in self.kwargs.items()]])})"


def call(name, *args, pick=0, **kwargs):
    return Use(name, args, kwargs, pick)


class Draft:
    """A program that grows call by call. Each call is first run on examples, and is left out if that raises."""

    def __init__(self):
        self.body, self.inputs, self.examples, self._made = Body([], [], [], {}), {}, {}, {}
        self.shared = []  # Each result that lay in the memory of an argument, with that argument's name.

    @property
    def letters(self):
        return sorted({dim for each in self.inputs.values() for dim in each.dims if isinstance(dim, str)})

    def listing(self):
        return Listing(self.body, {}, set(), {}, [], {letter: letter for letter in self.letters})

    def add(self, value):
        """The `Ref` for an input or a call."""
        return self._argument(value)[0]

    def run(self, function, args, kwargs):
        return flattened(function(*args, **kwargs))

    def _argument(self, value):
        """The argument as a listing holds it, and an example of it."""
        if isinstance(value, list):
            pairs = [self._argument(item) for item in value]
            return tuple(listed for listed, _ in pairs), [example for _, example in pairs]
        if isinstance(value, torch.dtype):
            return Tag("dtype", str(value).removeprefix("torch.")), value
        if isinstance(value, Ref):
            return value, self.examples[value.name]
        if not isinstance(value, Given | Use):
            return value, value
        if value not in self._made:
            self._made[value] = self._input(value) if isinstance(value, Given) else self._call(value)
        return self._made[value]

    def _input(self, given):
        name = f"x{len(self.inputs)}"
        self.inputs[name], self.body.records[name] = given, Recorded(given.dtype, given.dims)
        self.body.inputs.append(name)
        self.examples[name] = given.tensor({dim: EXAMPLE_SIZE for dim in given.dims if isinstance(dim, str)})
        return Ref(name), self.examples[name]

    def _call(self, use):
        listed, args = self._argument(list(use.args))
        listed_by_name, by_name = self._argument(list(use.kwargs.values()))
        kwargs = dict(zip(use.kwargs, by_name))
        name, _, overload = use.name.partition(".")
        overload = overload or torch._C._jit_resolve_packet(f"aten::{name}", *args, **kwargs)
        function = getattr(getattr(torch.ops.aten, name), overload)
        order = [each.name for each in function._schema.arguments]
        arguments = dict(zip(order, listed)) | dict(zip(use.kwargs, listed_by_name))
        results, label = self.run(function, args, kwargs), f"y{len(self.body.calls)}"
        outputs = ["" if result is None else f"{label}_{at}" for at, result in enumerate(results)]
        for output, result in zip(outputs, results):
            self.examples[output] = result
            if isinstance(result, int | float | complex):
                self.body.records[output] = Recorded(to_numpy(result).dtype.name, (), True)
            self.shared += [
                (output, key) for key, given in (*zip(order, args), *kwargs.items()) if _share_memory(result, given)
            ]
        target = f"aten.{name}.{overload}".removesuffix(".default")
        self.body.calls.append(Call(target, {k: arguments[k] for k in order if k in arguments}, outputs, label, ""))
        return Ref(outputs[use.pick]), results[use.pick]


class Sample(Draft):
    def __init__(self, use):
        super().__init__()
        self.add(use)
        self.body.outputs.extend(Ref(name) for name in self.body.calls[-1].outputs if name)
        self.program = program_of(self.listing(), None)
        self.analysis = Analysis(infer_request(Request(self.program)))

    def checks(self, count):
        """Runs with all sizes equal, then with a seeded choice of mixed ones."""
        mixed = list(itertools.product((0, 1, 2, 5), repeat=len(self.letters)))
        equal = [(size,) * len(self.letters) for size in (EXAMPLE_SIZE, 0, 1, 2, 3, 4, 7)]
        checker = Checker(self.analysis._result)
        torch.manual_seed(0)
        for values in dict.fromkeys([*equal, *random.Random(0).sample(mixed, min(count, len(mixed)))]):
            sizes = dict(zip(self.letters, values))
            yield sizes, checker.check({name: to_numpy(each.tensor(sizes)) for name, each in self.inputs.items()})


def _share_memory(result, argument):
    tensors = [each for each in flattened(argument) if torch.is_tensor(each)]
    return torch.is_tensor(result) and any(torch._C._is_alias_of(result, each) for each in tensors)
