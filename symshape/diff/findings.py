"""What a comparison of two models finds."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

# For each input its "shape", with "values" where they matter, or the "length" and item "shape" of a sequence.
Example: TypeAlias = "dict[str, dict[str, Any]]"


class Finding(NamedTuple):
    """`code` is stable, and the manual lists each. `old` and `new` are what the two models give at the example."""

    code: str
    subject: str  # The input or output, by its name in OLD; empty for the model as a whole.
    message: str
    example: Example | None = None
    old: Any = None
    new: Any = None


class Assumption(NamedTuple):
    model: str
    condition: str
    reason: str


@dataclass
class Findings:
    differences: list[Finding] = field(default_factory=list)
    unsettled: list[Finding] = field(default_factory=list)
    wider: list[Finding] = field(default_factory=list)  # What NEW accepts and OLD does not.
    assumes: list[Assumption] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)

    def add(self, finding: Finding, *, is_certain: bool = True) -> None:
        found = self.differences if is_certain else self.unsettled
        if not any(finding[:3] == other[:3] for other in found):
            found.append(finding)

    @property
    def verdict(self) -> str:
        return "different" if self.differences else "unsettled" if self.unsettled else "compatible"
