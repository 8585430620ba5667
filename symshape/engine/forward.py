"""The forward pass over one graph."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from symshape.engine.anchors import apply_anchored
from symshape.engine.binding import Binding
from symshape.engine.elements import lacks_elements, with_element_symbols
from symshape.engine.frame import OpenFrame
from symshape.engine.inputs import element_symbols
from symshape.engine.joins import Arm, alternatives
from symshape.engine.op import Op
from symshape.engine.sharing import is_shareable
from symshape.engine.unknowns import note_unknown_results
from symshape.errors import LoadError, SymshapeError
from symshape.expr import Dim, Expr, size_of
from symshape.ir import UNKNOWN, Constant, Map, Node, NotKnown, Optional, Tensor, Value
from symshape.ir import Sequence as SequenceValue
from symshape.ir.values import map_dims
from symshape.result import Note
from symshape.shapes.counts import state_sum
from symshape.shapes.estimates import is_estimate
from symshape.shapes.masks import lacks_identity, source
from symshape.shapes.overflow import has_elements

# Past this size a formula gets a name, which keeps every step cheap however deep the graph.
LARGEST_FORMULA = 48
_KINDS = (Tensor, SequenceValue, Optional, Map)


def run_graph(frame: OpenFrame, inputs: Sequence[Value] = ()) -> list[Value]:
    """Infer a body, given its inputs; the main graph's are already in the frame."""
    graph, values = frame.graph, frame.values
    if frame.owner is not None:
        if len(inputs) != len(graph.inputs):
            node = frame.owner.node
            raise LoadError(
                f"a body of {node.operator} {node.name!r} takes {len(graph.inputs)} inputs, not {len(inputs)}"
            )
        op = Op(frame, frame.owner.node, ())
        for position, (declared, value) in enumerate(zip(graph.inputs, inputs)):
            values[declared.name] = _with_symbols(op, value, declared.name, f"in{position}")
    for name, constant in graph.constants.items():
        values[name] = stored_value(frame, name, constant) if constant.missing else constant.tensor
    if frame.run.anchored:
        apply_anchored(frame, [*graph.constants, *[each.name for each in graph.inputs if frame.owner]])
    run_nodes(frame, graph.nodes)
    return [values[name] for name in graph.outputs]


def run_nodes(frame: OpenFrame, nodes: Sequence[Node]) -> None:
    values, memo, tracer = frame.values, frame.memo, frame.run.tracer
    value_of, anchored = values.__getitem__, frame.run.anchored
    for node in nodes:
        operator, inputs, outputs, _, _ = node
        # This runs for every node, and spelling out the usual cases halves its cost.
        if not inputs:
            key: Any = (operator,)
        elif (count := len(inputs)) == 1:
            key = (operator, values[inputs[0]])
        elif count == 2:
            key = (operator, values[inputs[0]], values[inputs[1]])
        else:
            key = (operator, *map(value_of, inputs))
        results = memo.get(key)
        if results is None:
            if (stored := operator.stored) is not None and not stored.missing:
                results = memo[key] = (stored.tensor,)
            else:
                op = Op(frame, node, key[1:])
                if frame.postponed:
                    frame.postponed.state_if_needed(op.operands)
                results = tracer.apply(op, frame, _apply) if tracer else _apply(op, frame)
                if is_shareable(op, results):
                    memo[key] = results
        if len(outputs) == 1:
            values[outputs[0]] = results[0]
        else:
            values.update(zip(outputs, results))
            values[""] = None
        if anchored:
            apply_anchored(frame, outputs)
    frame.postponed.state_all()


def stored_value(frame: OpenFrame, name: str, constant: Constant) -> Tensor:
    """A small integer constant whose bytes are not there: each element is a size that we cannot tell."""
    message = f"the elements of {name!r} are not known: {constant.missing}"
    frame.notes.append(Note("missing_data", message, None, constant.missing))
    return element_symbols(frame, name, constant.tensor, "unknown", constant.missing)


def _apply(op: Op, frame: OpenFrame) -> tuple[Value, ...]:
    node, run = op.node, frame.run
    binding = run.binding(node)
    results: Sequence[Value]
    if binding is None:
        op.note("no_rule", f"there is no rule for the operator {node.operator}")
        results = run.program.fallback(op, op.operands)
    else:
        binding.check_operands(node)
        results = _by_cases(op, frame, binding)
        note_unknown_results(op, results)
    if len(node.outputs) == 1:
        return (_finish(op, results[0], node.outputs[0], ""),)
    return tuple([_finish(op, value, name, at) for at, (name, value) in enumerate(zip(node.outputs, results))])


def _by_cases(op: Op, frame: OpenFrame, binding: Binding) -> Sequence[Value]:
    """Where an operand's rank depends on a condition, apply the rule in each case."""
    if op.node.operator.bodies:
        return _call(op, op.frame, binding)  # A body reads values that are not among the operands.
    for operand in op.operands:
        if isinstance(operand, Tensor) and operand.cases:
            cases = [(when, partial(_in_case, op, binding, operand, case)) for when, case in operand.cases]
            return alternatives(op, [Arm(when, frame.graph, apply) for when, apply in cases])
    return _call(op, frame, binding)


def _in_case(op: Op, binding: Binding, operand: Tensor, case: Tensor, inner: OpenFrame) -> Sequence[Value]:
    inner.reported = False
    return _by_cases(Op(inner, op.node, [case if each is operand else each for each in op.operands]), inner, binding)


def _call(op: Op, frame: OpenFrame, binding: Binding) -> Sequence[Value]:
    rule, node = binding.rule, op.node
    operands = _identified(op, frame) if rule.identifies else op.operands
    try:
        result = binding.function(op, *operands, **binding.attributes)
        results = (result,) if isinstance(result, _KINDS) else _checked_list(result, op.outputs)
    except NotKnown as gap:
        if reason := str(gap):
            op.note("not_inferred", reason)
        return op.frame.run.program.fallback(op, op.operands)
    except (SymshapeError, MemoryError):
        raise
    except Exception as error:
        if rule.from_user:
            raise SymshapeError(f"the rule for {node.operator} broke at {node.name!r}: {error!r}") from error
        op.note("rule_broke", f"its rule broke down ({error!r}); the node may be malformed")
        return [UNKNOWN] * op.outputs
    if len(results) < op.outputs:
        raise LoadError(f"{node.operator} {node.name!r} has {op.outputs} outputs, but gives {len(results)}")
    return results


def _checked_list(results: Any, count: int) -> Sequence[Value]:
    if not isinstance(results, list | tuple) or not all(isinstance(value, _KINDS) for value in results[:count]):
        raise TypeError(f"a rule gives a Tensor or a list of them, not {results!r}")
    return results


def _identified(op: Op, frame: OpenFrame) -> Sequence[Value | None]:
    """The operands, with a source on each tensor whose elements data decides."""
    operands = op.operands
    for at, x in enumerate(op.operands):
        if isinstance(x, Tensor) and lacks_identity(x) and (x.data is None or _depends_on_data(op, x)):
            operands = (*operands[:at], Tensor(*x[:4], source(frame, op.node.inputs[at], x)), *operands[at + 1 :])
    return operands


def _depends_on_data(op: Op, x: Tensor) -> bool:
    return any(has_elements(op, e) if isinstance(e, Expr) else e is None or is_estimate(e) for e in x.data or ())


def _finish(op: Op, value: Value, name: str, label: object) -> Value:
    simplify = op.scope.simplify
    if isinstance(value, Tensor):
        # Most results are made of their operands' dims, and need nothing done.
        for dim in (*value.dims, *value.data) if value.dims and value.data else value.dims or value.data or ():
            if dim is None or (isinstance(dim, Expr) and (simplify(dim) is not dim or dim.size > LARGEST_FORMULA)):
                break
        else:
            if value.data is not None or not lacks_elements(value):
                return value
    return _tidied(op, value, name, label)


def _tidied(op: Op, value: Value, name: str, label: object) -> Value:
    def tidy(dim: Dim) -> Dim:
        dim = op.scope.simplify(dim)
        return dim if size_of(dim) <= LARGEST_FORMULA else op.define(dim, dim, dim, "a long formula", label=label)

    if isinstance(value, Tensor) and value.data:
        # A name would pass for a size, so a long formula in data is dropped.
        data = [
            None if isinstance(e, Expr) and e.size > LARGEST_FORMULA and has_elements(op, e) else e for e in value.data
        ]
        value = value._replace(data=tuple(data))
    return _with_symbols(op, map_dims(value, tidy), name, label)


def _with_symbols(op: Op, value: Value, name: str, label: object) -> Value:
    if not (isinstance(value, Tensor) and lacks_elements(value)):
        return value
    if not op.frame.reported or not name or not op.frame.run.request.names_elements:
        return value  # No reader could find the element there.

    def make(lower: Dim | None, upper: Dim | None, at: int | None) -> Dim:
        why = f"the value of {name!r}" if at is None else f"element {at} of {name!r}"
        suffix = "_".join(str(part) for part in (label, at) if part not in ("", None))
        if (kind := op.kind_born()) == "unknown":
            why += ", which no data decides, but which could not be followed"
        return op.symbol(kind, lower, upper, why, suffix, element=True, dtype=value.dtype)

    filled = with_element_symbols(value, make)
    state_sum(op, filled)
    return filled
