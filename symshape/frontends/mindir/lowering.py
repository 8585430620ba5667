"""From MindIR's functional program to a graph of tensors. Tuples, monads and closures are resolved here."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from typing import Any

from symshape.errors import LoadError
from symshape.frontends.mindir import literals
from symshape.frontends.mindir.control import Calls
from symshape.frontends.mindir.literals import LEFT_OUT, PACKED, UNTYPED, Literal, Type, declared_type, text
from symshape.frontends.mindir.mutation import reload_overwritten
from symshape.frontends.mindir.terms import Choice, Closure, Mark, NotLowered, Term
from symshape.ir import Declared, Graph, Input
from symshape.ir.ordering import arrange
from symshape.ir.values import leaves

_GETTERS = ("TupleGetItem", "ListGetItem", "RealTupleGetItem", "list_getitem")
_MAKERS = ("MakeTuple", "MakeList", "make_list", "RealMakeTuple")
_PASSERS = ("Depend", "Load", "TupleToList", "ListToTuple")
# Such as CNode_12$idx, where the exporter knew the variable's name, and ValueNode_3, where it did not.
_GENERATED = re.compile(r"(?:\w*?(?:CNode|ValueNode)_\d+\$?|ф)+")
_DEEPEST_CALL = 100
_LABELS = {"input_names", "output_names"}


def _hint(name: bytes) -> str:
    """The variable's name in `graph:variable:number`, or "" if the exporter made one up."""
    parts = text(name).split(":")
    hint = _GENERATED.sub("", parts[min(1, len(parts) - 1)][:200])
    return hint if hint.isidentifier() and hint not in ("True", "False", "inf", "nan") else ""


class Lowering(Calls):
    def __init__(self, model: Any) -> None:
        self._main = model.graph
        self._graphs = {graph.name: graph for graph in (*model.functions, model.graph)}
        super().__init__({name: self._graphs.keys() & _mentions(graph) for name, graph in self._graphs.items()})
        self._primitives = {each.name: (text(each.op_type), _attributes(each)) for each in model.primitives}
        self._constants = {
            node.output[0]: node
            for graph in self._graphs.values()
            for node in graph.node
            if node.op_type == b"Constant" and node.output
        }
        self._defined = {name for graph in self._graphs.values() for name in _definitions(graph)}
        # Constants, weights and the main graph's own values, which every graph may name.
        self._globals: dict[bytes, Term] = {name: Closure(name) for name in self._graphs}
        self._depth = 0

    def main(self) -> Graph:
        draft, inputs = self.draft, list[Input]()
        for each in self._main.input:
            declared = literals.tensor_type(each.tensor[0]) if each.tensor else declared_type(each.attr_info)
            is_monad = each.attr_info.type in literals.MONADS
            self._globals[each.name] = Mark.MONAD if is_monad else self._input(_hint(each.name), declared, inputs)
        for graph in self._graphs.values():
            for weight in graph.parameter:
                wish = text(weight.ref_key or weight.name.partition(b":")[2])
                name = self._globals[weight.name] = draft.name(wish if wish[:1].isidentifier() else f"weight_{wish}")
                draft.constants[name] = literals.stored(weight, name, with_elements=False)
        weights = set(draft.constants)
        try:
            result = self._run(self._main, self._globals)
            outputs = [name for leaf in leaves(result) for name in self._outputs(leaf)]
        except NotLowered as error:
            raise LoadError(f"the main graph cannot be read: {error}") from None
        except RecursionError:
            raise LoadError("the model's calls or tuples nest too deep") from None
        if not outputs:
            raise LoadError("the model has no output that is a tensor or a number")
        graph = draft.graph([], outputs, draft.nodes)
        graph.inputs, graph.constants = inputs, draft.constants
        return arrange(reload_overwritten(draft, graph, weights))

    def inline(self, graph: bytes, arguments: tuple[Term, ...]) -> Term:
        function = self._graphs[graph]
        if len(arguments) != len(function.input):
            raise LoadError(f"{text(graph)!r} takes {len(function.input)} arguments, but is given {len(arguments)}")
        if self._depth >= _DEEPEST_CALL:
            raise NotLowered(f"calls nest more than {_DEEPEST_CALL} deep")
        self._depth += 1
        try:
            return self._run(function, {each.name: term for each, term in zip(function.input, arguments)})
        finally:
            self._depth -= 1

    def parameter_hints(self, graph: bytes) -> list[str]:
        return [_hint(each.name) for each in self._graphs[graph].input]

    def _input(self, hint: str, declared: Type, inputs: list[Input]) -> Term:
        """Each item of a tuple is an input of its own."""
        hint = hint or "input"
        if isinstance(declared, list):
            return tuple([self._input(f"{hint}_{at}", item, inputs) for at, item in enumerate(declared)])
        inputs.append(Input(self.draft.name(hint), declared._replace(kind="tensor")))
        return inputs[-1].name

    def _outputs(self, term: Term) -> list[str]:
        """A tuple of integers that is one value inside the graph leaves it item by item."""
        if term is None or term is Mark.MONAD:
            return []
        name = self.draft.value(term)
        declared = self.draft.types.get(name, UNTYPED)
        if declared.kind == "tuple" and declared.dims and isinstance(length := declared.dims[0], int):
            return [self.draft.add("TupleGetItem", [name, Literal(at, "int64")]) for at in range(length)]
        return [name]

    def _run(self, graph: Any, own: dict[bytes, Term]) -> Term:
        terms = ChainMap(own, self._globals)
        item_hints = self._item_hints(graph)
        self.draft.step(len(graph.node) + 1)
        for node in graph.node:
            if len(node.output) != 1:
                raise LoadError(f"a node of {text(graph.name)!r} has {len(node.output)} outputs, where MindIR has one")
            if node.op_type != b"Constant":
                arguments = tuple([self._term(terms, name) for name in node.input])
                own[node.output[0]] = self._node(node, arguments, terms, item_hints.get(node.output[0], {}))
        if len(graph.output) != 1:
            raise LoadError(f"the graph {text(graph.name)!r} has {len(graph.output)} outputs, where MindIR has one")
        return self._term(terms, graph.output[0].name)

    def _term(self, terms: Mapping[bytes, Term], name: bytes) -> Term:
        if name not in terms:
            if name in self._constants:
                values = [each for each in self._constants[name].attribute if each.name == b"value"]
                if not values:
                    raise LoadError(f"the constant {text(name)!r} has no value")
                self._globals[name] = self._constant(values[0])
            elif name in self._defined:
                raise NotLowered(f"it reads {text(name)!r}, which is neither an argument nor computed before")
            else:
                raise LoadError(f"a node reads {text(name)!r}, which nothing defines")
        return terms[name]

    def _constant(self, value: Any) -> Term:
        if value.type in literals.SEQUENCES:
            return tuple(map(self._constant, value.values))
        if value.type in literals.MONADS:
            return Mark.MONAD
        if value.type == literals.NONE:
            return None
        if (found := literals.literal(value)) is not None:
            return found
        name = self.draft.name("constant", numbered=True)
        self.draft.constants[name] = literals.held_in(value, name)
        return name

    def _item_hints(self, graph: Any) -> dict[bytes, dict[object, str]]:
        """For each tuple, the names of the variables that its items are read into."""
        found: dict[bytes, dict[object, str]] = {}
        for node in graph.node:
            kind, _ = self._primitives.get(node.op_type.removeprefix(b"REF::"), ("", None))
            if kind in _GETTERS and len(node.input) == 2 and node.output and node.input[1] in self._constants:
                index = self._term(self._globals, node.input[1])
                if isinstance(index, Literal):
                    found.setdefault(node.input[0], {})[index.value] = _hint(node.output[0])
        return found

    def _node(
        self, node: Any, arguments: tuple[Term, ...], terms: Mapping[bytes, Term], item_hints: Mapping[object, str]
    ) -> Term:
        target, hint = node.op_type.removeprefix(b"REF::"), _hint(node.output[0])
        result = next((declared_type(each) for each in node.attribute if each.name == b"shape"), UNTYPED) or UNTYPED
        hints = [item_hints.get(at, "") for at in range(len(result))] if isinstance(result, list) else [hint]
        if isinstance(result, list) and item_hints:
            result = [item if at in item_hints else _unread(item) for at, item in enumerate(result)]
        if target not in self._primitives:
            if target not in terms and target not in self._defined:
                raise LoadError(f"the operator {text(target)!r} is not among the model's primitives and functions")
            return self._call(self._term(terms, target), arguments, result, hints)
        kind, attributes = self._primitives[target]
        if (term := self._resolved(kind, arguments, node.input, hint)) is not NotImplemented:
            return term
        operands = [each for each in arguments if each is not Mark.MONAD]
        return self.draft.add(kind, operands, attributes, result, hints, text(node.domain))

    def _resolved(self, kind: str, arguments: tuple[Term, ...], sources: Sequence[bytes], hint: str) -> Term:
        """The result of a primitive that leaves no node; for any other, NotImplemented."""
        match arguments:
            case _ if kind == "UpdateState":
                return Mark.MONAD
            case _ if kind in _MAKERS:
                for _ in leaves(arguments):
                    self.draft.step()
                return arguments
            case (first, *_) if kind in _PASSERS:
                return first
            case (tuple(items), Literal(int(index))) if kind in _GETTERS:
                if not -len(items) <= index < len(items):
                    raise LoadError(f"{kind} reads item {index} of a tuple of {len(items)}")
                return items[index]
            case (Closure() as closure, *more) if kind == "Partial":
                return Closure(closure.graph, (*closure.arguments, *more), (*closure.sources, *sources[1:]))
            case (test, Closure() | Choice() as first, Closure() | Choice() as second) if kind == "Switch":
                return Choice(self.draft.value(test), (first, second))
            case (test, first, second) if kind == "Switch":
                return self.branch(self.draft.value(test), lambda: first, lambda: second, hint)
            case (index, (*others, last)) if kind in ("SwitchLayer", "switch_layer") and isinstance(last, Closure):
                for at, closure in reversed(list(enumerate(others))):
                    test = self.draft.add("SwitchLayer", [index], {"case": at, "cases": len(others) + 1})
                    last = Choice(test, (closure, last))
                return last
        return NotImplemented

    def _call(self, callee: Term, arguments: tuple[Term, ...], result: Type, hints: list[str]) -> Term:
        draft = self.draft
        try:
            if not isinstance(callee, Closure | Choice):
                raise NotLowered("what it calls is known only at run time")
            with draft.body() as nodes:
                term = self.call(callee, arguments, "" if isinstance(result, list) else hints[0])
        except NotLowered as error:
            known = [leaf for leaf in leaves((arguments, _captured(callee))) if isinstance(leaf, str)]
            return draft.add("Call", known, {"reason": str(error), "side_effect_mem": self._writes}, result, hints)
        draft.nodes += nodes
        if isinstance(term, str) and isinstance(result, Declared) and result.kind == "tuple":
            draft.types[term] = result
        return term

    @property
    def _writes(self) -> bool:
        return any(attributes.get("side_effect_mem") for _, attributes in self._primitives.values())


def _unread(item: Type) -> Declared:
    """The file often has a wrong type for a result that nothing reads. If that is a tuple, it is left out."""
    return LEFT_OUT if item == PACKED else UNTYPED


def _captured(callee: Term) -> tuple[Term, ...]:
    if isinstance(callee, Choice):
        return (callee.test, *map(_captured, callee.arms))
    return callee.arguments if isinstance(callee, Closure) else ()


def _attributes(primitive: Any) -> dict[str, Any]:
    """An attribute that is None, or of a kind that no rule reads, counts as absent."""
    values = {text(each.name): literals.attribute_value(each) for each in primitive.attribute}
    return {name: values[name] for name in sorted(values.keys() - _LABELS) if values[name] is not None}


def _mentions(graph: Any) -> set[bytes]:
    return {name for node in graph.node for name in (*node.input, node.op_type.removeprefix(b"REF::"))}


def _definitions(graph: Any) -> list[bytes]:
    return [*[each.name for each in graph.input], *[name for node in graph.node for name in node.output]]
