"""A graph, whatever format it came in. Operators keep their own names, which `explain` shows."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from symshape.ir.values import Tensor


class Constant(NamedTuple):
    """A tensor stored in the model. Weights are never decoded; `read` is for the rule that must fold a larger one."""

    tensor: Tensor  # With its elements, if it is small.
    read: Callable[[], tuple[Any, ...] | None] | None = None  # Flat; None if the bytes are not there.
    missing: str = ""  # Why a small integer constant has no elements.
    # Where its bytes start, if others may lie there too, as tied weights do; else None.
    address: Callable[[], Hashable] = lambda: None


class Declared(NamedTuple):
    """A type as the file states it. A dim is a size, a name or formula, or None where the file says nothing."""

    dtype: str | None
    dims: tuple[int | str | None, ...] | None
    kind: str = "tensor"  # Or "sequence", "optional" and "map", which hold an `inner`; a map's dtype is its key's.
    inner: Declared | None = None


class Input(NamedTuple):
    name: str
    type: Declared
    default: Constant | None = None


@dataclass(frozen=True, slots=True)
class OperandRef:
    """In a format whose nodes are calls, the attributes are all the arguments, with this in place of each input."""

    position: int
    is_number: bool  # A Python number such as torch's SymInt, not a tensor.

    def __repr__(self) -> str:
        return f"input {self.position}"


class Operator:
    """What a node does. Nodes that do the same share one object, so the engine memoises on its identity."""

    __slots__ = ("attributes", "bodies", "captures", "domain", "has_effect", "name", "outputs", "stored", "version")

    def __init__(self, name: str, domain: str, version: int, attributes: Mapping[str, Any], outputs: int) -> None:
        self.name = name
        self.domain = domain
        self.version = version
        self.attributes = attributes
        self.outputs = outputs
        self.stored: Constant | None = None  # Set by a reader if the node only holds a tensor; it then needs no rule.
        self.has_effect = False  # It asserts or writes, so it runs even if nothing reads its outputs.
        self.bodies: dict[str, Graph] = {}
        self.captures: tuple[str, ...] = ()
        for key, value in attributes.items():
            if isinstance(value, Graph):
                self.bodies[key] = value
                self.has_effect |= any(node.operator.has_effect for node in value.nodes)
                self.captures = tuple(dict.fromkeys(self.captures + value.captures))

    def __repr__(self) -> str:
        return f"{self.domain}.{self.name}" if self.domain else self.name


class Node(NamedTuple):
    operator: Operator
    inputs: list[str]  # "" stands for one that is left out, here and in `outputs`.
    outputs: list[str]
    name: str
    source: str = ""  # The line of the user's program that it came from.

    @property
    def reads(self) -> list[str]:
        """The values that it uses, those that its bodies use included."""
        return [*filter(None, self.inputs), *self.operator.captures]


class Liveness(NamedTuple):
    free: set[str]  # The names that are read before any node has made them.
    dead: set[str]  # The outputs of the nodes that have no effect, and feed no output of the graph.


@dataclass(eq=False, repr=False)
class Graph:
    """Nodes are in an order that can run; see `ordering.arrange`."""

    inputs: list[Input]
    outputs: list[str]
    nodes: list[Node]
    constants: dict[str, Constant]
    declared: Callable[[], Mapping[str, Declared]] = dict  # The file's claims of other values: checked, never adopted.

    def __post_init__(self) -> None:
        self.reindex()

    def reindex(self) -> None:
        """Call this after changing the nodes or the outputs. Appending a node needs no such call."""
        self._producers: dict[str, Node] = {}
        self._indexed = 0
        vars(self).pop("liveness", None)

    @property
    def producers(self) -> dict[str, Node]:
        if self._indexed < len(self.nodes):
            self._producers |= {output: node for node in self.nodes[self._indexed :] for output in node.outputs}
            self._producers.pop("", None)
            self._indexed = len(self.nodes)
        return self._producers

    def producer(self, name: str) -> Node | None:
        return self.producers.get(name)

    @property
    def captures(self) -> tuple[str, ...]:
        """The values that it uses and does not define, which are those of enclosing graphs."""
        own = {"", *self.constants, *[each.name for each in self.inputs], *self.producers}
        read = [*[name for node in self.nodes for name in node.reads], *self.outputs]
        return tuple([name for name in dict.fromkeys(read) if name not in own])

    def feeds_output(self, node: Node) -> bool:
        """In a graph with no outputs yet, every node counts."""
        if not self.outputs:
            return True
        return any(name in self.producers and name not in self.liveness.dead for name in node.outputs)

    @cached_property
    def liveness(self) -> Liveness:
        """One sweep from the last node to the first, in which a name is live from its last reader to its producer."""
        live, dead, read_by_dead = set(self.outputs), set[str](), set[str]()
        for operator, inputs, outputs, _, _ in reversed(self.nodes):
            if read_by_dead:
                read_by_dead.difference_update(outputs)
            if len(outputs) == 1 and outputs[0] and outputs[0] in live:
                live.remove(outputs[0])
            elif operator.has_effect or not live.isdisjoint(filter(None, outputs)):
                live.difference_update(outputs)
            else:
                dead.update(outputs)
                read_by_dead.update(inputs, operator.captures)
                continue
            live.update(inputs)
            if operator.captures:
                live.update(operator.captures)
        return Liveness((live | read_by_dead) - {""}, dead)


class Names:
    """Hands out each name once. A second request for `x` gets `x_1`, unless numbers start at another `first`."""

    def __init__(self, first: int = 1) -> None:
        self._first = first
        self._next: dict[str, int] = {}  # For each name that is taken, the number to try next.

    def reserve(self, names: Iterable[str]) -> None:
        self._next = dict.fromkeys(names, self._first) | self._next

    def take(self, wish: str) -> str:
        name = wish
        while name in self._next:
            name = f"{wish}_{self._next[wish]}"
            self._next[wish] += 1
        self._next[name] = self._first
        return name


def walk(nodes: list[Node]) -> Iterator[Node]:
    """The nodes, each followed by those in its bodies."""
    for node in nodes:
        yield node
        if node.operator.bodies:
            for body in node.operator.bodies.values():
                yield from walk(body.nodes)
