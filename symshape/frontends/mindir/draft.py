"""The graph that is being built: its names, its constants and its nodes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from symshape.errors import LoadError
from symshape.frontends.mindir.literals import LEFT_OUT, UNTYPED, Literal, Type
from symshape.frontends.mindir.terms import Jump, NotLowered, Term
from symshape.ir import Constant, Declared, Graph, Input, Node, Operator, Tensor
from symshape.ir.values import MOST_ELEMENTS, leaves

# Calls are inlined and tuples spread, so a small file can stand for a huge graph.
MOST_STEPS = 2_000_000


class Primitive(Operator):
    """An operator, and how a node's flat inputs and outputs stand for the primitive's tuples."""

    __slots__ = ("lengths", "spreads", "writes")

    def __init__(self, name: str, attributes: Mapping[str, Any], outputs: int) -> None:
        super().__init__(name, "", 0, attributes, outputs)
        self.lengths: tuple[int | None, ...] = ()  # For each argument that is a tuple, how many inputs it takes up.
        self.spreads = False  # The outputs are the items of a tuple.
        # Views are marked as writers too, since a write may go through them.
        self.writes = bool(attributes.get("side_effect_mem")) and not name.endswith("View")
        self.has_effect |= self.writes or "side_effect_io" in attributes


class Draft:
    def __init__(self) -> None:
        self.nodes: list[Node] = []  # Of the body that is open.
        self.constants: dict[str, Constant] = {}
        self.literals: dict[str, str] = {}  # The constant for each Python value, by its spelling.
        self.types: dict[str, Declared] = {}  # What the file claims.
        self._names: dict[str, None] = {}  # In the order in which they were taken.
        self._suffixes = Counter[str]()
        self._operators: dict[object, Primitive] = {}
        self._steps = 0

    def step(self, count: int = 1) -> None:
        self._steps += count
        if self._steps > MOST_STEPS:
            raise LoadError(f"with its calls inlined, the model has more than {MOST_STEPS:,} nodes and operands")

    def name(self, wish: str, *, numbered: bool = False) -> str:
        """The wish, or if that is taken or `numbered`, the wish with the next free number."""
        name = wish
        while name in self._names or (numbered and name is wish):
            name = f"{wish}_{self._suffixes[wish] + (not numbered)}"
            self._suffixes[wish] += 1
        self._names[name] = None
        return name

    @contextmanager
    def body(self) -> Iterator[list[Node]]:
        """Collects the nodes that are added meanwhile."""
        outer, self.nodes = self.nodes, []
        try:
            yield self.nodes
        finally:
            self.nodes = outer

    def checkpoint(self) -> tuple[int, Counter[str]]:
        return len(self._names), self._suffixes.copy()

    def free_names(self, checkpoint: tuple[int, Counter[str]]) -> None:
        """Give back the names of nodes that were thrown away. Constants keep theirs."""
        count, suffixes = checkpoint
        taken = [self._names.popitem()[0] for _ in range(len(self._names) - count)]
        self._names |= dict.fromkeys(name for name in taken if name in self.constants)
        self._suffixes = suffixes.copy()
        for name in taken:
            self.types.pop(name, None)

    def graph(self, inputs: Sequence[str], outputs: list[str], nodes: list[Node]) -> Graph:
        """A body. What it does not define, it captures."""
        claims = {name: self.types[name] for node in nodes for name in node.outputs if name in self.types}
        return Graph([Input(name, UNTYPED) for name in inputs], outputs, nodes, {}, claims.copy)

    def add(
        self,
        kind: str,
        arguments: Sequence[Term],
        attributes: Mapping[str, Any] = {},
        result: Type = UNTYPED,
        hints: Sequence[str] = (),
        scope: str = "",
    ) -> Term:
        """Add a node and give its result. `hints` are wishes for the names of its outputs."""
        groups = [self._operands(argument) for argument in arguments]
        lengths = tuple([len(group) if isinstance(group, list) else None for group in groups])
        inputs = [name for group in groups for name in (group if isinstance(group, list) else [group])]
        types = result if isinstance(result, list) else [result]
        key = (kind, lengths, isinstance(result, list), len(types), *attributes.items())
        if key not in self._operators:
            self._operators[key] = operator = Primitive(kind, attributes, len(types))
            operator.lengths, operator.spreads = lengths, isinstance(result, list)
        name, outputs = self.name(kind, numbered=True), []
        for at, declared in enumerate(types):
            hint = hints[at] if at < len(hints) else ""
            if declared == LEFT_OUT:
                outputs.append("")
                continue
            outputs.append(self.name(hint) if hint else name if len(types) == 1 else self.name(f"{name}.{at}"))
            if isinstance(declared, Declared):
                self.types[outputs[-1]] = declared
        self.step(len(inputs))
        self.nodes.append(Node(self._operators[key], inputs, outputs, name, scope))
        return tuple([each or None for each in outputs]) if isinstance(result, list) else outputs[0]

    def value(self, term: Term) -> str:
        """One value for the term: a tuple becomes a vector or a sequence."""
        if isinstance(term, str):
            return term
        if isinstance(term, Literal):
            data = None if isinstance(term.value, str) else (term.value + 0 if term.dtype == "bool" else term.value,)
            plain = term.dtype in ("bool", "int64", "float32", "string")
            return self._constant(f"{term.value!r}{'' if plain else f' as {term.dtype}'}", Tensor(term.dtype, (), data))
        if isinstance(term, Jump):
            raise NotLowered("it is recursive, and the recursion is no loop")
        if not isinstance(term, tuple) or any(isinstance(item, tuple) for item in term):
            raise NotLowered("it chooses at run time between functions, nested tuples, or None and a value")
        if _is_integer_vector(term):
            numbers = tuple([item.value for item in term])
            return self._constant(str(numbers), Tensor("int64", (len(term),), numbers))
        packed: str = self.add("MakeTuple", [term])
        return packed

    def _operands(self, term: Term) -> str | list[str]:
        if isinstance(term, tuple) and not _is_integer_vector(term):
            found = []
            for leaf in leaves(term):
                self.step()
                found.append("" if leaf is None else self.value(leaf))
            return found
        return "" if term is None else self.value(term)

    def _constant(self, spelling: str, tensor: Tensor) -> str:
        """A literal is named as it is spelled, unless a weight has that name, such as `inf`."""
        if spelling not in self.literals:
            self.literals[spelling] = self.name(spelling)
            self.constants[self.literals[spelling]] = Constant(tensor)
        return self.literals[spelling]


def _is_integer_vector(items: tuple[Term, ...]) -> bool:
    return len(items) <= MOST_ELEMENTS and all(isinstance(item, Literal) and item.dtype == "int64" for item in items)
