"""Rewrite the table of supported operators in operators.md from the registry: `python docs/generate_operators.py`."""

from __future__ import annotations

from pathlib import Path

from symshape.frontends.onnx import rules
from symshape.frontends.onnx.rules.table import RULES

PAGE = Path(__file__).with_name("operators.md")
START, END = "<!-- generated: start -->", "<!-- generated: end -->"


def table() -> str:
    """Only rules are listed, so the table does not depend on which onnx is installed."""
    rows = ["| Domain | Rules | Operators |", "|---|---|---|"]
    for domain in rules.MODULES:
        rules.load(domain)
        names = sorted((name for home, name in RULES.rules if home == domain), key=str.lower)
        rows.append(f"| `{domain or 'ai.onnx'}` | {len(names)} | {', '.join(names)} |")
    return "\n".join(rows)


def refreshed(page: str) -> str:
    return f"{page.partition(START)[0]}{START}\n{table()}\n{END}{page.partition(END)[2]}"


if __name__ == "__main__":
    PAGE.write_text(refreshed(PAGE.read_text()))
