"""What was inferred of one graph: the main graph, a branch, a loop's body or one call of a function."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from symshape.expr import Condition, Dim, Symbol, symbols_of
from symshape.expr.evaluation import reachable
from symshape.ir import Graph, Node, Tensor
from symshape.result.records import Claim, Note, Place
from symshape.solver import Scope

if TYPE_CHECKING:
    from symshape.ir import Rule
    from symshape.result.outcome import Result


class Frame:
    """Values are as their rules left them; `scope` knows all that was learned by the end, and simplifies them."""

    result: Result
    graph: Graph
    scope: Scope
    values: Mapping[str, Any]  # Looking up a name also searches the enclosing frames; `in` and `get` do not.
    owner: Place | None  # The node whose body this is.
    role: str  # The attribute that holds the body.
    path: str  # What the report puts before the names of its values.
    reported: bool  # Not so the inside of a function.
    in_function: bool
    shares_scope: bool  # It runs whenever its owner does.
    first_age: int  # Symbols from this age on were born inside.
    inherited: int  # How many of the conditions in its scope were known on entering it.
    confirmed: Mapping[Symbol, Dim]  # Symbols of elements that equal an older symbol, by the listed assumptions.
    claims: Sequence[Claim]  # A body's are also handed up, so the root has them all.
    notes: Sequence[Note]
    children: Sequence[Self]
    _by_owner: Mapping[int, Sequence[Self]]  # The children, by the `id` of their node.

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a result cannot be changed")

    def rule(self, node: Node) -> Rule | None:
        """The rule that was applied to the node, for its traits; None if there was none."""
        return self.result.rules.get(node.operator)

    def is_local(self, symbol: Symbol) -> bool:
        return symbol.age >= self.first_age

    def has_locals(self, *items: Dim | Condition | None) -> bool:
        return any(map(self.is_local, symbols_of(*items)))

    def shows_outside(self, item: Dim | Condition) -> bool:
        """Whether a reader can work it out on a run that skips this body: its locals are only names for formulas."""
        own = filter(self.is_local, symbols_of(item))
        used = reachable(own, lambda symbol: filter(self.is_local, symbols_of(symbol.definition)))
        return all(symbol.definition is not None for symbol in used)

    def lineage(self) -> Iterator[Self]:
        """This frame, then each that encloses it."""
        frame: Any = self
        while frame is not None:
            yield frame
            frame = frame.owner and frame.owner.frame

    def family(self) -> Iterator[Self]:
        """This frame and all within it, parents first."""
        yield self
        for child in self.children:
            yield from child.family()

    def children_of(self, node: Node) -> Sequence[Self]:
        """The frames that the node ran: its bodies, its function, or itself once for each case of a rank."""
        return self._by_owner.get(id(node), ())

    def place_of(self, name: str) -> Place | None:
        """The node that made the value; for a body's input, the node that runs the body."""
        if (node := self.graph.producer(name)) is not None:
            return Place(self, node)
        return None if name in self.graph.constants else self.owner

    def home_of(self, name: str) -> Self:
        return next(frame for frame in self.lineage() if name in frame.values)


def possible_cases(scope: Scope, x: Tensor) -> list[tuple[Condition, Tensor]]:
    """Of a tensor whose rank depends on a condition, the cases that the scope does not rule out."""
    cases = [(scope.simplify_condition(condition), case) for condition, case in x.cases or ()]
    return [(condition, case) for condition, case in cases if condition is not False]


def settled(scope: Scope, x: Tensor) -> Tensor:
    """The one case that is left, if only one is; otherwise the tensor itself."""
    cases = possible_cases(scope, x) if x.cases else ()
    return cases[0][1] if len(cases) == 1 else x
