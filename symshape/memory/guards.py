"""What must be checked at run time for a plan's sizes to hold: on entry, and where data decides a size."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from symshape.expr import Condition, Dim, Predicate, Symbol, Within, le, substitute_condition, symbols_of, within
from symshape.expr.evaluation import observed
from symshape.ir import Node, Value
from symshape.memory.liveness import Schedule
from symshape.memory.sizes import Unsized, bytes_of, form_of, most_bytes
from symshape.memory.symbols import bound_on_entry, iteration_of
from symshape.result import Frame, Place, Result
from symshape.solver import Scope, conjuncts, own_conditions

_REASONS = {"user": "you assumed it", "model": "the model states it", "assumption": "symshape assumed it"}


class Guard(NamedTuple):
    """A condition to check before a node writes its outputs; with no place, before the run starts."""

    condition: Predicate
    reason: str
    place: Place | None = None  # A loop's node in the frame of its own body stands for the start of each iteration.
    is_own_bound: bool = False  # One that the symbol was born with, such as that a dim is not negative.

    @property
    def node(self) -> str | None:
        return self.place and self.place.label

    @property
    def each_iteration(self) -> bool:
        if self.place is None or (owner := self.place.frame.owner) is None:
            return False
        return bool(self.place.frame.role) and self.place.node is owner.node


def guards_of(schedule: Schedule) -> list[Guard]:
    """In the order in which they were stated, so that a division comes after what keeps its divisor from being 0."""
    planned = {frame for graph in schedule.family() for frame in graph.frames}
    found: dict[tuple[str, str | None, bool], Guard] = {}
    for root in schedule.frames:
        guards = list(_stated(root.result, planned))
        if any(guard.place for guard in guards):
            guards += _implied(root, planned, _Clock(root.result), [], set())
        for guard in guards:
            found.setdefault((str(guard.condition), guard.node, guard.each_iteration), guard)
    return list(found.values())


def _stated(result: Result, planned: Container[Frame]) -> Iterator[Guard]:
    used = set(observed(symbols_of(*[claim.condition for claim in result.root.claims])))
    for symbol, origin in result.origins.items():
        for condition in own_conditions(symbol) if origin.input and (symbol in used or not origin.element) else ():
            if isinstance(condition, Predicate):
                yield Guard(condition, f"it is {origin.why}", is_own_bound=True)
    for claim in result.root.claims:
        if claim.kind != "fact":
            reason = _REASONS.get(claim.kind) or f"{claim.place.label if claim.place else 'the model'} needs it"
            yield from _at_origin(result, planned, claim.condition, reason)


def _at_origin(result: Result, planned: Container[Frame], condition: Predicate, reason: str) -> Iterator[Guard]:
    """A guard where the last of the symbols is born, or at the call of a function that is not planned inside.

    It is also listed at the outermost call, for an executor that has a kernel of its own for the function.
    """
    place = result.origins[observed(condition.symbols)[-1]].place
    while place and place.frame.in_function and place.frame not in planned:
        place = place.frame.owner
    yield Guard(condition, reason, place)
    while place and place.frame.in_function:
        place = place.frame.owner
    yield Guard(condition, reason, place)


class _Clock:
    """Time in a run, counted in the ages of the symbols that have been born."""

    def __init__(self, result: Result) -> None:
        self._after: dict[tuple[Frame, int], int] = {}
        for symbol, (_, place, *_) in result.origins.items():
            if place is None:
                self._after[result.root, id(None)] = symbol.age
            while place is not None:
                self._after[place.frame, id(place.node)] = symbol.age
                place = place.frame.owner
        # A fact is stated as simply as earlier conditions allow: with `m == 0` assumed, `n + m == N` reads `n == N`.
        self._facts: dict[Predicate, int] = {}
        for frame in result.root.family():
            rests_on = -1
            for claim in frame.claims:
                if claim.kind == "fact":
                    self._facts[claim.condition] = max(rests_on, self._facts.get(claim.condition, -1))
                else:
                    rests_on = max(rests_on, observed(claim.condition.symbols)[-1].age)

    def after(self, frame: Frame, node: Node | None) -> int | None:
        """The age of the last symbol born at or within the node, if any. The frame's owner stands for its inputs."""
        return self._after.get((frame, id(node)))

    def known_from(self, condition: Predicate) -> int:
        """The age from which the condition has been checked, or for a fact, all that it rests on has."""
        return max(observed(condition.symbols)[-1].age, self._facts.get(condition, -1))


def _implied(
    frame: Frame, planned: Container[Frame], clock: _Clock, checked: Sequence[Predicate], pending: set[Symbol]
) -> Iterator[Guard]:
    """Guards for sizes whose bounds rest on a condition that can only be checked after they are written.

    `n == m` and `m <= 10` bound `n`, but a tensor of `n` may be written before `m` is born. And a loop's trip count is
    `pending` until the loop ends, while its tensors grow with each iteration.
    """
    iteration, owner = iteration_of(frame), frame.owner
    limit = iteration.upper if iteration else None
    trips = {symbol for symbol in symbols_of(limit) if frame.result.origins[symbol].place == owner}
    pending = pending | trips
    timeline = _Timeline(frame, clock, checked, pending)
    if iteration and owner and pending:
        for condition in timeline.unproved(_iteration_limits(frame, owner, iteration, trips)):
            yield Guard(condition, "one more iteration must fit", Place(frame, owner.node))
    if owner and frame.role:
        for condition in timeline.shortfalls(each.name for each in frame.graph.inputs):
            yield Guard(condition, "what it carries must fit", Place(frame, owner.node))
    for node in frame.graph.nodes:
        for child in filter(planned.__contains__, frame.children_of(node)):
            yield from _implied(child, planned, clock, timeline.added, pending)
        timeline.pass_node(node)
        for condition in timeline.shortfalls(node.outputs):
            reason = f"the outputs of {frame.path}{node.name} must fit"
            if owner:
                yield Guard(condition, reason, Place(frame, node))
            else:
                yield from _at_origin(frame.result, planned, condition, reason)


def _iteration_limits(frame: Frame, owner: Place, iteration: Symbol, trips: set[Symbol]) -> Iterator[Condition]:
    """Each condition on the trip count, restated for the trips so far if it also holds of those."""
    if (most := frame.scope.most(iteration.expr)) is not None:
        yield le(iteration.expr, most)
    outer, limits = owner.frame, list[Condition]()
    for known in conjuncts(frame.scope.known):
        if isinstance(known, Within):
            limits += [within(known.form, known.low, None), within(known.form, None, known.high)]
        else:
            limits.append(known)
    for name in filter(None, owner.node.outputs):
        if not isinstance(size := bytes_of(outer.scope, outer.values[name]), Unsized):
            limits += [le(size, room) for room in _rooms(outer.scope, outer.values[name], size)]
    for limit in limits:
        if not trips.isdisjoint(symbols_of(limit)):
            so_far = substitute_condition(limit, dict.fromkeys(trips, iteration.expr + 1))
            if all(symbol.age <= iteration.age for symbol in symbols_of(so_far)) and frame.scope.proves(so_far):
                yield so_far


def _rooms(scope: Scope, value: Value, size: Dim) -> list[Dim]:
    """What the static plan and the dynamic one set aside."""
    return [room for room in (most_bytes(scope, value, size), bound_on_entry(scope, size)) if room is not None]


class _Timeline:
    """What has been checked, or is true anyway, as the nodes of one graph go by."""

    def __init__(self, frame: Frame, clock: _Clock, checked: Sequence[Predicate], pending: set[Symbol]) -> None:
        self.frame = frame
        self.scope = Scope(frame.result.pool)
        self.added = list(checked)
        self.seen: set[object] = set()
        self.clock = clock
        known = [*frame.scope.known, *checked]
        self.waiting = [(clock.known_from(c), c) for c in known if pending.isdisjoint(observed(c.symbols))]
        self.is_final = len(self.waiting) == len(known)  # With nothing waiting, it knows all that the frame does.
        entered = clock.after(frame, frame.owner and frame.owner.node)
        self._advance(frame.first_age - 1 if entered is None else entered)

    def pass_node(self, node: Node) -> None:
        if (age := self.clock.after(self.frame, node)) is not None:
            self._advance(age)

    def shortfalls(self, names: Iterable[str]) -> Iterator[Predicate]:
        for name in names if self.waiting or not self.is_final else ():
            value = self.frame.values[name]
            if value is None or form_of(value) in self.seen:
                continue
            self.seen.add(form_of(value))
            if not isinstance(size := bytes_of(self.frame.scope, value), int | Unsized):
                rooms, own = _rooms(self.frame.scope, value, size), _rooms(self.scope, value, size)
                yield from self.unproved(le(size, room) for room in rooms if room not in own)

    def unproved(self, conditions: Iterable[Condition]) -> Iterator[Predicate]:
        """Each counts as checked from then on."""
        for condition in conditions:
            if isinstance(condition, Predicate) and not self.scope.proves(condition):
                self.scope.learn(condition)
                self.added.append(condition)
                yield condition

    def _advance(self, age: int) -> None:
        for needed, condition in self.waiting:
            if needed <= age:
                self.scope.learn(condition)
        self.waiting = [(needed, condition) for needed, condition in self.waiting if needed > age]
