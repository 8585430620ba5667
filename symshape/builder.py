"""Building a graph operator by operator, with every shape known as soon as its operator is added."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnx

from symshape.analysis import tensor_in
from symshape.engine.forward import run_nodes
from symshape.engine.frame import Run
from symshape.engine.inputs import declare_inputs
from symshape.engine.naming import Namer
from symshape.engine.registry import USER_RULES
from symshape.env import Reasoner
from symshape.errors import LoadError, SymshapeError, suggestion
from symshape.expr import Formula
from symshape.frontends.onnx import rules
from symshape.frontends.onnx.functions import Dialect
from symshape.frontends.onnx.loading import program_of
from symshape.frontends.onnx.tensors import DTYPE_CODES, constant
from symshape.ir import UNKNOWN, Declared, Input, Operator, Tensor
from symshape.request import assumptions, declared_dims, dtype_name


class GraphValue:
    """A value of a graph that is being built. What it says gets simpler as later operators require more."""

    def __init__(self, builder: GraphBuilder, name: str) -> None:
        self._builder = builder
        self.name = name

    @property
    def shape(self) -> tuple[Any, ...] | None:
        """The dims as sympy expressions; None if the rank is not known."""
        from symshape.expr.sympy_bridge import to_sympy

        dims = self._tensor.dims
        return None if dims is None else tuple(to_sympy(self._builder._scope.simplify(dim)) for dim in dims)

    @property
    def max_shape(self) -> tuple[int | None, ...] | None:
        dims = self._tensor.dims
        return None if dims is None else tuple(map(self._builder._scope.most, dims))

    @property
    def dtype(self) -> str | None:
        return self._tensor.dtype

    @property
    def _tensor(self) -> Tensor:
        root = self._builder._run.root
        return tensor_in(root, self.name, root.values[self.name])

    def __repr__(self) -> str:
        return f"{self.name}: {self._builder._run.root.values[self.name]}"


class GraphBuilder(Reasoner):
    """Builds an ONNX graph and infers as it goes. `dims`, `assume` and `strict` are as for `symshape.infer`.

    >>> g = GraphBuilder(dims={"B": (1, 8), "S": (1, 512)})
    >>> idx = g.op("NonZero", g.input("x", "float32", ["B", "S"]))
    >>> idx.shape, g.decide("n <= 4096")
    ((2, n), True)
    """

    def __init__(
        self,
        *,
        dims: Mapping[Any, Any] | None = None,
        assume: Iterable[object] = (),
        strict: bool = False,
        opset: int = 23,
    ) -> None:
        self._model = onnx.ModelProto(ir_version=10, graph=onnx.GraphProto(name="graph"), producer_name="symshape")
        self._model.opset_import.add(domain="", version=opset)
        self._dialect = Dialect(self._model, None)
        self._run = Run(program_of(self._model, self._dialect), assumptions(dims, assume), strict=strict)
        self._scope = self._run.root.scope
        self._outputs: list[str] = []

    def input(self, name: str, dtype: object, shape: Sequence[object] | None) -> GraphValue:
        """A dim is a size, a name, a formula in earlier names, or None; a shape of None is an unknown rank."""
        declared = Declared(dtype_name(dtype), declared_dims(shape))
        value = Input(self._unused(name), declared)
        with self._undone_on_error():
            declare_inputs(self._run.root, [value])
        self._run.root.graph.inputs.append(value)
        self._model.graph.input.append(_value_info(name, declared.dtype, declared.dims))
        return GraphValue(self, name)

    def constant(self, value: object, dtype: object = None, *, name: str | None = None) -> GraphValue:
        """A stored tensor. Python's integers become int64 and its floats float32."""
        name = self._unused(name) if name else self._fresh(f"constant_{len(self._model.graph.initializer)}")
        proto = onnx.numpy_helper.from_array(_array(value, dtype), name)
        self._model.graph.initializer.append(proto)
        root = self._run.root
        root.graph.constants[name] = stored = constant(proto, None)
        root.values[name] = stored.tensor
        return GraphValue(self, name)

    def op(
        self,
        op_type: str,
        *inputs: object,
        outputs: Sequence[str] | int | None = None,
        domain: str | None = None,
        name: str | None = None,
        **attributes: Any,
    ) -> Any:
        """Add an operator, and return its output, or a tuple of them if it has several.

        An input is a `GraphValue` or its name, a number or array to store, or None to leave it out. `outputs` names the
        outputs or counts them. If the operator cannot run, `ShapeError` is raised and the graph stays as it was.
        """
        root = self._run.root
        domain = self._domain_of(op_type, attributes) if domain is None else domain
        name = name or f"{op_type}_{len(root.graph.nodes)}"
        names = self._output_names(op_type, domain, name, outputs)
        try:
            given = {key: value for key, value in attributes.items() if value is not None}
            proto = onnx.helper.make_node(op_type, list(map(self._operand, inputs)), names, name, domain=domain)
            proto.attribute.extend(_attribute(key, value) for key, value in given.items())
        except (TypeError, ValueError) as error:
            raise SymshapeError(f"cannot add {op_type} {name!r}: {error}") from None
        self._import(domain)
        (node,) = self._dialect.reader.nodes([proto])
        for missing in (each for each in node.operator.captures if each not in root.values):
            raise LoadError(f"a body of {name!r} reads {missing!r}, which nothing defines")
        with self._undone_on_error():
            root.graph.nodes.append(node)
            run_nodes(root, [node])
        self._model.graph.node.append(proto)
        values = tuple(GraphValue(self, each) for each in names)
        return values[0] if len(values) == 1 else values

    def output(self, *values: GraphValue | str) -> None:
        """Mark the graph's outputs. If none is marked, every value that no operator reads is one."""
        self._outputs += [self._operand(value) for value in values]

    def to_onnx(self) -> onnx.ModelProto:
        """A copy of the graph as an ONNX model."""
        model, root = onnx.ModelProto(), self._run.root
        model.CopyFrom(self._model)
        read = {name for node in root.graph.nodes for name in node.reads}
        unread = [name for node in root.graph.nodes for name in node.outputs if name and name not in read]
        for name in dict.fromkeys(self._outputs or unread):
            x = root.values[name]
            tensor = x if isinstance(x, Tensor) else UNKNOWN
            dims = None if tensor.dims is None else [None] * tensor.rank
            model.graph.output.append(_value_info(name, tensor.dtype, dims))
        return model

    def _as_request(self) -> tuple[onnx.ModelProto, list[Formula], bool]:
        return self.to_onnx(), self._run.assumptions, self._run.strict

    @contextmanager
    def _undone_on_error(self) -> Iterator[None]:
        root, pool = self._run.root, self._run.pool
        scope, symbols = root.scope.child(), len(pool.symbols)
        lists: list[list[Any]] = [root.graph.nodes, root.claims, root.notes, root.children]
        lengths = list(map(len, lists))
        try:
            yield
        except BaseException:
            for each, length in zip(lists, lengths):
                del each[length:]
            while len(pool.symbols) > symbols:
                del self._run.origins[pool.symbols.popitem()[1]]
            self._scope = root.scope = scope
            root.memo.clear()
            root.memory.clear()
            root.graph.reindex()
            self._run.namer = Namer(root.graph)
            raise

    def _operand(self, value: object) -> str:
        if isinstance(value, GraphValue):
            if value._builder is not self:
                raise SymshapeError(f"the value {value.name!r} belongs to another GraphBuilder")
            return value.name
        if isinstance(value, str) and value not in self._run.root.values:
            raise SymshapeError(f"there is no value {value!r}{suggestion(value, filter(None, self._run.root.values))}")
        return "" if value is None else value if isinstance(value, str) else self.constant(value).name

    def _domain_of(self, op_type: str, attributes: Mapping[str, Any]) -> str:
        for domain, name in reversed(USER_RULES.rules):
            if name == op_type:
                return domain
        if op_type == "NonZero" and "output_type" in attributes:
            return "symshape"
        if onnx.defs.has(op_type):
            return ""
        return next((domain for domain in rules.MODULES if rules.find(Operator(op_type, domain, 99, {}, 1))), "")

    def _import(self, domain: str) -> None:
        if all(entry.domain != domain for entry in self._model.opset_import):
            version = 3 if domain == "ai.onnx.ml" else 1
            self._model.opset_import.add(domain=domain, version=version)
            self._dialect.reader.versions[domain] = version

    def _output_names(self, op_type: str, domain: str, node: str, outputs: Sequence[str] | int | None) -> list[str]:
        if outputs is None:
            outputs = onnx.defs.get_schema(op_type, domain).min_output if onnx.defs.has(op_type, domain) else 1
            outputs = 3 if (domain, op_type) == ("symshape", "UniqueConsecutive") else outputs
        if isinstance(outputs, int):
            return [self._fresh(node if outputs == 1 else f"{node}_{at}") for at in range(outputs)]
        names = [name and self._unused(name) for name in ([outputs] if isinstance(outputs, str) else outputs)]
        if len(set(filter(None, names))) < len(list(filter(None, names))):
            raise SymshapeError(f"the outputs {names} of {node!r} repeat a name")
        return names

    def _unused(self, name: str) -> str:
        if not isinstance(name, str) or name in self._run.root.values:
            raise SymshapeError(f"{name!r} cannot name a new value: a name is text, and is used once")
        return name

    def _fresh(self, name: str) -> str:
        while name in self._run.root.values:
            name += "_"
        return name


def _array(value: object, dtype: object) -> np.ndarray[Any, Any]:
    try:
        array = np.asarray(value)
        if dtype is not None:
            return array.astype(onnx.helper.tensor_dtype_to_np_dtype(DTYPE_CODES[dtype_name(dtype)]))
    except (TypeError, ValueError, OverflowError) as error:
        raise SymshapeError(f"cannot store {value!r} as a tensor: {error}") from None
    if array.dtype == object and not all(isinstance(element, str) for element in array.flat):
        raise SymshapeError(f"cannot store {value!r}: a constant holds numbers; get sizes from the Shape operator")
    is_python = not isinstance(value, np.ndarray | np.generic)
    return array.astype(np.float32 if array.size else np.int64) if is_python and array.dtype == np.float64 else array


def _attribute(name: str, value: Any) -> onnx.AttributeProto:
    if isinstance(value, np.ndarray):
        value = onnx.numpy_helper.from_array(value)
    elif name in ("to", "dtype", "output_dtype") and not isinstance(value, int):
        value = DTYPE_CODES[dtype_name(value)]
    elif name == "output_type":
        value = getattr(value, "__name__", None) or str(value)
    elif name == "value_float":
        value = float(value)
    elif name in ("value_floats", "value_strings"):  # Their type, not their name, gives a Constant its dtype.
        kind = onnx.AttributeProto.FLOATS if name == "value_floats" else onnx.AttributeProto.STRINGS
        return onnx.helper.make_attribute(name, value, attr_type=kind)
    is_empty = isinstance(value, list | tuple) and not value
    return onnx.helper.make_attribute(name, value, attr_type=onnx.AttributeProto.INTS if is_empty else None)


def _value_info(name: str, dtype: str | None, dims: Sequence[int | str | None] | None) -> onnx.ValueInfoProto:
    return (
        onnx.helper.make_tensor_value_info(name, DTYPE_CODES[dtype], dims) if dtype else onnx.ValueInfoProto(name=name)
    )
