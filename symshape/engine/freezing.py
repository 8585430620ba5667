"""From the engine's working state to a `Result`, which keeps none of it."""

from __future__ import annotations

from collections.abc import Callable
from types import MappingProxyType
from typing import TYPE_CHECKING, TypeVar, cast

from symshape.engine.frame import OpenFrame, Run
from symshape.result import Claim, Frame, Note, Place, Request, Result, SymbolOrigin

if TYPE_CHECKING:
    from symshape.result.provenance import Applications

_Record = TypeVar("_Record", Claim, Note, SymbolOrigin)
_COPIED = ("graph", "scope", "role", "path", "reported", "in_function", "shares_scope", "first_age", "inherited")


class Freezer:
    """`result` is what the run has found so far. `infer` and `trace` are how that result asks for a rerun."""

    def __init__(self, run: Run, infer: Callable[[Request], Result], trace: Callable[[Request], Applications]) -> None:
        self._frozen: dict[Frame, Frame] = {}
        self._unfilled: list[Frame] = []
        origins = MappingProxyType({symbol: self._record(origin) for symbol, origin in run.origins.items()})
        rules = MappingProxyType({operator: binding and binding.rule for operator, binding in run.bindings.items()})
        root, given = self._frame(run.root), tuple(run.given.values())
        self.result = Result(run.request, root, origins, rules, given, run.runtime_differs, infer, trace)
        self._fill()

    def place(self, place: Place) -> Place:
        """The same node in the result. Its frame may be one that a failure cut short, and that no other frame lists."""
        frozen = self._place(place)
        self._fill()
        return frozen

    def _frame(self, frame: Frame) -> Frame:
        # Frames and records refer to each other, so a frame is made empty and filled in afterwards.
        if frame not in self._frozen:
            self._frozen[frame] = Frame()
            self._unfilled.append(frame)
        return self._frozen[frame]

    def _place(self, place: Place) -> Place:
        return Place(self._frame(place.frame), place.node)

    def _record(self, record: _Record) -> _Record:
        return record if record.place is None else record._replace(place=self._place(record.place))

    def _fill(self) -> None:
        while self._unfilled:
            frame = self._unfilled.pop()
            vars(self._frozen[frame]).update(
                {name: getattr(frame, name) for name in _COPIED},
                result=self.result,
                confirmed=MappingProxyType(cast(OpenFrame, frame).confirmed_symbols()),
                values=MappingProxyType(frame.values),
                owner=frame.owner and self._place(frame.owner),
                claims=tuple([self._record(claim) for claim in frame.claims]),
                notes=tuple([self._record(note) for note in frame.notes]),
                children=tuple(map(self._frame, frame.children)),
            )
