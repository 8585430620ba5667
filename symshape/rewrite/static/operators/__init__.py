"""How each operator is padded. One that has the trait `elementwise` or `batch` needs no code here."""

from __future__ import annotations

from typing import Any

from symshape.expr import symbols_of
from symshape.rewrite.graphs import standard_type
from symshape.rewrite.static.emitter import Refusal
from symshape.rewrite.static.operators import (  # noqa: F401  (importing a module registers its handlers)
    attention,
    control,
    creation,
    indexing,
    layers,
    layout,
    losses,
    products,
    reductions,
    selection,
    sequences,
    slicing,
    suppression,
    traits,
)
from symshape.rewrite.static.step import HANDLERS, Handler, Step


def is_lowered(domain: str, name: str) -> bool:
    return (domain, name) in HANDLERS and HANDLERS[domain, name].always


def convert(step: Step) -> Any:
    """Emit what stands for the node, and give its output, or a tuple with at least one for each."""
    node, rule, handler = step.node, step.rule, HANDLERS.get((step.node.domain, step.node.op_type))
    if standard_type(node) == "Constant":
        return traits.unchanged(step, [], {})
    if standard_type(node) == "Identity":
        return step.operands[0]
    if rule is None:
        raise Refusal("symshape has no rule for this operator", "give it one with symshape.rule")
    if handler and handler.always:
        return handler.function(step, *step.operands)
    if any(isinstance(x, list) for x in step.operands):
        raise Refusal("it reads a sequence in a way that cannot be written with tensors")
    may_fail = step.padder.bounds and (handler.may_fail if handler else rule.lookups)
    if _is_static(step, handler) and not may_fail:
        return traits.unchanged(step, [x and x.exact() for x in step.operands], {})
    if traits.only_the_batch_is_padded(step):
        return traits.over_a_batch(step)
    if handler is not None:
        return handler.function(step, *step.operands)
    if rule.random:
        raise Refusal("with padding it would draw other numbers", "make the random numbers an input of the model")
    if rule.elementwise or rule.elementwise_in_first:
        return traits.elementwise(step, *step.operands)
    for value, x in zip(node.inputs, step.operands):
        if value is not None and x.is_padded:
            raise Refusal(f"data decides the size of its input {value.name!r}, and it would read the padding")
    return traits.unchanged(step, traits.in_range(step, [x and x.exact() for x in step.operands]), {})


def _is_static(step: Step, handler: Handler | None) -> bool:
    """Whether every shape is a constant already, and so is each operand that decides one."""
    facts, node = step.padder.facts, step.node
    shapes = [facts.dims(value) for value in node.outputs if value.name]
    if any(dims is None or symbols_of(*dims) for dims in shapes) or any(x and x.is_padded for x in step.operands):
        return False
    settings = node.inputs[handler.settings :] if handler and handler.settings is not None else ()
    return all(value is None or facts.is_constant(value) for value in settings)
