"""The state of one inference: a `Run`, and an `OpenFrame` for each activation of a graph."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, cast

from symshape import result
from symshape.engine.binding import Binding, bind
from symshape.engine.naming import Namer
from symshape.engine.postponed import PostponedSums
from symshape.engine.provisional import Provisional
from symshape.engine.safe_division import with_safe_divisors
from symshape.errors import LoadError, ShapeError, SymshapeError, suggestion
from symshape.expr import Condition, Dim, Expr, Formula, Pool, Predicate, Symbol, parse, substitute_condition
from symshape.ir import Graph, Node, Operator, Stated, Value
from symshape.result import Claim, Note, Place, Request, SymbolOrigin
from symshape.solver import Scope, learning_order

if TYPE_CHECKING:
    from symshape.engine.tracing import Tracer

DEEPEST_NESTING = 64


class Run:
    def __init__(
        self, request: Request, aliases: Mapping[str, Formula | None] | None = None, tracer: Tracer | None = None
    ) -> None:
        self.request = request
        self.program = program = request.program
        self.assumptions = [formula for formula in request.assumptions if not formula.anchors]
        self.strict = request.strict
        self.tracer = tracer
        self.given = {formula: formula for formula in self.assumptions}
        self.runtime_differs = False
        self.dead_nodes_may_fail = False  # A node that feeds no output has a requirement.
        self.pool = Pool()
        self.origins: dict[Symbol, SymbolOrigin] = {}
        self.provisional: dict[Symbol, Provisional] = {}
        self.reached_by_data: dict[tuple[OpenFrame, str], bool] = {}  # See `dependence`.
        self.namer = Namer(program.graph)
        self.identities: dict[Hashable, Hashable] = {}
        self.frames: list[OpenFrame] = []  # Every one, those of trial passes and failed branches too.
        self.root = OpenFrame(self, program.graph, Scope(self.pool))
        self.bindings: dict[Operator, Binding | None] = {}
        self._aliases = dict(aliases or {})
        self.anchored: dict[str, list[Stated]] = {}
        for stated in (*map(Stated, request.assumptions), *program.stated):
            # A name in the file that has no anchor may mean another symbol by now.
            if not stated.reason or stated.formula.names <= {anchor.name for anchor in stated.formula.anchors}:
                for anchor in stated.formula.anchors:
                    self.anchored.setdefault(anchor.value, []).append(stated)
        self.applied: set[Formula] = set()
        self._assumptions_on: dict[str, list[Formula]] = {}
        for formula in self.assumptions:
            for name in formula.names or ("",):
                self._assumptions_on.setdefault(name, []).append(formula)

    def binding(self, node: Node) -> Binding | None:
        """The node's rule with its attributes, or None if there is no rule."""
        operator = node.operator
        if operator not in self.bindings:
            rule = self.request.find_rule(operator)
            self.bindings[operator] = rule and bind(rule, node, self.program.adapt)
        return self.bindings[operator]

    def assumed_since(self, frames: int) -> bool:
        """Whether an assumption of ours was made in any frame after the first so many, even one that is thrown away."""
        return any(claim.kind == "assumption" for frame in self.frames[frames:] for claim in frame.claims)

    @contextmanager
    def strictly(self) -> Iterator[None]:
        """For a second try at a body, where the first rested on an assumption that would not be listed."""
        before, self.strict = self.strict, True
        try:
            yield
        finally:
            self.strict = before

    def apply_assumptions(self, frame: OpenFrame, names: Iterable[str]) -> None:
        """Take up those of the user's assumptions that the creation of these symbols completes."""
        if not self.assumptions:
            return
        names = [*names, *self._define_aliases()]
        symbols = self.pool.symbols
        touched = dict.fromkeys(formula for name in names for formula in self._assumptions_on.get(name, ()))
        ready = [formula for formula in touched if formula.names <= symbols.keys()]
        conditions = {formula: formula.condition(symbols) for formula in ready}
        for formula in sorted(ready, key=lambda formula: learning_order(conditions[formula])):
            self.applied.add(formula)
            frame.take_as_given("user", formula, built=conditions[formula])

    def names_never_born(self) -> set[str]:
        unused = (formula for formula in self.assumptions if formula not in self.applied)
        return {name for formula in unused for name in formula.names}.difference(self.pool.symbols, self._aliases)

    def refuse_unused_assumptions(self) -> None:
        for name in sorted(self.names_never_born()):
            text = next(formula.text for formula in self.assumptions if name in formula.names)
            known = [symbol.name for symbol in self.pool.symbols.values() if not self.origins[symbol].element]
            raise SymshapeError(f"there is no symbol {name!r} (in {text!r}){suggestion(name, known)}")

    def without_aliases(self, condition: Condition) -> Condition:
        if not self._aliases:
            return condition
        symbols = [self.pool.symbols[name] for name in self._aliases.keys() & self.pool.symbols.keys()]
        return substitute_condition(condition, {s: s.definition for s in symbols if s.definition is not None})

    def shown_name(self, name: str) -> str:
        """For a symbol that is about to be born. If a name of the user's stands for it, the two change places."""
        if name not in self._assumptions_on:
            for theirs, formula in self._aliases.items():
                if formula is not None and formula.tree == name and theirs not in self.pool.symbols:
                    self._aliases[name] = parse(theirs)
                    return theirs
        return name

    def _define_aliases(self) -> Iterator[str]:
        symbols = self.pool.symbols
        for name, formula in self._aliases.items():
            if formula is not None and name not in symbols and formula.names <= symbols.keys():
                dim = formula.dim(symbols)
                self.origins[Symbol(self.pool, name, dim, dim, "defined", dim)] = SymbolOrigin(
                    "its name under other assumptions"
                )
                yield name


class _Nested(dict[str, Any]):
    """A body's values, with those of the enclosing graphs behind them."""

    def __init__(self, outer: dict[str, Any]) -> None:
        self.outer = outer

    def __missing__(self, name: str) -> Any:
        return self.outer[name]


class OpenFrame(result.Frame):
    """A frame that is still being inferred."""

    __setattr__ = object.__setattr__  # type: ignore[assignment]

    def __init__(self, run: Run, graph: Graph, scope: Scope, owner: Place | None = None) -> None:
        parent = owner and cast(OpenFrame, owner.frame)
        self.run = run
        self.graph = graph
        self.scope = scope
        self.owner = owner
        self.role = ""
        self.path: str = parent.path if parent else ""
        self.reported: bool = parent.reported if parent else True
        self.in_function: bool = parent.in_function if parent else False
        self.dead = False  # It shares a scope with its parent, but may not run at all.
        self.depth: int = parent.depth + 1 if parent else 0
        self.first_age = run.pool.next_age
        self.inherited = len(scope.known)
        self.values: dict[str, Any] = _Nested(parent.values) if parent else {"": None}
        self.shares_scope = shared = parent is not None and parent.scope is scope
        self.memo: dict[Hashable, tuple[Value, ...]] = parent.memo if parent and shared else {}
        self.memory: dict[Hashable, Any] = parent.memory if parent and shared else {}
        self.assumed_valid: set[Condition] = set()  # The conditions of provisional elements that became sizes here.
        self.postponed = PostponedSums()
        self.claims: list[Claim] = []
        self.notes: list[Note] = []
        self.children: list[OpenFrame] = []
        self._by_owner: dict[int, list[OpenFrame]] = {}
        run.frames.append(self)
        if self.depth > DEEPEST_NESTING:
            raise LoadError(f"bodies and functions nest more than {DEEPEST_NESTING} deep, or a function calls itself")

    def adopt(self, node: Node, child: OpenFrame) -> None:
        self.children.append(child)
        self._by_owner.setdefault(id(node), []).append(child)

    def freeze(self, outcome: result.Result) -> None:
        """Become a plain frame of the result. That is done in place, since places and values refer to this object."""
        kept = {name: value for name, value in vars(self).items() if name in result.Frame.__annotations__}
        kept |= {name: tuple(kept[name]) for name in ("claims", "notes", "children")}
        confirmed, values = MappingProxyType(self._confirmed_symbols()), MappingProxyType(self.values)
        self.__dict__ = kept | {"result": outcome, "confirmed": confirmed, "values": values}
        self.__class__ = result.Frame  # type: ignore[assignment]

    def _confirmed_symbols(self) -> dict[Symbol, Dim]:
        """The provisional symbols that only stand for another symbol, under assumptions that are now listed."""
        provisional = self.run.provisional.items() if self.assumed_valid else ()
        return {
            symbol: formula
            for symbol, (formula, conditions) in provisional
            if isinstance(formula, Expr) and isinstance(formula.atom, Symbol) and self.assumed_valid >= set(conditions)
        }

    @property
    def scope_outside(self) -> Scope:
        return self.owner.frame.scope if self.owner else self.scope

    def safe_outside(self, dim: Dim) -> Dim:
        """A formula from this body, made safe to evaluate on a run that skips it."""
        return with_safe_divisors(self.owner.frame.scope, dim) if self.owner else dim

    def discard(self) -> None:
        """Free the names of the symbols born since it opened. What the user assumed of those is no longer listed."""
        gone = set(self.run.pool.remove_symbols(self.first_age))
        outer = cast(OpenFrame, self.owner.frame).claims if self.owner else []
        while outer and outer[-1].kind == "user" and not gone.isdisjoint(outer[-1].condition.symbols):
            outer.pop()

    def take_as_given(
        self, kind: Any, formula: Formula, reason: str = "", *, learn: bool = True, built: Condition | None = None
    ) -> None:
        """`built` is the formula's condition, if the caller has it."""
        condition = self.run.without_aliases(formula.condition(self.run.pool.symbols) if built is None else built)
        if isinstance(condition, Predicate):
            self.claims.append(Claim(kind, condition, formula.text if kind == "user" else reason, None, learn))
        if learn and not self.scope.learn(condition):
            raise ShapeError(self._clash(formula, condition, reason))

    def _clash(self, formula: Formula, condition: Condition, reason: str) -> str:
        from symshape.solver.search import clash

        claims = [claim for frame in reversed(list(self.lineage())) for claim in frame.claims if claim.learned]
        involved = [claims[index] for index in clash(self.run.pool, [claim.condition for claim in claims])]
        others = [claim for claim in involved if claim.condition is not condition and claim.why != formula.text]
        text = f"{formula.text!r} ({reason})" if reason else repr(formula.text)
        if not others:
            return f"the assumption {text} can never hold"
        listed = (f"{c.condition} ({f'needed by {c.place.label!r}' if c.place else 'assumed'})" for c in others)
        return f"the assumption {text} clashes with {' and '.join(listed)}"
