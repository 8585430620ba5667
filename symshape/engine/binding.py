"""Matching a node's operands and attributes to its rule's signature, once for each distinct operator."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import repeat
from typing import Any, NamedTuple, TypeVar

from symshape.engine.user_rules import validated
from symshape.errors import LoadError
from symshape.ir import Constant, Graph, Node, OperandRef, Rule

_TAKES_ARGS, _TAKES_KWARGS = 0x04, 0x08
_Function = TypeVar("_Function", bound=Callable[..., Any])
_FORWARDING: dict[object, Signature] = {}


def _list_of(*kinds: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, tuple) and all(map(isinstance, value[:8], repeat(kinds)))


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


class Signature(NamedTuple):
    """A function's parameters after `op`. They are read from its code, which is far quicker than `inspect`."""

    positional: tuple[str, ...] = ()
    leading: int = 0  # How many stand before a `/`.
    least: int = 0
    most: int | None = None
    keywords: tuple[str, ...] = ()
    takes_any_keyword: bool = True
    defaults: Mapping[str, Any] = {}  # Of the keywords.
    function: Callable[..., Any] | None = None
    target: Signature | None = None  # Of the function that it hands attributes on to.

    @classmethod
    def of(cls, function: Callable[..., Any], skip: int = 1) -> Signature:
        if function in _FORWARDING:
            return _FORWARDING[function]
        code = function.__code__
        names, count, flags = code.co_varnames, code.co_argcount, code.co_flags
        return cls(
            names[skip:count],
            code.co_posonlyargcount - skip,
            max(count - skip - len(function.__defaults__ or ()), 0),
            None if flags & _TAKES_ARGS else max(count - skip, 0),
            names[count : count + code.co_kwonlyargcount],
            bool(flags & _TAKES_KWARGS),
            function.__kwdefaults__ or {},
            function,
        )

    def annotation(self, name: str) -> str:
        """As it was written, whether or not Python has evaluated it."""
        found = self.function.__annotations__.get(name, "") if self.function else ""
        if self.target and not found:
            return self.target.annotation(name)
        if type(found) is str:
            return found
        return found.__name__ if type(found) is type else str(found).removeprefix("typing.")

    def check_count(self, node: Node, given: int) -> None:
        least, most = self.least, self.most
        if given < least or (most is not None and given > most):
            wanted = least if most == least else f"{least} or more" if most is None else f"{least} to {most}"
            raise LoadError(f"{node.operator} {node.name!r} has {given} inputs, but takes {wanted}")

    def attributes(self, node: Node, given: Mapping[str, Any]) -> dict[str, Any]:
        """Those that the function takes as keywords."""
        found = dict(given) if self.takes_any_keyword else {}
        for name in self.keywords:
            if name in given:
                found[name] = given[name]
            elif name not in self.defaults:
                raise LoadError(f"{node.operator} {node.name!r} lacks the attribute {name!r}")
        return found

    def split(self, arguments: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """A call's arguments as operands and attributes, which a node of any other format has apart already.

        Each tensor that no keyword names is an operand, in order, and a list is spread. A number or None is one if
        the parameter at its place has its name, or if it fills a gap that no other argument has a claim to.
        """
        items = [
            (name, item)
            for name, value in arguments.items()
            if name not in self.keywords
            for item in (value if isinstance(value, tuple) else (value,))
        ]
        operands: list[Any] = []
        rest = dict(arguments)
        for at, (name, item) in enumerate(items):
            inputs = [each for _, each in items[at + 1 :] if isinstance(each, OperandRef)]
            tensors, place = sum(not each.is_number for each in inputs), len(operands)
            parameter = self.positional[place] if place < len(self.positional) else None
            is_free = parameter not in arguments and (self.most is None or place + tensors < self.most)
            if isinstance(item, OperandRef):
                is_operand = not item.is_number or is_free
            elif item is None:
                is_optional = isinstance(arguments[name], tuple) or (parameter is not None and place >= self.least)
                is_operand = is_free and is_optional and tensors > 0
            else:
                is_operand = is_free and isinstance(item, int | float) and place + len(inputs) < self.least
            if is_operand or parameter == name:
                operands.append(item)
                rest.pop(name, None)
        return operands, rest


def forwards_to(target: Callable[..., Any]) -> Callable[[_Function], _Function]:
    """Declare that a rule hands its `**attributes` on to `target`. It then takes just those that either names."""

    def declare(function: _Function) -> _Function:
        own, other = Signature.of(function), Signature.of(target)
        names, defaults = tuple(sorted({*own.keywords, *other.keywords})), {**other.defaults, **own.defaults}
        _FORWARDING[function] = own._replace(keywords=names, takes_any_keyword=False, defaults=defaults, target=other)
        return function

    return declare


class Binding(NamedTuple):
    rule: Rule
    function: Callable[..., Any]  # The engine calls `function(op, *operands, **attributes)`.
    signature: Signature
    attributes: dict[str, Any]

    def settings(self, node: Node) -> dict[str, Any]:
        """The attributes that the rule reads, but for those at their defaults; if it names none, all of them."""
        read = self.attributes if self.signature.keywords else node.operator.attributes
        return {name: value for name, value in read.items() if value != self.signature.defaults.get(name)}

    def check_operands(self, node: Node) -> None:
        self.signature.check_count(node, len(node.inputs))
        if "" in node.inputs and node.inputs.index("") < self.signature.least:
            raise LoadError(f"{node.operator} {node.name!r} leaves out input {node.inputs.index('')}, which it needs")


def bind(rule: Rule, node: Node, adapt: Callable[[Binding, Node], Binding] | None = None) -> Binding:
    """`adapt` is the program's. A node with bodies is no plain call, and never needs it."""
    signature = Signature.of(rule.function)
    function = validated(rule.function) if rule.from_user else rule.function
    if adapt and not node.operator.bodies:
        return adapt(Binding(rule, function, signature, {}), node)
    attributes = signature.attributes(node, node.operator.attributes)
    for name in signature.keywords:
        if name in attributes:
            value, annotation = attributes[name], signature.annotation(name)
            # OpenVINO's XML cannot tell a list of one number from the number, nor an empty list from no text.
            if annotation[:5] in ("tuple", "Tuple") and (isinstance(value, int | float) or value == ""):
                attributes[name] = () if value == "" else (value,)
            _check_kind(node, name, annotation, value)
    return Binding(rule, function, signature, attributes)


def _check_kind(node: Node, name: str, annotation: str, value: object) -> None:
    kind = _KINDS.get(annotation.removesuffix(" | None"))
    if kind is not None and not kind[1](value):
        found = next((words for words, test in _KINDS.values() if test(value)), "something else")
        raise LoadError(f"the attribute {name!r} of {node.operator} {node.name!r} must be {kind[0]}, but is {found}")
