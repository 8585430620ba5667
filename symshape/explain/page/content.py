"""What the page's scripts show: the controls, the values with their derivations, and the blocks of memory."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import cache
from typing import Any

from symshape.explain.derivation import starts_of
from symshape.explain.escaping import printable
from symshape.explain.page.controls import Controls
from symshape.explain.page.memory import memory
from symshape.explain.steps import Narrator
from symshape.explain.wording import Audience, type_text
from symshape.expr import Dim
from symshape.expr.readable import readable
from symshape.ir import Tensor, Value
from symshape.ir.values import unwrapped
from symshape.memory.planner import Planner
from symshape.memory.sizes import Unsized, bytes_of
from symshape.result import Frame, Result, possible_cases
from symshape.result.provenance import Cause
from symshape.solver import Scope

_VALUES_A_LINE = 200  # Of progress.


def content(result: Result, audience: Audience, opened: Sequence[str], show: Callable[[str], None]) -> dict[str, Any]:
    """Integers that may pass 2**53 are text. Names have been made printable."""
    show("choosing the first sizes")
    planner = Planner(result)
    controls = Controls(planner, audience.sizes)
    own = {"controls": controls.entries(), "conditions": controls.conditions()}
    values, entries, every_value = _Values(result, audience, controls), [], list(result.values())
    for at, each in enumerate(every_value):
        if at % _VALUES_A_LINE == 0:
            show(f"explaining value {at + 1:,} of {len(every_value):,}")
        entries.append(values.entry(*each))
    steps = values.steps()
    show("planning memory")
    return own | {
        "values": entries,
        "types": values.types,
        "steps": steps,
        "opened": list(map(printable, opened)),
        "memory": memory(planner, controls),
        "formulas": controls.formulas.rows,
    }


class _Values:
    def __init__(self, result: Result, audience: Audience, controls: Controls) -> None:
        self.narrator = Narrator(result, audience)
        self.formulas = controls.formulas
        self._runs = cache(controls.runs)
        self.types: list[dict[str, Any]] = []
        self._type_numbers: dict[Hashable, int] = {}
        self._origins: list[Cause] = []
        self._origin_numbers: dict[Cause, int] = {}

    def entry(self, path: str, frame: Frame, value: Value) -> tuple[str, str, int, list[int]]:
        """Its name, its operator, its type and its first steps."""
        node = frame.graph.producer(path.removeprefix(frame.path))
        starts = [self._number(origin) for origin in starts_of(self.narrator, path, frame)]
        return printable(path), printable(node.operator.name) if node else "input", self._type(frame, value), starts

    def steps(self) -> list[dict[str, Any]]:
        """Each step once, with the numbers of its causes. Numbering those extends the list that is being walked."""
        entries, actions = [], dict[Hashable, int]()
        for origin in self._origins:
            step = self.narrator.step(origin)
            entries.append(
                {
                    "size": readable(step.size),
                    "reason": printable(step.reason),
                    "remarks": list(map(printable, step.details)),
                    "causes": [self._number(cause) for cause in self.narrator.provenance.earlier_causes(origin)],
                    "action": actions.setdefault(step.action, len(actions)),
                    "isInput": step.kind == "input",
                }
            )
        return entries

    def _number(self, origin: Cause) -> int:
        if origin not in self._origin_numbers:
            self._origin_numbers[origin] = len(self._origins)
            self._origins.append(origin)
        return self._origin_numbers[origin]

    def _type(self, frame: Frame, value: Value) -> int:
        scope, formulas = frame.scope, self.formulas
        key = (scope, (value.dtype, value.dims, value.cases) if isinstance(value, Tensor) else value)
        if key not in self._type_numbers:
            self._type_numbers[key] = len(self.types)
            inner = unwrapped(value)
            cases = possible_cases(scope, inner) if isinstance(inner, Tensor) and inner.dims is None else []
            decided = [(formulas.condition(test), case) for test, case in cases if formulas.decides(test)]
            self.types.append(
                {
                    "text": type_text(scope, value),
                    "runs": self._runs(frame),
                    "cases": [{"test": test, **self._extents(scope, case)} for test, case in decided],
                    **self._extents(scope, inner),
                }
            )
        return self._type_numbers[key]

    def _extents(self, scope: Scope, value: Value) -> dict[str, Any]:
        dims, size = value.dims if isinstance(value, Tensor) else None, bytes_of(scope, value)
        return {
            "dims": None if dims is None else [self._extent(scope, dim) for dim in dims],
            "bytes": None if isinstance(size, Unsized) else self._extent(scope, size, is_exact=dims is not None),
        }

    def _extent(self, scope: Scope, dim: Dim, *, is_exact: bool = True) -> tuple[int | None, bool]:
        """The row of the size or of a bound on it, and whether it is the size itself."""
        dim = dim if self.formulas.decides(dim) else scope.simplify(dim)
        return self.formulas.bound(scope, dim), is_exact and self.formulas.decides(dim)
