"""Which values share memory, and which operators write to it.

The engine takes each value to be fixed for good. So where an operator writes to memory, every other value that lies
in it is read under a new name from then on, of which only the type is known.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from symshape.frontends.torch.listing import Call

# These change how a tensor is laid out, and none of its memory.
RELABELLING = frozenset({
    "as_strided_", "detach_", "requires_grad_", "squeeze_", "swapaxes_", "swapdims_", "t_", "transpose_", "unsqueeze_",
})  # fmt: skip
_AUGMENTED = frozenset({"__iand__", "__ior__", "__ixor__", "__ilshift__", "__irshift__"})
_OVERLOADS_WITH_TWO_OUTS = ("dim_max", "dim_min", "values", "values_stable")


def out_of_place(name: str) -> str | None:
    """For the name of an in-place operator, without its overload, that of its plain form."""
    if name in _AUGMENTED:
        return name.replace("__i", "__")
    return name[:-1] if name.endswith("_") and not name.endswith("__") else None


def out_arguments(overload: str, names: list[str]) -> list[str]:
    """The arguments that an `out=` overload puts its results in."""
    if overload in _OVERLOADS_WITH_TWO_OUTS:
        return names[-2:]
    return [name for name in names if name.rstrip("0123456789") == "out"]


def replaced_arguments(call: Call) -> list[str]:
    """The arguments that an ATen operator gives back, changed, as its results."""
    domain, name, overload = (*call.target.split("."), "", "")[:3]
    if domain != "aten":
        return []
    names = list(call.arguments)
    return names[:1] if out_of_place(name) else out_arguments(overload, names)


def written_arguments(call: Call, has_rule: bool) -> Iterable[str]:
    domain, name = (*call.target.split("."), "")[:2]
    if domain != "aten":
        # A file has no schema for a custom operator, so that may write to anything.
        return call.arguments if call.writes is None and not has_rule else call.writes or ()
    if call.arguments.get("training") or call.arguments.get("use_input_stats"):
        return [each for each in ("running_mean", "running_var", "noise") if each in call.arguments]
    return () if name in RELABELLING else replaced_arguments(call)


class Memory:
    """Values in one graph, in sets that may share memory. Time is the number of nodes so far."""

    def __init__(self) -> None:
        self._parents: dict[Hashable, Hashable] = {}
        self._born: dict[str, int] = {}
        self._writes: dict[Hashable, tuple[int, str]] = {}

    def add(self, name: str, time: int, shared: Iterable[Hashable] = ()) -> None:
        self._born[name] = time
        for other in shared:
            own, theirs = self._root(name), self._root(other)
            if own != theirs:
                self._parents[own] = theirs
                if own in self._writes:
                    self._writes[theirs] = max(self._writes[own], self._writes.get(theirs, (0, "")))

    def write(self, name: str, time: int, writer: str) -> None:
        self._writes[self._root(name)] = time, writer

    def is_written(self, name: str) -> bool:
        return self._root(name) in self._writes

    def later_writer(self, name: str) -> str | None:
        """An output of the last node that may have changed the value since it was made."""
        time, writer = self._writes.get(self._root(name), (0, ""))
        return writer if time > self._born[name] else None

    def _root(self, member: Hashable) -> Hashable:
        while (parent := self._parents.get(member)) is not None:
            self._parents[member] = above = self._parents.get(parent, parent)
            member = above
        return member
