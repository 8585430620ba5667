"""What a check finds."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from symshape.check.admission import sizes_text
from symshape.errors import SymshapeError

Kind: TypeAlias = Literal["assumption", "requirement", "fact", "internal"]


@dataclass(frozen=True)
class Violation:
    """A claim that a run contradicts, or a built-in rule that crashed. `node` is empty for a claim on the inputs."""

    kind: Kind
    node: str
    claim: str
    found: str
    sizes: dict[str, int]

    def __str__(self) -> str:
        where = f" at {self.node!r}" if self.node else ""
        sizes = f" (with {sizes_text(self.sizes)})" if self.sizes else ""
        return f"{self.kind}{where}: {self.claim}, but {self.found}{sizes}"


@dataclass(frozen=True)
class Observation:
    """A data symbol in one run: its value, and its bounds there."""

    name: str
    value: int
    lower: int | None
    upper: int | None


@dataclass(frozen=True)
class Check:
    """The outcome of one run."""

    sizes: dict[str, int]
    violations: list[Violation]
    error: SymshapeError | None = None  # Why the run did not end; it has `node` and `operator`.
    claims: int = 0  # How many were compared.
    unchecked: int = 0  # How many dims have a symbol whose value the run did not show.
    notes: list[str] = field(default_factory=list)
    _observations: list[Observation] = field(default_factory=list, repr=False)

    @property
    def ok(self) -> bool:
        """Whether the run ended, and bore out every claim."""
        return self.error is None and not self.violations

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        if self.ok:
            return f"{self.claims} claims hold" + (f" with {sizes_text(self.sizes)}" if self.sizes else "")
        return "\n".join([*([f"could not execute: {self.error}"] if self.error else []), *map(str, self.violations)])
