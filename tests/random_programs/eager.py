"""Running a listing's calls in eager torch, with no use of what the front end believes about writes and views."""

import torch

from symshape.frontends.torch.kernels import flattened, to_numpy, to_torch
from symshape.frontends.torch.listing import Ref, Tag, map_leaves
from symshape.ir.values import leaves
from symshape.runtime.interface import Observer, RefusedError

MOST_ELEMENTS = 10_000
_SIZED_BY_ELEMENTS = ("bincount", "one_hot", "repeat_interleave")


def run_call(function, args, kwargs):
    """Raises where the call would be huge, would crash torch, or gives what numpy cannot hold."""
    name = function._schema.name.removeprefix("aten::")
    tensors = [x for x in flattened([args, list(kwargs.values())]) if torch.is_tensor(x)]
    if name in _SIZED_BY_ELEMENTS and any((x.abs() > 100).any() for x in tensors if x.dtype != torch.bool):
        raise ValueError("the result would be huge")
    if "embedding_bag" in name and (not tensors[2].numel() or tensors[2].any()):
        raise ValueError("torch trusts the offsets")
    held = tensors[0].untyped_storage().nbytes() if tensors else 0
    results = flattened(function(*args, **kwargs))
    for x in filter(torch.is_tensor, results):
        if x.layout != torch.strided or x.is_quantized or x.dtype == torch.complex32 or x.numel() > MOST_ELEMENTS:
            raise ValueError("the result is of no use")
        if any(dim < 0 for dim in x.shape):
            raise ValueError("resize_ does not check its sizes")
        if "empty" in name or name.startswith("resize"):
            # New memory is cleared, so that a seed repeats.
            torch.empty(0, dtype=torch.uint8).set_(x.untyped_storage())[0 if "empty" in name else held :] = 0
    return results


def operands_of(call):
    return [leaf.name for leaf in leaves(tuple(call.arguments.values())) if isinstance(leaf, Ref)]


def apply(call, values, run=run_call):
    def filled(leaf):
        return (
            values[leaf.name] if isinstance(leaf, Ref) else getattr(torch, leaf.name) if isinstance(leaf, Tag) else leaf
        )

    _, name, overload = (*call.target.split("."), "default")[:3]
    function = getattr(getattr(torch.ops.aten, name), overload)
    results = run(function, (), {key: map_leaves(value, filled) for key, value in call.arguments.items()})
    if len(results) != len(call.outputs):
        raise ValueError("the program reads another number of results")
    values.update(zip(call.outputs, results))


class EagerRuntime:
    """It shows each operand as it is when it is read, under the name that the analysis reads it by."""

    name, notes = "torch", ()

    def __init__(self, body, graph):
        self._body, self._graph = body, graph
        self._nodes = {node.name: node for node in graph.nodes}

    def succeeds(self, tensors):
        try:
            self.run(dict(zip(self._body.inputs, map(to_numpy, tensors))), Observer())
        except RefusedError:
            return False
        return True

    def run(self, inputs, observer):
        values = {name: to_torch(array) for name, array in inputs.items()}

        def show(ours, theirs):
            for label, name in zip(ours, theirs, strict=True):
                if name:
                    observer.value(label, to_numpy(values[name]))

        show(inputs, inputs)
        torch.default_generator.manual_seed(0)
        for call in self._body.calls:
            show(self._nodes[call.name].inputs, operands_of(call))
            try:
                apply(call, values)
            except Exception as error:
                raise RefusedError(call.name, call.target, str(error)) from error
            show(call.outputs, call.outputs)
        show(self._graph.outputs, [output.name for output in self._body.outputs])


class Module(torch.nn.Module):
    """The same calls, for `torch.export`."""

    def __init__(self, body):
        super().__init__()
        self.body = body

    def forward(self, *inputs):
        values = dict(zip(self.body.inputs, inputs))
        for call in self.body.calls:
            apply(call, values, lambda function, args, kwargs: flattened(function(*args, **kwargs)))
        return [values[output.name] for output in self.body.outputs]
