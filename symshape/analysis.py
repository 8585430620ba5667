"""The result of an inference, and the questions that it answers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

from symshape.driver import result_of
from symshape.env import Reasoner
from symshape.errors import SymshapeError
from symshape.explain.report import report
from symshape.host import collector_paused
from symshape.ir import Tensor
from symshape.request import assumptions
from symshape.result import Frame, Result, settled

if TYPE_CHECKING:
    from symshape.check.checker import Checker
    from symshape.check.results import Check
    from symshape.explain.derivation import Why
    from symshape.info import Claim, Note, SymbolInfo, ValueInfo
    from symshape.memory.plan import Plan

# Whatever needs numpy or sympy is imported where it is used, so that inference alone stays quick to start.


class Analysis(Reasoner):
    """Every value's shape, over bounded symbols. Made by `symshape.infer`.

    A value is named as in the model; one inside a body by its path, such as `If_0/then_branch/name`.
    """

    def __init__(self, result: Result) -> None:
        self._result = result
        self._scope = result.root.scope
        self._checkers: dict[str | None, Checker] = {}

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            raise AttributeError("an Analysis cannot be changed; `assuming` gives a new one")
        super().__setattr__(name, value)

    def __reduce__(self) -> tuple[type[Analysis], tuple[Result]]:
        return Analysis, (self._result,)

    @property
    def values(self) -> Mapping[str, ValueInfo]:
        """Every input, stored constant and node output, by name."""
        from symshape.info import Records, value_info

        return Records("value", self._result.by_path, partial(value_info, self._result))

    @cached_property
    def symbols(self) -> Mapping[str, SymbolInfo]:
        """By name, oldest first."""
        from symshape.info import Records, symbol_info

        names = dict.fromkeys(symbol.name for symbol in self._result.symbols)
        return Records("symbol", names, cache(partial(symbol_info, self._result)))

    @property
    def requires(self) -> tuple[Claim, ...]:
        """The model fails unless these hold."""
        return _claims(self._result.requires)

    @property
    def assumes(self) -> tuple[Claim, ...]:
        """The answers cover only the runs on which these hold: yours, the file's and ours."""
        return _claims(self._result.assumes)

    @property
    def facts(self) -> tuple[Claim, ...]:
        """What is always true of the symbols, beyond their bounds."""
        return _claims(self._result.facts)

    @property
    def notes(self) -> tuple[Note, ...]:
        """Why something is unknown, and other remarks."""
        from symshape.info import note_info

        return tuple(map(note_info, self._result.notes))

    def assuming(self, *conditions: object) -> Analysis:
        """A new analysis of the same model, under these conditions too."""
        request = self._result.request
        return Analysis(result_of(request._replace(assumptions=(*request.assumptions, *assumptions(None, conditions)))))

    def shape(self, name: str) -> tuple[Any, ...] | None:
        """The dims as sympy expressions; None if the rank is not known."""
        from symshape.info import shape_of

        frame, tensor = self._tensor(name)
        return shape_of(frame.scope, tensor)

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
        from symshape.check.admission import admit, shapes_at

        return shapes_at(self._result, admit(self._result, sizes))

    def check(self, inputs: Mapping[Any, Any], *, runtime: str | None = None) -> Check:
        """Execute the model on `inputs`, and compare every value: see `.ok`, `.sizes`, `.violations` and `.error`."""
        from symshape.check.checker import Checker

        if runtime not in self._checkers:
            self._checkers[runtime] = Checker(self._result, runtime)
        return self._checkers[runtime].check(inputs)

    @collector_paused
    def plan(
        self,
        alignment: int = 64,
        *,
        in_place: bool = False,
        budget: int | str | None = None,
        maximize: object = None,
        include: Iterable[str] = (),
    ) -> Plan:
        """The peak memory, and an arena that is safe at every admitted size.

        `in_place` lets an elementwise operator overwrite an operand that is no longer needed. With a `budget`, such as
        "64MiB", it raises `ShapeError` unless the arena fits, with the "weights" and "inputs" if `include` names them.
        `maximize` names a symbol to cap as high as fits, or several to raise together.
        """
        from symshape.memory.budget import budget_of, names_in
        from symshape.memory.maximize import plan_within
        from symshape.memory.plan import require_fit
        from symshape.memory.planner import Planner

        limit, names = budget_of(budget, include), names_in(maximize)
        if names and limit is None:
            raise SymshapeError("there is nothing to maximize against; give a budget")
        plan = plan_within(Planner(self._result, alignment, in_place=in_place), limit, names)
        require_fit(plan)
        return plan

    def why(self, subject: object, *others: object) -> Why:
        """How a value, symbol or requirement came to be: text, with the same as data in `.to_dict()`.

        A subject is a value's name, a glob over names, a symbol, a node's name, or a requirement such as `H % 8 == 0`.
        """
        from symshape.explain.derivation import why

        return why(self._result, [str(getattr(each, "name", each)) for each in (subject, *others)])

    @collector_paused
    def to_dict(self) -> dict[str, Any]:
        """The report, ready for `json.dump`."""
        return report(self._result)

    @collector_paused
    def __str__(self) -> str:
        """The summary that `symshape explain` prints."""
        from symshape.explain.summary import summary_text

        return summary_text(self._result)

    def __repr__(self) -> str:
        from symshape.explain.summary import heading

        return f"<Analysis of {heading(self._result)}>"

    def _repr_html_(self) -> str:
        import html

        return f"<pre>{html.escape(str(self))}</pre>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _tensor(self, name: str) -> tuple[Frame, Tensor]:
        frame, value = self._result.value(getattr(name, "name", name))
        return frame, tensor_in(frame, name, value)


def result_behind(analysis: Analysis) -> Result:
    """For symshape's own modules that take an `Analysis` from the user."""
    return analysis._result


def tensor_in(frame: Frame, name: str, value: object) -> Tensor:
    if not isinstance(value, Tensor):
        raise SymshapeError(f"{name!r} is not a tensor but a {value}")
    return settled(frame.scope, value)


def _claims(claims: Iterable[Any]) -> tuple[Claim, ...]:
    from symshape.info import claim_info

    return tuple(map(claim_info, claims))
