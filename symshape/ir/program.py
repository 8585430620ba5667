"""A model that has been read, and the rules that its operators have."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from symshape.ir.graph import Graph, Operator
from symshape.ir.values import UNKNOWN, Value


class Rule(NamedTuple):
    """`function(op, *operands, **attributes)` gives one value, or a list with at least one for each output."""

    function: Callable[..., Any]
    since: int = 0  # The first version of the operator set that it is for.
    view: bool = False  # The output is the first operand's elements, in place.
    identifies: bool = False  # Operands come with a `masks.Source`, so that their elements can be counted.
    random: bool = False  # The same operands may give different elements.
    kernel: Callable[..., Any] | None = None  # A user's numpy implementation.


def _all_unknown(op: Any, operands: object) -> list[Value]:
    return [UNKNOWN] * op.outputs


class Program(NamedTuple):
    """A model that has been read."""

    format: str  # "onnx", "torch" or "openvino"
    graph: Graph
    find_rule: Callable[[Operator], Rule | None]
    # The outputs of a node that has no rule, or whose rule lacked what it needed.
    fallback: Callable[..., list[Value]] = _all_unknown
    assumptions: tuple[str, ...] = ()  # Conditions on input sizes that the file itself states.
    source: Any = None  # The front end's own object, for a runtime to execute.
    path: str | None = None
    data_files: Callable[[], Iterable[str]] = tuple  # The other files that the model names, whether they exist or not.
    runtime_with_own_reading: str = ""  # The runtime that `Request.follows_runtime` follows.
