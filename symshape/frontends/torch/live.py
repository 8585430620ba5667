"""Reading a live `ExportedProgram`. torch's own serializer refuses some valid programs, so it is not used."""

from __future__ import annotations

import operator
from functools import lru_cache, partial
from itertools import accumulate
from typing import Any

import sympy
import torch

from symshape.errors import LoadError
from symshape.files import MOST_KEPT_BYTES
from symshape.frontends.torch import edge
from symshape.frontends.torch.listing import Body, Call, Listing, Recorded, Ref, Stored, Tag, source_line, target_name
from symshape.ir import dtypes
from symshape.shapes import flat

_NUMBERS = {"bool": (bool, torch.SymBool), "int64": (int, torch.SymInt), "float64": (float, torch.SymFloat)}
_VARYING = (torch.Tensor, torch.SymInt, torch.SymFloat, torch.SymBool)  # An input of another type is fixed.
_TAGS = {"dtype": torch.dtype, "layout": torch.layout, "memory_format": torch.memory_format}


def read_listing(program: Any) -> Listing:
    if not isinstance(program, torch.export.ExportedProgram):
        raise LoadError(f"cannot analyse a {type(program).__name__}: pass the result of torch.export.export")
    module, signature = program.graph_module, program.graph_signature
    tensors = {**program.state_dict, **program.constants}
    names = {spec.target: spec.arg.name for spec in signature.input_specs if spec.target is not None}
    held = {name: tensors[key] for key, name in names.items() if torch.is_tensor(tensors.get(key))}
    copied = _worth_copying(held)
    stored = {name: _stored(tensor, name, name in copied) for name, tensor in held.items()}
    updated = {
        names[spec.target]
        for spec in signature.output_specs
        if spec.kind.name in ("BUFFER_MUTATION", "PARAMETER_MUTATION") and spec.target in names
    }
    if program.dialect == "EDGE":
        return read_lowered(module)._replace(stored=stored, updated=updated)
    ranges = _ranges({formula: (ends.lower, ends.upper) for formula, ends in program.range_constraints.items()})
    guards = list(getattr(program, "_guards_code", ()))
    return Listing(_body(module), stored, updated, ranges, guards, _dim_names(module), is_live=True)


def read_lowered(module: Any) -> Listing:
    """A graph that ExecuTorch has lowered, without the guards that its runtime ignores. Weights are read as inputs."""
    ranges = _ranges(edge.declared_ranges(module))
    return Listing(_body(module), {}, set(), ranges, [], _dim_names(module), is_live=True)


def replaced_dims(module: Any) -> dict[str, str]:
    """Each named Dim that a guard has replaced with a number or with other dims, and the formula in its place."""
    names, env = _dim_names(module), edge.shape_env(module)
    if not names:
        return {}
    symbols = {symbol: names[str(symbol)] for symbol in env.var_to_sources if str(symbol) in names}
    kept = {name for symbol, name in symbols.items() if env.replace(symbol) == symbol}
    spelled = {symbol: sympy.Symbol(name) for symbol, name in symbols.items()}
    return {
        name: str(env.replace(symbol).xreplace(spelled))
        for symbol, name in symbols.items()
        if name.isidentifier() and name not in kept
    }


def _ranges(ranges: dict[Any, tuple[Any, Any]]) -> dict[str, tuple[int | None, int | None]]:
    return {sympy.srepr(formula): (_end(low), _end(high)) for formula, (low, high) in ranges.items()}


def _end(bound: Any) -> int | None:
    return int(bound) if isinstance(bound, int | sympy.Integer) else None


def _dim_names(module: Any) -> dict[str, str]:
    env = edge.shape_env(module)
    kept = getattr(env, "source_name_to_debug_name", {})
    return {
        str(symbol): kept[name]
        for symbol, sources in getattr(env, "var_to_sources", {}).items()
        for source in sources
        if (name := source.name() if callable(source.name) else source.name) in kept
    }


def _worth_copying(tensors: dict[str, Any]) -> set[str]:
    """As many as fit: integers first, since sizes come from them, and then the smallest."""
    sizes = {name: int(tensor.numel()) * tensor.element_size() for name, tensor in tensors.items()}
    order = sorted(tensors, key=lambda name: (tensors[name].is_floating_point(), sizes[name]))
    return {name for name, total in zip(order, accumulate(sizes[name] for name in order)) if total <= MOST_KEPT_BYTES}


class _Shared:
    """The bytes of a tensor that is too large to copy, for as long as torch has counted no write to it."""

    def __init__(self, tensor: Any, name: str) -> None:
        self._tensor, self._name, self._version = tensor.detach(), name, tensor._version

    def __call__(self) -> bytes:
        if self._tensor._version != self._version:
            raise LoadError(f"the weight {self._name!r} has been changed since the program was read; infer again")
        return _bytes(self._tensor)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial, (bytes, self())


def _stored(tensor: Any, name: str, copy: bool) -> Stored:
    dims = tuple(map(int, tensor.shape))
    is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.layout == torch.strided
    if not is_plain or tensor.is_meta or tensor.is_quantized:
        return Stored(_dtype(tensor), dims, (0,) * len(dims), name, None)
    storage = tensor.untyped_storage().data_ptr()
    # torch counts no writes to a tensor that was made in inference mode.
    read = partial(bytes, _bytes(tensor)) if copy or tensor.is_inference() else _Shared(tensor, name)
    address = (storage, tensor.storage_offset()) if tensor.is_contiguous() else None
    return Stored(_dtype(tensor), dims, tuple(flat.strides(dims)), storage, read, address)


def _bytes(tensor: Any) -> bytes:
    dense = torch.empty(tensor.numel(), dtype=tensor.dtype, device="cpu").copy_(tensor.detach().reshape(-1))
    return bytes(dense.view(torch.uint8).numpy().tobytes())


def _dtype(tensor: Any) -> str | None:
    name = str(tensor.dtype).removeprefix("torch.")
    return name if name in dtypes.BITS else None


def _body(module: Any) -> Body:
    body, folded = Body([], [], [], {}), set[Any]()
    for node in module.graph.nodes:
        if node.op != "get_attr" and node.users and "val" not in node.meta:
            raise LoadError(f"node {node.name!r} has no meta['val'], which an ExportedProgram must record")
        value = node.meta.get("val")
        if (record := _record(value)) is not None:
            body.records[node.name] = record
        if node.op == "placeholder":
            body.inputs.append(node.name if isinstance(value, _VARYING) else "")
        elif node.op == "output":
            results = _argument(node.args[0])
            body.outputs.extend(results if isinstance(results, tuple) else [results])
        elif node.op == "get_attr" and torch.is_tensor(held := operator.attrgetter(node.target)(module)):
            body.records[node.name] = Recorded(_dtype(held), tuple(held.shape))
            target, arguments = edge.creation_of(held)
            arguments = {name: _argument(each) for name, each in arguments.items()}
            body.calls.append(Call(target, arguments, [node.name], node.name, "", ()))
        elif node.op == "call_function" and node not in folded:
            body.calls.append(_call(node, _outputs(node, node.name, value, body, folded)))
    return body


def _call(node: Any, outputs: list[str]) -> Call:
    (target, keywords), source = edge.plain_call(node), source_line(node.meta.get("stack_trace") or "")
    if target is operator.getitem and isinstance(results := node.args[0].meta.get("val"), tuple | list):
        # A second reading of one result.
        first = edge.readers(node.args[0], len(results))[node.args[1] % len(results)]
        return Call("operator.getitem", {"value": Ref(first.name)}, outputs, node.name, source, ())
    schema = target._schema.arguments if isinstance(target, torch._ops.OpOverload) else None
    names = [each.name for each in schema] if schema else [f"arg{at}" for at in range(len(node.args))]
    given = dict(zip(names, node.args)) | keywords
    arguments = {name: _argument(given[name]) for name in dict.fromkeys((*names, *given)) if name in given}
    writes = schema and tuple([each.name for each in schema if each.alias_info and each.alias_info.is_write])
    qualified = f"{target.__module__.replace('torch._ops', 'torch.ops')}.{getattr(target, '__name__', target)}"
    return Call(target_name(qualified), arguments, outputs, node.name, source, writes)


def _outputs(node: Any, name: str, value: Any, body: Body, folded: set[Any]) -> list[str]:
    """Each result is named for the getitem node that reads it, as in a `.pt2` file."""
    if not isinstance(value, tuple | list):
        if (record := _record(value)) is not None:
            body.records[name] = record
        return ["" if value is None else name]
    readers, names = edge.readers(node, len(value)) if node is not None else {}, []
    for at, item in enumerate(value):
        folded.add(reader := readers.get(at))
        own = reader.name if reader else f"{name}_unused_{at}"
        names += _outputs(reader, own, item, body, folded)
    return names


def _argument(value: Any) -> Any:
    if isinstance(value, torch.fx.Node):
        if value.op == "get_attr":
            held = operator.attrgetter(value.target)(value.graph.owning_module)
            if torch.is_tensor(held):
                return Ref(value.name)
            return _body(held) if isinstance(held, torch.fx.GraphModule) else Tag("object", value.name)
        known = value.meta.get("val")
        if (value.op != "placeholder" and known is not None) or isinstance(known, _VARYING):
            return Ref(value.name)
        value = known
    if isinstance(value, tuple | list):
        return tuple([_argument(item) for item in value])
    if value is None or isinstance(value, int | float | complex | str):
        return value
    if isinstance(value, torch.device):
        return Tag("device", value.type)
    kind = next((kind for kind, python_type in _TAGS.items() if isinstance(value, python_type)), None)
    return Tag(kind, str(value).removeprefix("torch.")) if kind else Tag("object", type(value).__name__)


def _record(value: Any) -> Recorded | None:
    if isinstance(value, torch.Tensor):
        return Recorded(_dtype(value), tuple([_formula(size) for size in value.shape]))
    for dtype, kinds in _NUMBERS.items():
        if isinstance(value, kinds):
            return Recorded(dtype, (), True, _formula(value) if dtype == "int64" else None)
    return None


def _formula(size: Any) -> int | str:
    return size if isinstance(size, int) else _spelled(size.node.expr)


@lru_cache(maxsize=1024)
def _spelled(expr: Any) -> int | str:
    return int(expr) if expr.is_Integer else str(sympy.srepr(expr))
