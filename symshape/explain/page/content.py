"""What the page's scripts show: the controls, the values with their derivations, and the blocks of memory."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from itertools import chain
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
from symshape.memory.sizes import Unsized, bytes_of, form_of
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
    narrator, types, every_value = Narrator(result, audience), _Types(controls), list(result.values())
    values, starts = [], []
    for at, (path, frame, value) in enumerate(every_value):
        if at % _VALUES_A_LINE == 0:
            show(f"explaining value {at + 1:,} of {len(every_value):,}")
        node = frame.graph.producer(path.removeprefix(frame.path))
        values.append((printable(path), printable(node.operator.name) if node else "input", types.number(frame, value)))
        starts.append(starts_of(narrator, path, frame))
    numbers = {cause: at for at, cause in enumerate(result.provenance.trace(chain(*starts)))}
    steps = list(_steps(narrator, numbers))
    show("planning memory")
    return own | {
        "values": [(*value, [numbers[cause] for cause in causes]) for value, causes in zip(values, starts)],
        "types": types.entries,
        "steps": steps,
        "opened": list(map(printable, opened)),
        "memory": memory(planner, controls),
        "formulas": list(controls.formulas.rows),
    }


def _steps(narrator: Narrator, numbers: dict[Cause, int]) -> Iterator[dict[str, Any]]:
    actions: dict[Hashable, int] = {}
    for origin in numbers:
        step = narrator.step(origin)
        yield {
            "size": readable(step.size),
            "reason": printable(step.reason),
            "remarks": list(map(printable, step.details)),
            "causes": [numbers[cause] for cause in narrator.provenance.earlier_causes(origin)],
            "action": actions.setdefault(step.action, len(actions)),
            "isInput": step.kind == "input",
        }


class _Types:
    def __init__(self, controls: Controls) -> None:
        self.formulas = controls.formulas
        self._runs = cache(controls.runs)
        self.entries: list[dict[str, Any]] = []
        self._numbers: dict[Hashable, int] = {}

    def number(self, frame: Frame, value: Value) -> int:
        key = frame.scope, form_of(value)
        if key not in self._numbers:
            self._numbers[key] = len(self.entries)
            self.entries.append(self._entry(frame, value))
        return self._numbers[key]

    def _entry(self, frame: Frame, value: Value) -> dict[str, Any]:
        scope, formulas, inner = frame.scope, self.formulas, unwrapped(value)
        cases = possible_cases(scope, inner) if isinstance(inner, Tensor) and inner.dims is None else []
        decided = [(formulas.condition(test), case) for test, case in cases if formulas.decides(test)]
        return {
            "text": type_text(scope, value),
            "runs": self._runs(frame),
            "cases": [{"test": test, **self._extents(scope, case)} for test, case in decided],
            **self._extents(scope, inner),
        }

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
