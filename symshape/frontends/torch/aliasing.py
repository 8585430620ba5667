"""Which values share memory, and which operators write to it.

The engine takes each value to be fixed for good. So where an operator writes to memory, every other value that lies
in it is read under a new name from then on, of which little but the type is known.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from symshape.frontends.torch import rules
from symshape.frontends.torch.schemas import RESIZE, schema_for
from symshape.ir import Operator

# These write to their running statistics, though their schemas do not say so.
UPDATE_STATISTICS = frozenset({
    "_batch_norm_impl_index", "batch_norm", "batch_norm_gather_stats", "batch_norm_gather_stats_with_counts",
    "batch_norm_update_stats", "cudnn_batch_norm", "instance_norm", "miopen_batch_norm", "native_batch_norm",
})  # fmt: skip
_STATISTICS = ("running_mean", "running_var")
# Views and new tensors in which several elements may lie at one address.
REPEATING_VIEWS = frozenset({
    "as_strided", "as_strided_", "broadcast_tensors", "broadcast_to", "expand", "expand_as", "meshgrid", "set_",
    "unfold", "empty_strided", "new_empty_strided",
})  # fmt: skip
_MOST_WRITES = 16


class Write(NamedTuple):
    time: int
    writer: str  # An output of the node that wrote.
    is_confined: bool  # That output is all the memory that it changed.


class Effects(NamedTuple):
    """What a call does to its arguments. Each field names some of them."""

    written: Sequence[str]
    replaced: Sequence[str]  # They are given back, changed, as its first results.
    reshaped: Sequence[str]  # They may have another shape afterwards.
    shared: Sequence[str]  # The results may lie in their memory.
    passed: Sequence[str]  # They may come back as they are, or as views that the schema does not declare.


def aten_name(operator: Operator) -> str:
    """Without its overload; "" for an operator that is not ATen's."""
    return operator.name.partition(".")[0] if operator.domain == "aten" else ""


def effects_of(operator: Operator, writes: Sequence[str] | None = None) -> Effects:
    """`writes` is from the operator's own schema, which only a live program has."""
    arguments, rule, name = operator.attributes, rules.find(operator), aten_name(operator)
    passed = [key for key, value in arguments.items() if not isinstance(value, str)][: rule.aliases if rule else None]
    if (schema := schema_for(operator)) is None:
        # An operator that we know nothing of may write to anything.
        return Effects(list(arguments) if writes is None and not rule else writes or (), (), (), passed, passed)
    written = [*schema.written, *(_STATISTICS if name in UPDATE_STATISTICS else ())]
    if any(arguments.get(switch) is False for switch in ("training", "use_input_stats")):
        written = [key for key in written if key not in _STATISTICS]
    reshaped = schema.written if name in RESIZE else (*schema.outs, *schema.relabelled)
    return Effects(written, schema.returned, reshaped, (*schema.returned, *schema.viewed, *passed), passed)


class Memory:
    """Values in one graph, in sets that may share memory. Time is the number of nodes so far."""

    def __init__(self) -> None:
        self._parents: dict[Hashable, Hashable] = {}
        self._born: dict[str, int] = {}
        self._writes: dict[Hashable, list[Write]] = {}

    def add(self, name: str, time: int, shared: Iterable[Hashable] = ()) -> None:
        self._born[name] = time
        for other in shared:
            own, theirs = self._root(name), self._root(other)
            if own != theirs:
                self._parents[own] = theirs
                if own in self._writes:
                    self._record(theirs, self._writes[own])

    def write(self, name: str, time: int, writer: str, is_confined: bool = False) -> None:
        self._record(self._root(name), [Write(time, writer, is_confined)])

    def is_written(self, name: str) -> bool:
        return self._root(name) in self._writes

    def may_overlap(self, name: str, other: str) -> bool:
        return self._root(name) == self._root(other)

    def later_writes(self, name: str) -> list[Write]:
        """Those that may have changed the value since it was made, oldest first."""
        return [write for write in self._writes.get(self._root(name), ()) if write.time > self._born[name]]

    def _record(self, root: Hashable, new: list[Write]) -> None:
        """In a long list, the oldest write that is kept also stands for those before it."""
        writes = sorted([*self._writes.get(root, ()), *new])
        if len(writes) > _MOST_WRITES:
            writes[: 1 - _MOST_WRITES] = [writes[-_MOST_WRITES]._replace(is_confined=False)]
        self._writes[root] = writes

    def _root(self, member: Hashable) -> Hashable:
        while (parent := self._parents.get(member)) is not None:
            self._parents[member] = above = self._parents.get(parent, parent)
            member = above
        return member
