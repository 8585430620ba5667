"""Calls, as graphs: a plain one is inlined, one of a Switch becomes a branch, and tail recursion becomes a loop."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from symshape.frontends.mindir.draft import Draft
from symshape.frontends.mindir.literals import UNTYPED, Literal
from symshape.frontends.mindir.terms import Choice, Closure, Jump, NotLowered, Term, common, filled, varying

_TRUE = Literal(True, "bool")
_ROLES = ("then", "else")


@dataclass
class _Loop:
    """A loop that is being lowered.

    Its body holds only the paths that go round again. If there are others, as with `break` or `return`, the iteration
    that takes one is lowered apart, after the loop, with only those.
    """

    header: bytes
    is_leaving: bool = False
    breaks: bool = False


@dataclass(frozen=True)
class _Test:
    """Where a loop's header has got to: `body` is called if `again` holds, and otherwise `after`."""

    again: Term
    body: Closure
    after: Closure | None  # None if the header has no such test, and is itself the body.

    @property
    def state(self) -> dict[bytes, Term]:
        closures = [self.body, *filter(None, [self.after])]
        return {source: term for each in closures for source, term in zip(each.sources, each.arguments)}

    def with_state(self, terms: Iterable[Term]) -> _Test:
        state = dict(zip(self.state, terms))

        def rebound(closure: Closure) -> Closure:
            return Closure(closure.graph, tuple([state[source] for source in closure.sources]), closure.sources)

        return _Test(self.again, rebound(self.body), self.after and rebound(self.after))


class Calls(ABC):
    def __init__(self, callees: Mapping[bytes, set[bytes]]) -> None:
        """`callees` gives the graphs that each graph names."""
        self.draft = Draft()
        self._callees = callees
        self._loops: list[_Loop] = []
        self._stops_at_test = False  # A header is being inlined, up to the Switch that decides whether to go round.

    @abstractmethod
    def inline(self, graph: bytes, arguments: tuple[Term, ...]) -> Term:
        """Add the graph's nodes to the draft, and give its result."""

    @abstractmethod
    def parameter_hints(self, graph: bytes) -> list[str]: ...

    def call(self, callee: Closure | Choice, arguments: tuple[Term, ...] = (), hint: str = "") -> Term:
        if isinstance(callee, Choice):
            if not arguments and (test := self._as_test(callee)):
                return test
            first, second = callee.arms
            return self.branch(
                callee.test, lambda: self.call(first, arguments), lambda: self.call(second, arguments), hint
            )
        graph, arguments = callee.graph, callee.arguments + arguments
        if any(loop.header == graph for loop in self._loops):
            return Jump(graph, arguments)
        if self._reaches(self._callees[graph], graph):
            return self._loop(graph, arguments)
        return self.inline(graph, arguments)

    def branch(self, test: str, first: Callable[[], Term], second: Callable[[], Term], hint: str = "") -> Term:
        draft, arms, results = self.draft, [], []
        for arm in (first, second):
            with draft.body() as nodes, self._inside():
                results.append(arm())
            arms.append(nodes)
        raising = [any(node.operator.name == "raise" for node in nodes) for nodes in arms]
        if any(raising):
            # An arm that raises gives no result, so the other need not stand in a branch.
            at = raising.index(True)
            guards = {role: draft.graph([], [test], arms[at] * (k == at)) for k, role in enumerate(_ROLES)}
            draft.add("Switch", [test], guards)
            draft.nodes += arms[1 - at]
            return results[1 - at]
        headers = [result.header if isinstance(result, Jump) else None for result in results]
        if headers[0] != headers[1]:
            loop = next(each for each in reversed(self._loops) if each.header in headers)
            loop.breaks = True
            kept = headers.index(loop.header) ^ loop.is_leaving
            draft.nodes += arms[kept]
            return results[kept]
        results = [result.arguments if isinstance(result, Jump) else result for result in results]
        pattern, bodies = common(*results), {}
        for role, nodes, result in zip(_ROLES, arms, results):
            with draft.body() as packing:
                outputs = [draft.value(part) for part in varying(pattern, result)]
            bodies[role] = draft.graph([], outputs or [test], nodes + packing)
        count = len(bodies["then"].outputs)
        joined = filled(pattern, iter(draft.add("Switch", [test], bodies, [UNTYPED] * count, [hint] * (count == 1))))
        if headers[0] is not None and not isinstance(joined, tuple):
            raise NotLowered("its branches call a loop with different numbers of arguments")
        return joined if headers[0] is None else Jump(headers[0], joined)

    def _loop(self, header: bytes, arguments: tuple[Term, ...]) -> Term:
        loop = _Loop(header)
        with self._inside(loop):
            final, broke = self._iterations(loop, self._first_test(header, arguments))

        def leave() -> Term:
            loop.is_leaving = True
            with self._inside(loop):
                result = self._enter(final)
            if isinstance(result, Jump) and result.header == header:
                raise NotLowered("it is a loop that never ends")
            return result

        if (after := final.after) is None:
            return leave()
        return self.branch(broke, leave, lambda: self.call(after)) if loop.breaks else self.call(after)

    def _iterations(self, loop: _Loop, first: _Test) -> tuple[_Test, str]:
        """Add the While node. It gives the final state, and whether a path inside the body left the loop."""
        draft, checkpoint = self.draft, self.draft.checkpoint()
        # The loop is taken to change nothing, and lowered again for as long as it is seen to change more.
        initial = pattern = tuple(first.state.values())
        named = [each for each in (first.after, first.body) if each]
        wishes = {
            source: hint for each in named for source, hint in zip(each.sources, self.parameter_hints(each.graph))
        }
        while True:
            hints = [
                wishes.get(source) or "carried"
                for source, part, term in zip(first.state, pattern, initial)
                for _ in varying(part, term)
            ]
            inputs = [draft.name(hint) for hint in hints]
            with draft.body() as nodes:
                test = self._next_test(loop.header, first.with_state(filled(pattern, iter(inputs))))
                state = tuple(test.state.values())
                if (wider := common(pattern, state)) == pattern:
                    outputs = [draft.value(term) for term in (test.again, *varying(pattern, state))]
                    break
            pattern = wider
            draft.free_names(checkpoint)
        carried = [draft.value(term) for term in varying(pattern, initial)]
        attributes = {"body": draft.graph(inputs, outputs, nodes), "breaks": loop.breaks}
        count = len(carried) + (loop.breaks or not carried)
        results = draft.add("While", [first.again, *carried], attributes, [UNTYPED] * count, hints)
        return first.with_state(filled(pattern, iter(results))), results[-1]

    def _first_test(self, header: bytes, arguments: tuple[Term, ...]) -> _Test:
        checkpoint = self.draft.checkpoint()
        with self.draft.body() as nodes, self._inside(stops_at_test=True):
            test = self.inline(header, arguments)
        if isinstance(test, _Test):
            self.draft.nodes += nodes
            return test
        self.draft.free_names(checkpoint)
        return _without_test(header, arguments)

    def _next_test(self, header: bytes, test: _Test) -> _Test:
        jump = self._enter(test)
        if not isinstance(jump, Jump) or jump.header != header:
            raise NotLowered("it is recursive, and the recursion is no loop")
        with self._inside(stops_at_test=True):
            following = self.inline(header, jump.arguments) if test.after else _without_test(header, jump.arguments)
        if not isinstance(following, _Test) or _outline(following) != _outline(test):
            raise NotLowered("it is a loop whose body changes from one iteration to the next")
        return following

    def _enter(self, test: _Test) -> Term:
        return self.call(test.body) if test.after else self.inline(test.body.graph, test.body.arguments)

    def _as_test(self, choice: Choice) -> _Test | None:
        first, second = choice.arms
        if not (self._stops_at_test and isinstance(first, Closure) and isinstance(second, Closure)):
            return None
        returns = [self._reaches({arm.graph}, self._loops[-1].header) for arm in (first, second)]
        if returns[0] == returns[1]:
            return None
        if returns[0]:
            return _Test(choice.test, first, second)
        return _Test(self.draft.add("BoolNot", [choice.test]), second, first)

    def _reaches(self, starts: set[bytes], goal: bytes) -> bool:
        """Whether calls lead from one of `starts` to `goal` without going round another loop that is open."""
        seen, pending = {loop.header for loop in self._loops}, list(starts)
        while pending:
            self.draft.step()
            if (graph := pending.pop()) == goal:
                return True
            if graph not in seen:
                seen.add(graph)
                pending += self._callees[graph]
        return False

    @contextmanager
    def _inside(self, *loops: _Loop, stops_at_test: bool = False) -> Iterator[None]:
        """Meanwhile these loops are open too."""
        before = self._loops, self._stops_at_test
        self._loops, self._stops_at_test = [*self._loops, *loops], stops_at_test
        try:
            yield
        finally:
            self._loops, self._stops_at_test = before


def _without_test(header: bytes, arguments: tuple[Term, ...]) -> _Test:
    return _Test(_TRUE, Closure(header, arguments, tuple([b"%d" % at for at in range(len(arguments))])), None)


def _outline(test: _Test) -> list[tuple[bytes, tuple[bytes, ...]]]:
    return [(each.graph, each.sources) for each in (test.body, test.after) if each]
