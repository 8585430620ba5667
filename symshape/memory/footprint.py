"""What a run needs beside the arena: its inputs and the weights. Shapes and dtypes tell both; no weight is read."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from symshape.memory.liveness import Schedule
from symshape.memory.sizes import Size, Unsized


class Footprint(NamedTuple):
    """In bytes. None stands for a count that is unbounded or not known."""

    inputs: int | None
    weights: int | None  # What is stored in the model, and what is computed from that alone.
    computed: int | None  # The part of `weights` that is computed.
    defaults: int | None  # The part of `inputs` for which the model stores a value.


class OutsideSizes:
    """The sizes of the values that are not in the arena, strings and maps aside."""

    def __init__(self, schedule: Schedule) -> None:
        declared = schedule.frame.graph.inputs
        self.inputs = {each.name: schedule.size_of(each.name) for each in declared}
        self._defaults = [self.inputs[each.name] for each in declared if each.default]
        self._stored: dict[Hashable, Size | Unsized] = {}
        self._computed: list[Size | Unsized] = []
        for graph in schedule.family():
            self._add_constants(graph)

    def footprint(self, size_of: Callable[[Size], int | None]) -> Footprint:
        def total(sizes: Iterable[Size | Unsized]) -> int | None:
            return added((0 if s.lives_outside else None) if isinstance(s, Unsized) else size_of(s) for s in sizes)

        computed = total(self._computed)
        weights = added([total(self._stored.values()), computed])
        return Footprint(total(self.inputs.values()), weights, computed, total(self._defaults))

    def _add_constants(self, schedule: Schedule) -> None:
        """Tied weights count once, and so does what a function stores, however often it is called."""
        graph = schedule.frame.graph
        for name in schedule.constants:
            size, node = schedule.size_of(name), graph.producer(name)
            constant = node.operator.stored if node else graph.constants[name]
            if constant is None:
                self._computed.append(size)
            elif (address := constant.address()) is None or isinstance(size, Unsized):
                self._stored[graph, name] = size
            else:
                self._stored[address, size.most] = size


def added(counts: Iterable[int | None]) -> int | None:
    known = list(counts)
    return None if None in known else sum(filter(None, known))
