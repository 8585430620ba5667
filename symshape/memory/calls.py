"""Finding what was inferred inside each call of the model's own functions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cache

from symshape.ir import Node
from symshape.result import Frame

# Functions that call each other twice over can stand for billions of calls. Past this many, none is planned inside.
MOST_CALLS = 20_000


class Calls:
    """Inference does not go through a call that repeats an earlier one, so the two share the earlier one's frame."""

    def __init__(self, roots: Sequence[Frame]) -> None:
        self._by_operands: dict[Hashable, Frame] = {}
        self._names = cache(lambda frame: Counter(node.name for node in frame.graph.nodes))
        self._count = cache(self._calls_within)
        for frame in [frame for root in roots for frame in root.family()]:
            if (owner := frame.owner) and frame.graph is not owner.frame.graph and _is_call(*owner):
                self._by_operands[_key(*owner)] = frame
        self.are_too_many = bool(self._by_operands) and max(map(self._count, roots)) > MOST_CALLS

    def inside(self, frame: Frame, node: Node) -> Frame | None:
        """None if the call must count as one kernel. Its values are listed under its name, so that must be unique."""
        return None if self.are_too_many or self._names(frame)[node.name] > 1 else self._find(frame, node)

    def _find(self, frame: Frame, node: Node) -> Frame | None:
        own = [child for child in frame.children_of(node) if child.graph is not frame.graph]
        return own[-1] if own else self._by_operands.get(_key(frame, node))

    def _calls_within(self, frame: Frame) -> int:
        called = filter(None, [self._find(frame, node) for node in frame.graph.nodes if _is_call(frame, node)])
        bodies = [child for child in frame.children if child.role]
        return sum(1 + self._count(each) for each in called) + sum(map(self._count, bodies))


def _is_call(frame: Frame, node: Node) -> bool:
    rule = frame.rule(node)
    return rule is not None and rule.calls_function


def _key(frame: Frame, node: Node) -> Hashable:
    return frame.scope, node.operator, *[frame.values[name] for name in node.inputs]
