"""A memory plan, as users hold it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from symshape.memory.plan import ArenaPlan


class Plan:
    """Where each tensor goes in one arena. Made by `Analysis.plan`, and by `at` for given sizes.

    Where some size is unbounded or unknown the byte counts are None, and `to_dict()["notes"]` says what would help.
    """

    def __init__(self, plan: ArenaPlan) -> None:
        self._plan = plan

    @property
    def arena_bytes(self) -> int | None:
        """The size of the buffer to allocate."""
        return self._plan.arena_bytes

    @property
    def total_bytes(self) -> int | None:
        """The arena, the inputs and the weights together."""
        return self._plan.total_bytes

    @property
    def peak_bytes(self) -> int | None:
        """The most bytes that can be alive at one time, without padding."""
        return self._plan.peak.bytes

    @property
    def peak_formula(self) -> Any:
        """The most bytes alive at one time, as a sympy expression."""
        from symshape.expr.sympy_bridge import to_sympy

        return to_sympy(self._plan.planner.peak.formula)

    def at(self, sizes: Mapping[Any, int]) -> Plan:
        """The plan for these input sizes, which never takes more than this one. Raises `ShapeError` if not admitted."""
        return Plan(self._plan.at(sizes))

    def to_dict(self) -> dict[str, Any]:
        """The plan, ready for `json.dump`."""
        return self._plan.to_dict()

    def to_csv(self) -> str:
        """The blocks in minimalloc's format, `id,lower,upper,size,offset`, with half-open lifetimes."""
        return self._plan.to_csv()

    def to_c(self, prefix: str = "symshape") -> str:
        """A C99 header: the arena's size, the offsets, the checks that keep them safe, and offsets at given sizes."""
        return self._plan.to_c(prefix)

    def __repr__(self) -> str:
        return f"<Plan arena_bytes={self.arena_bytes} peak_bytes={self.peak_bytes}>"
