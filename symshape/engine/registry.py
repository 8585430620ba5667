"""Rules, the tables that hold them, and what a front end hands the engine."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

from symshape.ir import UNKNOWN, Graph, Operator, Value

if TYPE_CHECKING:
    from symshape.engine.op import Op

# Annotations for a rule's keyword-only parameters, which the engine checks attributes against.
Ints: TypeAlias = "tuple[int, ...]"
Floats: TypeAlias = "tuple[float, ...]"
Strings: TypeAlias = "tuple[str, ...]"

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Rule(NamedTuple):
    """`function(op, *operands, **attributes)` gives one value, or a list with at least one for each output."""

    function: Callable[..., Any]
    since: int = 0  # The first version of the operator set that it is for.
    view: bool = False  # The output is the first operand's elements, in place.
    identifies: bool = False  # Operands come with a `masks.Source`, so that their elements can be counted.
    random: bool = False  # The same operands may give different elements.
    kernel: Callable[..., Any] | None = None  # A user's numpy implementation.


class RuleTable:
    def __init__(self) -> None:
        self.rules: dict[tuple[str, str], list[Rule]] = {}

    def add(self, name: str, rule: Rule, domain: str = "") -> None:
        others = [other for other in self.rules.get((domain, name), ()) if other.since != rule.since]
        self.rules[domain, name] = sorted([*others, rule], key=lambda each: -each.since)

    def register(
        self,
        *names: str,
        domain: str = "",
        since: int = 0,
        view: bool = False,
        identifies: bool = False,
        random: bool = False,
    ) -> Callable[[_Function], _Function]:
        """A decorator that adds its function under each of the names."""

        def decorate(function: _Function) -> _Function:
            for name in names:
                self.add(name, Rule(function, since, view, identifies, random), domain)
            return function

        return decorate

    def find(self, operator: Operator) -> Rule | None:
        for rule in self.rules.get((operator.domain, operator.name), ()):
            if rule.since <= operator.version:
                return rule
        return None


# Rules from `symshape.rule`. They come before a front end's own.
USER_RULES = RuleTable()


def _all_unknown(op: Op, operands: Sequence[Value | None]) -> list[Value]:
    return [UNKNOWN] * op.outputs


class Program(NamedTuple):
    """A model that has been read."""

    format: str  # "onnx", "torch" or "openvino"
    graph: Graph
    find_rule: Callable[[Operator], Rule | None]
    # The outputs of a node that has no rule, or whose rule lacked what it needed.
    fallback: Callable[[Op, Sequence[Value | None]], list[Value]] = _all_unknown
    assumptions: tuple[str, ...] = ()  # Conditions on input sizes that the file itself states.
    source: Any = None  # The front end's own object, for a runtime to execute.
    path: str | None = None
    data_files: Callable[[], Iterable[str]] = tuple  # The other files that the model names, whether they exist or not.
