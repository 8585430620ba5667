"""Which values share memory, and which operators write to it.

The engine takes each value to be fixed for good. So where an operator writes to memory, every other value that lies
in it is read under a new name from then on, of which little but the type is known.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from symshape.frontends.torch.listing import Call
from symshape.frontends.torch.schemas import Schema, schema_of

_AUGMENTED = frozenset({"__iand__", "__ior__", "__ixor__", "__ilshift__", "__irshift__"})
# These write to their running statistics, though their schemas do not say so.
UPDATE_STATISTICS = frozenset({
    "_batch_norm_impl_index", "batch_norm", "batch_norm_gather_stats", "batch_norm_gather_stats_with_counts",
    "batch_norm_update_stats", "cudnn_batch_norm", "instance_norm", "miopen_batch_norm", "native_batch_norm",
})  # fmt: skip
_STATISTICS = ("running_mean", "running_var")
# These may also give what they write to another shape, which no schema can say.
RESIZE = frozenset({"addbmm_", "_fused_moving_avg_obs_fq_helper", "fused_moving_avg_obs_fake_quant", "set_data"})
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


def out_of_place(name: str) -> str | None:
    """For the name of an in-place operator, without its overload, that of its plain form."""
    if name in _AUGMENTED:
        return name.replace("__i", "__")
    return name[:-1] if name.endswith("_") and not name.endswith("__") else None


def aten_name(call: Call) -> str:
    """Without its overload; "" for an operator that is not ATen's."""
    domain, name = (*call.target.split("."), "")[:2]
    return name if domain == "aten" else ""


def _schema(call: Call) -> Schema | None:
    return schema_of(call.target.removeprefix("aten.")) if aten_name(call) else None


def replaced_arguments(call: Call) -> tuple[str, ...]:
    """The arguments that an operator gives back, changed, as its first results."""
    schema = _schema(call)
    return schema.returned if schema else ()


def written_arguments(call: Call, has_rule: bool) -> Iterable[str]:
    if (schema := _schema(call)) is None:
        # A file holds no schemas, so there an operator that we do not know may write to anything.
        return call.arguments if call.writes is None and not has_rule else call.writes or ()
    written = (*schema.written, *(_STATISTICS if aten_name(call) in UPDATE_STATISTICS else ()))
    if any(call.arguments.get(switch) is False for switch in ("training", "use_input_stats")):
        return [name for name in written if name not in _STATISTICS]
    return written


def reshaped_arguments(call: Call) -> tuple[str, ...]:
    """The arguments that may have another shape afterwards."""
    if (schema := _schema(call)) is None:
        return ()
    return schema.written if aten_name(call) in RESIZE else (*schema.outs, *schema.relabelled)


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
