"""The result of an inference, and the questions that it answers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from symshape.engine.frame import Frame, Run
from symshape.env import Reasoner
from symshape.errors import SymshapeError, suggestion
from symshape.explain.findings import Findings
from symshape.explain.report import report
from symshape.ir import Tensor, Value

if TYPE_CHECKING:
    from symshape.concrete.checker import Checker
    from symshape.concrete.results import Check
    from symshape.explain.derivation import Derivation, Why
    from symshape.explain.wording import Audience
    from symshape.memory.plan import Plan

# Whatever needs numpy or sympy is imported where it is used, so that inference alone stays quick to start.


class Analysis(Reasoner):
    """Every value's shape, over bounded symbols. Made by `symshape.infer`.

    A value is named as in the model; one inside a body by its path, such as `If_0/then_branch/name`.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._scope = run.root.scope
        self._checkers: dict[str | None, Checker] = {}

    def shape(self, name: str) -> tuple[Any, ...] | None:
        """The dims as sympy expressions; None if the rank is not known."""
        from symshape.expr.sympy_bridge import to_sympy

        frame, tensor = self._tensor(name)
        return None if tensor.dims is None else tuple(to_sympy(frame.scope.simplify(dim)) for dim in tensor.dims)

    def max_shape(self, name: str) -> tuple[int | None, ...] | None:
        """The most that each dim can be, or None for one that is unbounded; None if the rank is not known."""
        frame, tensor = self._tensor(name)
        return None if tensor.dims is None else tuple(map(frame.scope.most, tensor.dims))

    def dtype(self, name: str) -> str | None:
        """numpy's name for the element type, or "string"; None if it is not known."""
        return self._tensor(name)[1].dtype

    def concretize(self, sizes: Mapping[Any, int]) -> dict[str, tuple[int | range, ...] | None]:
        """Each tensor's shape at these sizes. A dim that data decides is a `range`, and an unknown rank is None.

        Raises `ShapeError`, naming each broken condition, if the sizes are not admitted.
        """
        from symshape.concrete.admission import admit, shapes_at

        return shapes_at(self._run, admit(self._run, sizes, self._findings.requires))

    def check(self, inputs: Mapping[Any, Any], *, runtime: str | None = None) -> Check:
        """Execute the model on `inputs`, and compare every value: see `.ok`, `.sizes`, `.violations` and `.error`."""
        return self._checker(runtime).check(inputs)

    def plan(
        self, alignment: int = 64, *, in_place: bool = False, budget: int | str | None = None, maximize: object = None
    ) -> Plan:
        """The peak memory, and an arena that is safe at every admitted size.

        `in_place` lets an elementwise operator overwrite an operand that is no longer needed. With a `budget`, such as
        "64MiB", it raises `ShapeError` unless the arena fits; `maximize` names a symbol to cap as high as fits.
        """
        from symshape.memory.budget import plan_within

        return plan_within(self._run, alignment, in_place, budget, maximize)

    def why(self, subject: object, *others: object) -> Why:
        """How a value, symbol or requirement came to be: text, with the same as data in `.to_dict()`.

        A subject is a value's name, a glob over names, a symbol, a node's name, or a requirement such as `H % 8 == 0`.
        """
        from symshape.explain.derivation import Why
        from symshape.explain.wording import Audience

        subjects = [str(getattr(each, "name", each)) for each in (subject, *others)]
        return Why._of(self._derivations(subjects, Audience()))

    def to_dict(self) -> dict[str, Any]:
        """The report, ready for `json.dump`."""
        return report(self._findings)

    def __str__(self) -> str:
        """The summary that `symshape explain` prints."""
        from symshape.explain.summary import summary_text

        return summary_text(self._findings)

    def __repr__(self) -> str:
        from symshape.explain.summary import heading

        return f"<Analysis of {heading(self._findings)}>"

    def _repr_html_(self) -> str:
        import html

        return f"<pre>{html.escape(str(self))}</pre>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _derivations(self, subjects: Iterable[str], audience: Audience) -> list[Derivation]:
        from symshape.explain.derivation import derive

        return derive(self._findings, audience, self._values, subjects)

    @cached_property
    def _findings(self) -> Findings:
        return Findings(self._run)

    @cached_property
    def _values(self) -> dict[str, tuple[Frame, Value]]:
        root = self._run.root
        stored = {name: (root, root.values[name]) for name in root.graph.constants}
        return stored | {name: (frame, value) for name, frame, value in self._findings.values()}

    def _checker(self, runtime: str | None) -> Checker:
        from symshape.concrete.checker import Checker
        from symshape.concrete.runtimes.catalog import open_runtime

        if runtime not in self._checkers:
            opened, findings = open_runtime(self._run.program, runtime), self._findings
            self._checkers[runtime] = Checker(self._run, opened, findings.symbols, findings.requires)
        return self._checkers[runtime]

    def _value(self, name: str) -> tuple[Frame, Value]:
        name = getattr(name, "name", name)
        if name not in self._values:
            raise SymshapeError(f"there is no value {name!r}{suggestion(str(name), self._values)}")
        return self._values[name]

    def _tensor(self, name: str) -> tuple[Frame, Tensor]:
        frame, value = self._value(name)
        return frame, tensor_in(frame, name, value)


def tensor_in(frame: Frame, name: str, value: Value) -> Tensor:
    """The value as a tensor, with its rank settled if what was learned since has done that."""
    if not isinstance(value, Tensor):
        raise SymshapeError(f"{name!r} is not a tensor but a {value}")
    possible = [case for condition, case in value.cases or () if frame.scope.decide(condition) is not False]
    return possible[0] if len(possible) == 1 else value
