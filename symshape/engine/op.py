"""One application of a rule: the `op` that it is given."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal, NoReturn

from symshape.engine.dependence import depends_on_data
from symshape.engine.frame import OpenFrame
from symshape.engine.identity import identity
from symshape.engine.provisional import Provisional, expanded, value_symbols
from symshape.engine.safe_division import with_safe_divisors
from symshape.expr import (
    Condition,
    Dim,
    Expr,
    Extremum,
    Select,
    Symbol,
    Within,
    all_of,
    by_age,
    eq,
    ge,
    le,
    negate,
    size_of,
    substitute_condition,
    symbols_of,
    total,
)
from symshape.expr.names import respell
from symshape.ir import Node, Shape, Tensor, Value, dtypes
from symshape.result import Claim, Failure, Note, Place, SymbolOrigin
from symshape.shapes.context import Context
from symshape.shapes.masks import Source
from symshape.solver import LONG_SUM, Scope

_LARGEST_PROVISIONAL = 48


class Op(Context):
    """It stays `repeatable` only while the rule reads nothing but its operator, its operands and the scope."""

    __slots__ = ("_frame", "node", "operands", "outputs", "repeatable", "scope")

    def __init__(self, frame: OpenFrame, node: Node, operands: Sequence[Value | None]) -> None:
        self._frame = frame
        self.scope = frame.scope
        self.node = node
        self.outputs = node.operator.outputs  # How many it has.
        self.operands = operands
        self.repeatable = True  # See `sharing`.

    @property
    def frame(self) -> OpenFrame:
        """The way to all that surrounds the node. What is found there need not hold for another node."""
        self.repeatable = False
        return self._frame

    @property
    def version(self) -> int:
        """The version of the node's operator set."""
        return self.node.operator.version

    @property
    def place(self) -> Place:
        return Place(self.frame, self.node)

    @property
    def _place(self) -> Place:
        return Place(self._frame, self.node)

    @property
    def is_dead(self) -> bool:
        """Whether the node feeds no output, so that a runtime may delete it."""
        return self._frame.dead or not self._frame.graph.feeds_output(self.node)

    @property
    def is_doubtful(self) -> bool:
        """Whether the node's shapes may be nonsense on a run that succeeds, so that no other node may build on them."""
        return self._frame.run.dead_nodes_may_fail and self.is_dead

    def require(self, condition: Condition, why: str = "") -> None:
        if condition is not True:
            if self._frame.run.tracer:
                self._frame.run.tracer.require(condition)
            self.state("requirement", condition, why)

    def fail(self, why: str) -> NoReturn:
        raise Failure(self._place, self.operands, why)

    def assume(self, condition: Condition, why: str, *, learn: bool = True) -> bool:
        if (answer := self.decide(condition)) is not None:
            return answer
        if self._frame.run.strict:
            return False
        self.state("assumption", condition, why, learn=learn)
        return True

    def fact(self, condition: Condition, why: str) -> None:
        self.state("fact", condition, why)

    def sum_fact(self, parts: list[Dim], limit: Dim, why: str, *, is_exact: bool) -> None:
        def state() -> None:
            self.fact((eq if is_exact else le)(total(parts), limit), why)

        postponed = self.frame.postponed
        postponed.give_way(parts, limit)
        if is_exact or len(parts) <= LONG_SUM or not self._knows_only_own_bound(parts[0], limit):
            state()
        else:
            postponed.add(parts, limit, state)

    def _knows_only_own_bound(self, size: Dim, limit: Dim) -> bool:
        """Whether no condition mentions it, and its own bound is within the limit. A sum tells nothing new of it."""
        symbol = size.atom if isinstance(size, Expr) else None
        if not isinstance(symbol, Symbol) or symbol.upper is None or symbol in self.scope.mentions:
            return False
        return self.proves(le(symbol.upper, limit))

    def state(
        self,
        kind: Literal["assumption", "requirement", "fact"],
        condition: Condition,
        why: str,
        *,
        learn: bool = True,
        place: Place | None = None,
    ) -> None:
        """Record a condition unless it is known already. `place` is for one handed up from a body."""
        simple = self.scope.simplify_condition(condition)
        if isinstance(simple, Within) and kind == "requirement":
            simple = _without_impossible_cases(self.scope, simple)
        if simple is True or (kind == "fact" and self.is_doubtful):
            return
        if learn and kind != "fact" and self.is_dead:
            learn = False
            self.frame.run.dead_nodes_may_fail = True
        if simple is False and not learn and not isinstance(condition, bool):
            simple = condition
        if isinstance(simple, bool) or (learn and not self.scope.learn(simple, substituting=kind != "fact")):
            raise Failure(place or self._place, self.operands, why, condition)
        self._frame.claims.append(Claim(kind, simple, why, place or self._place, learn))

    def note(self, code: str, message: str, cause: str = "") -> None:
        self.frame.notes.append(Note(code, message, self._place, cause))

    def data_size(
        self, lower: Dim | None, upper: Dim | None, why: str, *, label: object = "", element: bool = False
    ) -> Dim:
        if lower is not None and upper is not None and self.scope.equal(lower, upper):
            return self.simplify(upper)
        return self.symbol(self.kind_born(), lower, upper, why, label, element=element)

    def size_from_parameters(self, lower: Dim, upper: Dim | None, why: str, *, label: object = "") -> Dim:
        if upper is not None and self.scope.equal(lower, upper):
            return self.simplify(upper)
        parameters = self.node._replace(inputs=self.node.inputs[1:])
        kind = "data" if depends_on_data(self._frame, parameters) else "unknown"
        return self.symbol(kind, lower, upper, why, label, from_parameters=True)

    def kind_born(self) -> str:
        """The kind of a symbol for something that this node computes."""
        return "data" if depends_on_data(self._frame, self.node) else "unknown"

    def unknown_size(self, why: str, lower: Dim = 0, upper: Dim | None = None, *, label: object = "") -> Dim:
        return self.symbol("unknown", lower, upper, why, label)

    def define(self, dim: Dim, lower: Dim, upper: Dim | None, why: str, *, label: object = "") -> Dim:
        if isinstance(dim, int) or isinstance(dim.atom, Symbol):
            return dim
        root = self._frame.run.root
        if self.scope is not root.scope and self._frame.shows_outside(dim):
            # A reader works the name out even if the body is skipped, when bounds that hold only here would be false.
            if lower is not dim:
                self.fact(all_of(ge(dim, lower), upper is None or ge(upper, dim)), why)
                return dim
            dim = lower = upper = with_safe_divisors(root.scope, dim)
        name: Dim = self.remembered(("defined", dim), lambda: self.symbol("defined", lower, upper, why, label, dim))
        return name

    def symbol(
        self,
        kind: str,
        lower: Dim | None,
        upper: Dim | None,
        why: str,
        label: object = "",
        definition: Dim | None = None,
        *,
        element: bool = False,
        dtype: str | None = "int64",
        from_parameters: bool = False,
    ) -> Expr:
        run = self.frame.run
        # A function's nodes serve every call, so the calling node names what is born in them.
        place = self._place
        while place.frame.in_function and place.frame.owner:
            place = place.frame.owner
        stem = run.namer.stem(place.node)
        name = run.shown_name(respell(stem if label == "" else f"{stem}_{label}", run.pool.symbols))
        symbol = Symbol(run.pool, name, lower, upper, kind, definition)
        run.origins[symbol] = SymbolOrigin(why, self._place, element, dtype=dtype, from_parameters=from_parameters)
        run.apply_assumptions(self._frame, (name,))
        return symbol.expr

    def is_element(self, symbol: Symbol) -> bool:
        origin = self._frame.run.origins[symbol]
        return origin.element and not origin.counts

    def dtype_range(self, symbol: Symbol) -> tuple[int, int]:
        return dtypes.INTEGER_RANGES.get(self._frame.run.origins[symbol].dtype, (-(2**63), 2**64 - 1))

    def provisional(self, value: Dim, valid: Condition, why: str, dtype: str | None) -> Dim | None:
        run = self.frame.run
        formula, conditions = expanded(run.provisional, value)
        if run.strict or valid is False or size_of(formula) > _LARGEST_PROVISIONAL:
            return None
        formulas = {symbol: self.formula(symbol.expr) for symbol in symbols_of(valid)}
        for symbol in by_age(formulas):
            conditions |= expanded(run.provisional, symbol.expr).conditions
        conditions[substitute_condition(valid, formulas)] = why
        low, high = (0, 1) if dtype == "bool" else (None, None)
        element = self.symbol(self.kind_born(), low, high, f"{value}, as {dtype} holds it", element=True, dtype=dtype)
        (symbol,) = element.symbols
        run.provisional[symbol] = Provisional(formula, conditions)
        return element

    def formula(self, element: Dim) -> Dim:
        return expanded(self._frame.run.provisional, element).formula

    def validity(self, element: Dim) -> Condition:
        return all_of(*expanded(self._frame.run.provisional, element).conditions)

    def as_sizes(self, elements: Shape) -> Shape:
        table = self._frame.run.provisional
        return tuple(map(self._as_size, elements)) if table else elements

    def _as_size(self, element: Dim) -> Dim:
        table = self._frame.run.provisional
        if not isinstance(element, Expr) or table.keys().isdisjoint(value_symbols(element)):
            return element
        formula, conditions = expanded(table, element)
        if any(self.decide(condition) is False for condition in conditions):
            return element
        if not all(self.assume(condition, why, learn=False) for condition, why in conditions.items()):
            return element
        self._frame.assumed_valid.update(conditions)
        return self.simplify(formula)

    def identity(self, source: Hashable) -> Hashable:
        assert isinstance(source, Source) and isinstance(source.place, OpenFrame)
        self.repeatable = False
        return identity(source.place, source.name)

    def constant(self, x: Tensor) -> tuple[Any, ...] | None:
        if not isinstance(x.content, Source) or not isinstance(x.content.place, OpenFrame):
            return None
        self.repeatable = False
        graph, name = x.content.place.home_of(x.content.name).graph, x.content.name
        node = graph.producer(name)
        stored = node.operator.stored if node else graph.constants.get(name)
        return stored.read() if stored and stored.read and stored.tensor.dtype == x.dtype else None

    def remembered(self, key: Hashable, make: Callable[[], Any]) -> Any:
        memory = self.frame.memory
        if self.is_doubtful:
            return make()
        if key not in memory:
            found = next((frame.memory[key] for frame in self._frame.lineage() if key in frame.memory), None)
            # A body gets its own copy of a list, so that what it adds does not outlive it.
            memory[key] = make() if found is None else list(found) if isinstance(found, list) else found
        return memory[key]

    def follows_runtime(self, why: str) -> bool:
        self._frame.run.runtime_differs = True
        self.note("runtime_differs", f"{why}; the shape follows the spec, and a memory plan has room for both")
        return self._frame.run.request.follows_runtime


def _without_impossible_cases(scope: Scope, condition: Within) -> Condition:
    """`2*max(a, 1) == max(b, 1)` fails whenever `a < 1`, so it says `a >= 1 and 2*a == b`, which a scope can use."""
    for atom in condition.form.atoms() if condition.low == condition.high else ():
        if isinstance(atom, Extremum) and len(atom.args) == 2:
            tests = [ge(*atom.args), ge(*atom.args[::-1])]
        elif isinstance(atom, Select):
            tests = [atom.condition, negate(atom.condition)]
        else:
            continue
        for test in tests:
            if scope.supposing(negate(test)).decide(condition) is False:
                return all_of(scope.simplify_condition(test), scope.supposing(test).simplify_condition(condition))
    return condition
