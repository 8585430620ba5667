"""What it takes to write a rule for an operator of your own, in the same form as the built-in ones.

>>> from symshape.rules import Op, Tensor, rule
>>> @rule("DropNegative", domain="my.ops", kernel=lambda x: x[x >= 0])
... def drop_negative(op: Op, x: Tensor) -> Tensor:
...     return Tensor(x.dtype, (op.data_size(0, x.size, "the elements that are not negative"),))
"""

from __future__ import annotations

import types
from collections.abc import Callable
from typing import Any, TypeVar

from symshape.engine import Op
from symshape.engine.registry import USER_RULES, Rule
from symshape.errors import SymshapeError
from symshape.expr import Dim, all_of, any_of, eq, ge, gt, le, lt, maximum, minimum, ne, negate, product, select
from symshape.ir import Tensor
from symshape.shapes.broadcast import broadcast

__all__ = [
    "Dim", "Op", "Tensor", "all_of", "any_of", "broadcast", "eq", "ge", "gt", "le", "lt", "maximum", "minimum", "ne",
    "negate", "product", "rule", "select",
]  # fmt: skip

_Function = TypeVar("_Function", bound=Callable[..., Any])


def rule(name: str, *, domain: str = "", kernel: Callable[..., Any] | None = None) -> Callable[[_Function], _Function]:
    """Register `function(op, *operands, **attributes)` for an operator, in place of any other rule for it.

    The function gives a `Tensor`, or a list with one for each output. Attributes arrive as keyword-only parameters.
    `kernel(*arrays, **attributes)` computes the operator in numpy, so that `check` can hold the rule against it.
    """
    if not isinstance(name, str):
        raise SymshapeError('name the operator, as in @rule("MyOp")')

    def register(function: _Function) -> _Function:
        if not isinstance(function, types.FunctionType):
            raise SymshapeError(f"the rule for {name} must be a plain function, whose parameters can be read")
        # Nothing says that the operator is deterministic, so two of its nodes are never taken for one.
        USER_RULES.add(name, Rule(function, random=True, kernel=kernel), domain)
        return function

    return register
