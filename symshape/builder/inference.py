"""Inference, one step at a time. This is the builder's only contact with the engine."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import NamedTuple

import onnx
from onnx import GraphProto, NodeProto, TensorProto

from symshape import ir
from symshape.analysis import tensor_in
from symshape.builder.steps import Body, Step, model_of
from symshape.engine.control import truth
from symshape.engine.forward import run_graph, run_nodes
from symshape.engine.frame import OpenFrame, Run
from symshape.engine.inputs import declare_inputs
from symshape.engine.naming import Namer
from symshape.engine.nesting import open_frame
from symshape.engine.op import Op
from symshape.engine.registry import USER_RULES
from symshape.errors import LoadError, ShapeError
from symshape.expr import Condition, Expr, Formula, ge, negate
from symshape.expr.parser import Anchor
from symshape.frontends.onnx import rules
from symshape.frontends.onnx.loading import program_of
from symshape.frontends.onnx.reader import Reader
from symshape.frontends.onnx.tensors import constant
from symshape.ir.values import entries_of
from symshape.result import Request
from symshape.result.records import Failure
from symshape.solver import Scope


class _Level(NamedTuple):
    """What to go back to when a body or an assumption ends."""

    frame: OpenFrame
    scope: Scope
    claims: int
    nodes: int
    holders: int
    never_runs: bool


class Inference:
    """What is known after some steps. A step that raises may leave it half changed, so the caller starts a new one."""

    def __init__(self, opset: int, assumptions: Sequence[Formula], strict: bool) -> None:
        model = model_of(GraphProto(), opset, ["ai.onnx.ml"])
        self._reader = reader = Reader(model, None)
        self._run = Run(Request(program_of(model, reader), tuple(assumptions), strict, user_rules=USER_RULES))
        self._frame = self._run.root
        self._levels: list[_Level] = []
        # Symbols are named by their node's place in the file, so this lists the nodes in that order, open bodies too.
        self._order = ir.Graph([], [], [], {})
        self._run.namer = Namer(self._order)
        self.holders: dict[Expr, Anchor] = {}  # Where a running graph can read each size.
        self.never_runs = False  # The steps are now in a body that is proved not to run.

    @property
    def scope(self) -> Scope:
        return self._frame.scope

    def value(self, name: str) -> ir.Value:
        value: ir.Value = self._frame.values[name]
        return self.tensor(name) if isinstance(value, ir.Tensor) and value.cases else value

    def tensor(self, name: str) -> ir.Tensor:
        return tensor_in(self._frame, name, self._frame.values[name])

    def take(self, step: Step) -> None:
        frame = self._frame
        if isinstance(step, NodeProto):
            self._add_node(step)
        elif isinstance(step, TensorProto):
            frame.graph.constants[step.name] = stored = constant(step, None)
            frame.values[step.name] = stored.tensor
        elif isinstance(step, ir.Input):
            declare_inputs(frame, [step])
            frame.graph.inputs.append(step)
            self._find_holders([step.name])
        else:
            counts = len(frame.claims), len(self._order.nodes), len(self.holders)
            self._levels.append(_Level(frame, frame.scope, *counts, self.never_runs))
            if isinstance(step, Body):
                self._open(step)
            else:
                self._assume(step)

    def leave(self) -> None:
        """Forget the latest body and all in it, or the latest assumption if no step has come after it."""
        frame, scope, claims, nodes, holders, self.never_runs = self._levels.pop()
        if frame is not self._frame:
            self._frame.discard()
            del self._order.nodes[nodes:]
            self._run.namer = Namer(self._order)
        while len(self.holders) > holders:
            self.holders.popitem()
        del frame.claims[claims:]
        self._frame, frame.scope = frame, scope

    def _add_node(self, proto: NodeProto) -> None:
        frame = self._frame
        (node,) = self._reader.nodes([proto])
        for name in node.operator.captures:
            if not any(name in each.values for each in frame.lineage()):
                raise LoadError(f"a body of {node.name!r} reads {name!r}, which nothing defines")
        frame.graph.nodes.append(node)
        self._order.nodes.append(node)
        before = frame.scope.child() if self.never_runs else None
        try:
            run_nodes(frame, [node])
        except Failure as failure:
            # A node that is never reached may need sizes that are not admitted, but must be well formed.
            if before is None or failure.condition is False:
                raise
            frame.scope, operands = before, [frame.values[name] for name in node.inputs]
            results = self._run.program.fallback(Op(frame, node, operands), operands)
            frame.values.update({name: result for name, result in zip(node.outputs, results) if name})
        self._find_holders(node.outputs)

    def _assume(self, formula: Formula) -> None:
        from symshape.solver.search import is_possible

        frame = self._frame
        frame.scope = frame.scope.child()
        frame.take_as_given("user", formula)
        if not is_possible(frame.scope, formula.condition(self._run.pool.symbols)):
            raise ShapeError(f"the assumption {formula.text!r} holds at none of the admitted sizes")

    def _open(self, body: Body) -> None:
        node, *earlier = self._reader.nodes([body.owner, *body.earlier])
        self._order.nodes += [node, *earlier]
        first = self.tensor(node.inputs[0])
        trips = first.data[0] if first.data and isinstance(first.data[0], int | Expr) else None
        guard: Condition = True
        if body.role == "body":
            guard = trips is None or ge(trips, 1)
        elif (test := truth(first)) is not None:
            guard = test if body.role == "then_branch" else negate(test)
        if self.scope.decide(guard) is False or not self.scope.child().learn(guard):
            guard, trips, self.never_runs = True, None, True
        graph = ir.Graph([ir.Input(name, ir.Declared(None, None)) for name in body.inputs], [], [], {})
        self._frame = open_frame(Op(self._frame, node, ()), graph, body.role, guard)
        if body.inputs:
            op = Op(self._frame, node, ())
            index = op.symbol("data", 0, None if trips is None else trips - 1, "the trip's number", "i", element=True)
            carried = [_on_any_trip(op, self.value(name), at) for at, name in enumerate(node.inputs[2:])]
            run_graph(self._frame, [ir.Tensor("int64", (), (index,)), ir.Tensor("bool", (), (1,)), *carried])
            self._find_holders(body.inputs)

    def _find_holders(self, names: Sequence[str]) -> None:
        # A symbol's first holder is where it was born, so reading it there rests on no condition.
        for name in names:
            for is_element, at, entry in entries_of(self._frame.values[name]):
                if isinstance(entry, Expr):
                    self.holders.setdefault(entry, Anchor("", name, at, is_element))


def _on_any_trip(op: Op, first: ir.Value, position: int) -> ir.Value:
    """A carried value before its body is known: only its dtype and rank are sure to stay."""

    def size(label: object) -> Expr:
        return op.symbol("data", 0, None, "it may change from one trip to the next", f"in{position}_{label}")

    if isinstance(first, ir.Tensor):
        return ir.Tensor(first.dtype, None if first.dims is None else tuple(map(size, range(first.rank))))
    return ir.Sequence(first.dtype, size("length")) if isinstance(first, ir.Sequence) else ir.UNKNOWN


def domain_of(op_type: str, attributes: Container[str]) -> str:
    """That of the latest rule that a user registered under this name; else ONNX's own; else the first with a rule."""
    for domain, name in reversed(USER_RULES):
        if name == op_type:
            return domain
    if onnx.defs.has(op_type):
        return "symshape" if op_type == "NonZero" and "output_type" in attributes else ""
    return next((domain for domain in rules.MODULES if rules.find(ir.Operator(op_type, domain, 99, {}, 1))), "")
