"""What it takes to write a rule for an operator of your own, in the same form as the built-in ones.

>>> from symshape.rules import Op, Tensor, rule
>>> @rule("DropNegative", domain="my.ops", kernel=lambda x: x[x >= 0])
... def drop_negative(op: Op, x: Tensor) -> Tensor:
...     return Tensor(x.dtype, (op.data_size(0, x.size, "the elements that are not negative"),))
"""

from __future__ import annotations

import types
from collections.abc import Callable, Iterable
from typing import Any, NoReturn, Protocol, TypeVar, cast

from symshape.engine.registry import USER_RULES
from symshape.engine.user_rules import UserOp
from symshape.errors import SymshapeError
from symshape.expr import (
    Condition,
    Dim,
    all_of,
    any_of,
    eq,
    ge,
    gt,
    le,
    lt,
    maximum,
    minimum,
    ne,
    negate,
    product,
    select,
)
from symshape.ir import Rule, Span, Tensor
from symshape.shapes.broadcast import broadcast as _broadcast

__all__ = [
    "Condition", "Dim", "Op", "Tensor", "all_of", "any_of", "broadcast", "eq", "ge", "gt", "le", "lt", "maximum",
    "minimum", "ne", "negate", "product", "rule", "select", "with_elements", "with_range",
]  # fmt: skip

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Op(Protocol):
    """What a rule may ask of, and tell, the analysis. Each `why` is a phrase that the user will read."""

    @property
    def outputs(self) -> int:
        """How many outputs the node has."""

    @property
    def version(self) -> int:
        """The version of the node's operator set."""

    def decide(self, condition: Condition) -> bool | None:
        """True always, False never, None depends or not known."""

    def require(self, condition: Condition, why: str = "") -> None:
        """The operator fails unless this holds."""

    def require_equal(self, a: Dim, b: Dim, why: str = "") -> Dim:
        """Require that two dims match, and give the simpler."""

    def require_rank(self, x: Tensor, least: int, most: int | None = None) -> tuple[Dim, ...]:
        """The shape of `x`, whose rank must be `least`, or from `least` to `most`; -1 sets no limit."""

    def fail(self, why: str) -> NoReturn:
        """The operator cannot run at any size."""

    def data_size(self, lower: Dim, upper: Dim | None, why: str, *, label: object = "") -> Dim:
        """A new size that data decides. Give each size of one node a `label`, which ends its name."""

    def unknown_size(self, why: str, lower: Dim = 0, upper: Dim | None = None, *, label: object = "") -> Dim:
        """A new size that the rule cannot tell, though data may not decide it."""

    def fact(self, condition: Condition, why: str) -> None:
        """Something true, beyond its bounds, of a size that this rule has made."""

    def assume(self, condition: Condition, why: str) -> None:
        """List a condition that the answer rests on. If it is false, or under `strict`, the outputs are unknown."""

    def axis(self, axis: Dim, rank: int) -> int:
        """The axis counted from the front; one out of range is an error."""

    def ints(self, x: Tensor) -> tuple[Dim, ...]:
        """The elements of a small integer operand. One known only at run time is a symbol."""


def broadcast(op: Op, *shapes: tuple[Dim, ...]) -> tuple[Dim, ...]:
    """The shape that these broadcast to, as in numpy; that they do becomes a requirement."""
    return _broadcast(cast(UserOp, op).context, *shapes)


def with_elements(x: Tensor, elements: Iterable[Dim | None]) -> Tensor:
    """An integer or boolean tensor of constant shape, with its elements in row-major order; None for one not known."""
    return x._replace(data=(*elements,))


def with_range(x: Tensor, low: Dim | None, high: Dim | None) -> Tensor:
    """An integer tensor whose elements all lie from `low` to `high`, both included; None leaves an end open."""
    return x._replace(span=Span(low, high))


def rule(name: str, *, domain: str = "", kernel: Callable[..., Any] | None = None) -> Callable[[_Function], _Function]:
    """Register `function(op, *operands, **attributes)` for an operator, in place of any other rule for it.

    The function gives a `Tensor`, or a list with one for each output. Attributes arrive as keyword-only parameters.
    `kernel(*arrays, **attributes)` computes the operator in numpy, so that `check` can hold the rule against it.
    """
    if not isinstance(name, str):
        raise SymshapeError('name the operator, as in @rule("MyOp")')
    if "::" in name:  # As torch spells its operators.
        domain, _, name = name.partition("::")
    name = name.removesuffix(".default")

    def register(function: _Function) -> _Function:
        if not isinstance(function, types.FunctionType):
            raise SymshapeError(f"the rule for {name} must be a plain function, whose parameters can be read")
        # Nothing says that the operator is deterministic, so two of its nodes are never taken for one.
        USER_RULES[domain, name] = Rule(function, from_user=True, random=True, kernel=kernel)
        return function

    return register
