"""Matching a node's operands and attributes to its rule's signature, once for each distinct operator."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from symshape.errors import LoadError
from symshape.ir import Constant, Graph, Node, Rule

_TAKES_ARGS, _TAKES_KWARGS = 0x04, 0x08


def _list_of(*kinds: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, tuple) and all(isinstance(item, kinds) for item in value[:8])


_KINDS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "int": ("an integer", lambda value: isinstance(value, int)),
    "float": ("a number", lambda value: isinstance(value, int | float)),
    "str": ("a string", lambda value: isinstance(value, str)),
    "Ints": ("a list of integers", _list_of(int)),
    "Floats": ("a list of numbers", _list_of(int, float)),
    "Strings": ("a list of strings", _list_of(str)),
    "Graph": ("a graph", lambda value: isinstance(value, Graph)),
    "Constant": ("a tensor", lambda value: isinstance(value, Constant)),
}


class Binding(NamedTuple):
    rule: Rule
    attributes: dict[str, Any]  # Those that the rule names.
    least_operands: int
    most_operands: int | None

    def check_operands(self, node: Node) -> None:
        given, least, most = len(node.inputs), self.least_operands, self.most_operands
        if given < least or (most is not None and given > most):
            wanted = least if most == least else f"{least} or more" if most is None else f"{least} to {most}"
            raise LoadError(f"{node.operator} {node.name!r} has {given} inputs, but takes {wanted}")
        if "" in node.inputs[:least]:
            raise LoadError(f"{node.operator} {node.name!r} leaves out input {node.inputs.index('')}, which it needs")


def bind(rule: Rule, node: Node) -> Binding:
    function, given = rule.function, node.operator.attributes
    code = function.__code__
    names = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
    attributes = dict(given) if code.co_flags & _TAKES_KWARGS else {}
    for name in names:
        if name in given:
            attributes[name] = given[name]
            _check_kind(node, name, function.__annotations__.get(name))
        elif name not in (function.__kwdefaults__ or ()):
            raise LoadError(f"{node.operator} {node.name!r} lacks the attribute {name!r}")
    most = code.co_argcount - 1
    least = most - len(function.__defaults__ or ())
    return Binding(rule, attributes, least, None if code.co_flags & _TAKES_ARGS else most)


def _check_kind(node: Node, name: str, annotation: object) -> None:
    kind = _KINDS.get(getattr(annotation, "__name__", str(annotation)).removesuffix(" | None"))
    value = node.operator.attributes[name]
    if kind is not None and not kind[1](value):
        found = next((words for words, test in _KINDS.values() if test(value)), "something else")
        raise LoadError(f"the attribute {name!r} of {node.operator} {node.name!r} must be {kind[0]}, but is {found}")
