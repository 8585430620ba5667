"""A comparison's findings as JSON and as text."""

from __future__ import annotations

from typing import Any

from symshape.diff.findings import Example, Finding, Findings
from symshape.explain.document import Row, Section

FORMAT = 1
_HEADLINES = {
    "compatible": "No difference: NEW accepts every input that OLD does, and gives the same output shapes and dtypes",
    "different": "NEW differs from OLD",
    "unsettled": "Not settled: no difference was shown, but none is ruled out",
}


def to_dict(found: Findings) -> dict[str, Any]:
    lists = {key: getattr(found, key) for key in ("differences", "unsettled", "wider", "assumes", "notes")}
    entries = {key: [each._asdict() for each in items] for key, items in lists.items()}
    return {"format": FORMAT, "verdict": found.verdict, **entries}


def sections(found: Findings) -> list[Section]:
    assumed = [Row(f"{model}: {condition}", reason) for model, condition, reason in found.assumes]
    parts = [
        Section("Differences", [*map(_row, found.differences)], "warning"),
        Section("Not settled", [*map(_row, found.unsettled)], "warning"),
        Section("NEW accepts more", [*map(_row, found.wider)], "list"),
        Section("Compared only where these hold", assumed),
        Section("Notes", [*map(_row, found.notes)], "list"),
    ]
    return [Section(_HEADLINES[found.verdict], []), *[part for part in parts if part.rows]]


def _row(finding: Finding) -> Row:
    if not finding.example:
        return Row("", finding.message)
    detail = f"with {_example_text(finding.example)}"
    if finding.old is not None and finding.new is not None:
        detail += f": {_size_text(finding.old)} in OLD, {_size_text(finding.new)} in NEW"
    return Row("", finding.message, (detail,))


def _example_text(example: Example) -> str:
    parts = []
    for name, entry in example.items():
        shape = "[...]" if entry.get("shape") is None else str(list(entry["shape"]))
        items = f" of {entry['length']} items " if "length" in entry else ""
        values = f" = {', '.join(map(str, entry['values']))}" if "values" in entry else ""
        parts.append(f"{name}{items}{shape}{values}" if entry else name)
    return "; ".join(parts)


def _size_text(size: int | list[int | None]) -> str:
    return str(size) if isinstance(size, int) else "..".join("" if end is None else str(end) for end in size)
