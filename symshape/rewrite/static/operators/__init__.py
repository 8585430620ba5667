"""How each operator is padded. One that has the trait `elementwise` or `batch` needs no code here."""

from __future__ import annotations

from typing import Any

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


def convert(step: Step, handler: Handler | None) -> Any:
    rule = step.rule
    assert rule is not None
    if traits.only_the_batch_is_padded(step):
        return traits.over_a_batch(step)
    if handler is not None:
        return handler.function(step, *step.operands)
    if rule.random:
        raise Refusal("with padding it would draw other numbers", "make the random numbers an input of the model")
    if rule.elementwise or rule.elementwise_in_first:
        return traits.elementwise(step, *step.operands)
    for value, x in zip(step.node.inputs, step.operands):
        if value is not None and x.is_padded:
            raise Refusal(f"data decides the size of its input {value.name!r}, and it would read the padding")
    return traits.with_constant_shapes(step)
