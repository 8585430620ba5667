"""The tables that hold rules."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from symshape.ir import Operator, Rule

# With `Ints`, annotations for a rule's keyword-only parameters, which the engine checks attributes against.
Floats: TypeAlias = "tuple[float, ...]"
Strings: TypeAlias = "tuple[str, ...]"

_Function = TypeVar("_Function", bound=Callable[..., Any])


class RuleTable:
    def __init__(self) -> None:
        self.rules: dict[tuple[str, str], list[Rule]] = {}

    def add(self, name: str, rule: Rule, domain: str = "") -> None:
        others = [other for other in self.rules.get((domain, name), ()) if other.since != rule.since]
        self.rules[domain, name] = sorted([*others, rule], key=lambda each: -each.since)

    def register(self, *names: str, domain: str = "", **fields: Any) -> Callable[[_Function], _Function]:
        """A decorator that adds its function under each of the names, with these other fields of `Rule`."""

        def decorate(function: _Function) -> _Function:
            for name in names:
                self.add(name, Rule(function, **fields), domain)
            return function

        return decorate

    def find(self, operator: Operator) -> Rule | None:
        for rule in self.rules.get((operator.domain, operator.name), ()):
            if rule.since <= operator.version:
                return rule
        return None


# Rules from `symshape.rule`, by domain and operator. Each is for every version, and comes before a front end's own.
USER_RULES: dict[tuple[str, str], Rule] = {}
