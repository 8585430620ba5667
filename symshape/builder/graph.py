"""`GraphBuilder`: what a front end calls."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, TypeAlias, overload

import onnx

from symshape.builder import control
from symshape.builder.draft import Draft, GraphValue
from symshape.builder.dtypes import as_array
from symshape.builder.inference import domain_of
from symshape.builder.inputs import declare
from symshape.builder.operands import as_value, operands_for, read_operand
from symshape.builder.steps import graph_of, model_of, nodes_in, type_of
from symshape.env import Reasoner
from symshape.errors import SymshapeError
from symshape.expr import Formula
from symshape.frontends.onnx.runtimes.onnx_graphs import reads
from symshape.input_shapes import declared_dims
from symshape.ir import Declared
from symshape.ir.dtypes import dtype_name
from symshape.request import assumptions
from symshape.solver import Scope

# The operators that have several outputs unless they are told otherwise.
_Several: TypeAlias = Literal[
    "TopK", "UniqueConsecutive", "DynamicQuantizeLinear", "StringSplit", "LinearAttention", "CausalConvWithState",
    "LinearClassifier", "SVMClassifier", "TreeEnsembleClassifier",
]  # fmt: skip
_One: TypeAlias = "GraphValue | float | str"


class GraphBuilder(Reasoner):
    """Builds an ONNX graph and infers as it goes. `dims`, `assume` and `strict` are as for `symshape.infer`.

    A call that raises leaves the graph as it was.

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
        self._draft = Draft(opset, assumptions(dims, assume), strict)
        self._outputs: list[GraphValue] = []

    def input(self, name: str, dtype: object, shape: Sequence[object] | None) -> GraphValue:
        """A dim is a size, a name, a formula in earlier names, or None; a shape of None is an unknown rank."""
        self._require_main_graph("input")
        with self._draft.atomic():
            return declare(self._draft, name, Declared(dtype_name(dtype), declared_dims(shape)))

    def constant(self, value: object, dtype: object = None, *, name: str | None = None) -> GraphValue:
        """A stored tensor. Python's integers become int64 and its floats float32."""
        with self._draft.atomic():
            return self._draft.constant(as_array(value, None if dtype is None else dtype_name(dtype)), name)

    @overload
    def op(
        self, op_type: _Several, *inputs: object, outputs: None = None, **attributes: Any
    ) -> tuple[GraphValue, ...]: ...
    @overload
    def op(
        self, op_type: str, *inputs: object, outputs: Literal[1] | tuple[str] | None = None, **attributes: Any
    ) -> GraphValue: ...
    @overload
    def op(
        self, op_type: str, *inputs: object, outputs: Literal[2, 3, 4] | tuple[str, str], **attributes: Any
    ) -> tuple[GraphValue, ...]: ...
    @overload
    def op(self, op_type: str, *inputs: object, outputs: Sequence[str] | int | None, **attributes: Any) -> Any: ...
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

        An input is a `GraphValue` or its name, an array to store, None to leave it out, or a number, a dim or a list of
        those, which takes the dtype that the operator needs. `outputs` names the outputs or counts them. Raises
        `ShapeError` if the operator cannot run on these shapes or dtypes.
        """
        draft = self._draft
        domain = domain_of(op_type, attributes) if domain is None else domain
        if outputs is None:
            outputs = onnx.defs.get_schema(op_type, domain).min_output if onnx.defs.has(op_type, domain) else 1
            outputs = 3 if (domain, op_type) == ("symshape", "UniqueConsecutive") else outputs
        with draft.atomic():
            operands = operands_for(draft, op_type, domain, inputs)
            names = outputs if isinstance(outputs, int) else [outputs] if isinstance(outputs, str) else list(outputs)
            values = draft.node(op_type, operands, attributes, names, domain, draft.node_name(op_type, name))
        return values[0] if len(values) == 1 else values

    @overload
    def cond(self, predicate: object, then: Callable[[], _One], otherwise: Callable[[], object]) -> GraphValue: ...
    @overload
    def cond(
        self, predicate: object, then: Callable[[], tuple[object, ...] | list[Any]], otherwise: Callable[[], object]
    ) -> tuple[GraphValue, ...]: ...
    @overload
    def cond(self, predicate: object, then: Callable[[], object], otherwise: Callable[[], object]) -> Any: ...
    def cond(self, predicate: object, then: Callable[[], object], otherwise: Callable[[], object]) -> Any:
        """Add an If. The predicate is a bool value, or a condition on sizes.

        Each function is called once, builds with this builder, and returns a value or a tuple; so does `cond`. While a
        function runs, the builder knows its branch's condition. The values that it makes end with it.
        """
        with self._draft.atomic():
            return control.cond(self._draft, predicate, then, otherwise)

    def loop(self, trips: object, carried: Sequence[object], body: Callable[..., object]) -> tuple[GraphValue, ...]:
        """Add a Loop that runs `trips` times, which is a value, an int or a dim, and return what it carries at the end.

        `body(index, *carried)` is called once, and returns the next values, with the same dtypes and ranks. Their sizes
        may change, so inside it each dim of a carried value is a symbol of its own.
        """
        with self._draft.atomic():
            return control.loop(self._draft, trips, carried, body)

    def assuming(self, *conditions: object) -> AbstractContextManager[None]:
        """Hold the conditions for a `with` block. Raises `ShapeError` if they cannot hold.

        Operators added in the block stay in the graph, and are then inferred again without the conditions. An input
        that declares a symbol ends with the block, and so does all that reads it.
        """
        return self._draft.assuming(assumptions(None, conditions))

    def output(self, *values: GraphValue | str) -> None:
        """Mark the graph's outputs. If none is marked, every value that no operator reads is one."""
        self._require_main_graph("output")
        with self._draft.atomic():
            self._outputs += [as_value(self._draft, read_operand(self._draft, value)) for value in values]

    def to_onnx(self) -> onnx.ModelProto:
        """A copy of the graph as an ONNX model."""
        self._require_main_graph("to_onnx or infer")
        draft = self._draft
        names = [value.name for value in self._outputs if not value._ended]
        if not names:
            nodes = nodes_in(draft.steps)
            read = {name for node in nodes for name in reads(node)}
            names = [name for node in nodes for name in node.output if name and name not in read]
        types = {name: type_of(draft.inference.value(name), ranked=True) for name in names}
        outputs = [onnx.ValueInfoProto(name=name, type=each) for name, each in types.items()]
        return model_of(graph_of("graph", draft.steps, outputs), draft.opset)

    @property
    def _scope(self) -> Scope:  # type: ignore[override]
        return self._draft.inference.scope

    def _as_request(self) -> tuple[onnx.ModelProto, list[Formula], bool]:
        held = [step for step in self._draft.steps if isinstance(step, Formula)]
        return self.to_onnx(), self._draft.assumptions + held, self._draft.strict

    def _require_main_graph(self, call: str) -> None:
        if self._draft.open_bodies:
            raise SymshapeError(f"{call} is for the whole graph; call it outside the functions of cond and loop")
