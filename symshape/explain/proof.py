"""Whether a claim about sizes always holds, with the sizes that show it when it does not."""

from __future__ import annotations

from typing import Literal, NamedTuple

from symshape.check.admission import sizes_text
from symshape.errors import listed
from symshape.explain.document import Row, Section
from symshape.expr import Condition, by_age, negate, parse
from symshape.result import Result
from symshape.solver import with_ancestors
from symshape.solver.search import decide_thoroughly, witness


class Proof(NamedTuple):
    claim: str
    verdict: Literal["always", "never", "depends", "not always", "not known"]
    counterexample: dict[str, int] | None = None
    example: dict[str, int] | None = None
    reason: str = ""

    def section(self) -> Section:
        found = (("counterexample:", self.counterexample), ("it holds at:", self.example))
        rows = [Row(lead, sizes_text(sizes)) for lead, sizes in found if sizes]
        return Section(f"{self.claim}: {self.verdict}", rows + [Row("", self.reason)] * bool(self.reason))


def prove(result: Result, claim: str) -> Proof:
    formula, scope = parse(claim), result.root.scope
    condition = formula.condition(result.pool.symbols)
    involved = by_age(with_ancestors([result.pool.symbols[name] for name in formula.names]))

    def sizes_where(wanted: Condition) -> dict[str, int] | None:
        sizes = witness(scope, wanted)
        return sizes and {symbol.name: sizes[symbol.name] for symbol in involved if symbol.name in sizes}

    answer = decide_thoroughly(scope, condition)
    if answer is True:
        return Proof(formula.text, "always")
    if answer is False:
        return Proof(formula.text, "never", sizes_where(True))
    # Any size of an unknown symbol would do as a counterexample, and would show nothing.
    if unknown := [symbol.name for symbol in involved if symbol.kind == "unknown"]:
        return Proof(formula.text, "not known", reason=f"it rests on {listed(unknown)}, which could not be inferred")
    against, example = sizes_where(negate(condition)), sizes_where(condition)
    if against is None:
        return Proof(formula.text, "not known", None, example, "neither a proof nor a counterexample was found")
    if example is None:
        return Proof(formula.text, "not always", against, None, "no sizes were found at which it holds")
    return Proof(formula.text, "depends", against, example)
