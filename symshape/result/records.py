"""What an inference records beside the values: where each symbol, condition and note came from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from symshape.errors import ShapeError, listed
from symshape.expr import Condition, Predicate
from symshape.ir import Node, Value

if TYPE_CHECKING:
    from symshape.result.frames import Frame

NoteKind: TypeAlias = Literal["unknown", "warning", "info", "internal"]

# Each note's code, with its kind. Users match on the codes, so one may be added but never renamed.
NOTE_KINDS: dict[str, NoteKind] = {
    "no_rule": "unknown",
    "no_input_type": "unknown",
    "missing_data": "unknown",
    "not_inferred": "unknown",
    "declared_differs": "warning",
    "runtime_differs": "warning",
    "recorded_shape": "warning",
    "body_not_inferred": "warning",
    "condition_not_applied": "warning",
    "declared_formula": "info",
    "rule_broke": "internal",
}


class Place(NamedTuple):
    """A node, in one frame of its graph."""

    frame: Frame
    node: Node

    @property
    def label(self) -> str:
        owner = self.frame.owner
        # What a loop says on entering its body is said by the loop's own node.
        return owner.label if owner and owner.node is self.node else self.frame.path + self.node.name


class SymbolOrigin(NamedTuple):
    why: str
    place: Place | None = None  # None for a symbol of a graph input.
    element: bool = False  # It stands for an element, so it is found in some value's `data`.
    input: tuple[str, int] | None = None  # The input, and the axis or flat position; -1 for a sequence's length.
    declared: str | None = None  # The file's name for it, where that had to be respelled.
    # A loop's own symbols, which a checker binds by counting; or with "steps", a counter that it carries.
    counts: Literal["iteration", "trips", "steps"] | None = None
    dtype: str | None = "int64"  # Of the tensor that holds the element.
    from_parameters: bool = False  # The elements of the node's first operand have no bearing on it.


class Claim(NamedTuple):
    """A condition, as simple as it could be made when it was stated.

    "user" and "model" are given from outside and "assumption" is ours; the model fails without a "requirement"; a
    "fact" is always true. One that mentions a symbol born in a body speaks of each run of that body.
    """

    kind: Literal["user", "model", "assumption", "requirement", "fact"]
    condition: Predicate
    why: str = ""
    place: Place | None = None
    learned: bool = True  # Shapes and bounds may rest on it.


class Note(NamedTuple):
    """A remark for the user. One of kind "unknown" stands at the first place where something could not be told."""

    code: str
    message: str
    place: Place | None = None
    cause: str = ""  # Notes with one cause, such as a missing file, fold into one line of the summary.

    @property
    def kind(self) -> NoteKind:
        return NOTE_KINDS[self.code]


class Failure(ShapeError):
    """A node that cannot run at any size that is still admitted."""

    def __init__(self, place: Place, operands: Sequence[Value | None], why: str, condition: Condition = False) -> None:
        self.place, self.why, self.condition = place, why, condition
        shown = [str(operand) for operand in operands if operand is not None]
        self.headline = f"{place.node.operator.name} {place.label!r} cannot run" + (
            f" on {listed(shown)}" if shown else ""
        )
        needs = "" if isinstance(condition, bool) else f"it needs {condition}, which never holds"
        super().__init__(f"{self.headline}\n  {': '.join(filter(None, (why, needs))) or 'its requirement never holds'}")

    def __reduce__(self) -> tuple[type[ShapeError], tuple[str]]:
        return ShapeError, (str(self),)
