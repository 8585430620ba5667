"""One whole inference: what was asked, and what was found."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from symshape.errors import ShapeError, SymshapeError, suggestion
from symshape.expr import Formula, Pool, Symbol
from symshape.ir import Operator, Program, Rule, Value
from symshape.result import reported
from symshape.result.declared import contradictions
from symshape.result.frames import Frame
from symshape.result.records import Claim, Note, SymbolOrigin

if TYPE_CHECKING:
    from symshape.result.provenance import Applications, Provenance


class Request(NamedTuple):
    """All that an inference depends on."""

    program: Program
    assumptions: tuple[Formula, ...] = ()
    strict: bool = False
    follows_runtime: bool = False  # Where the format's usual runtime departs from the spec, follow the runtime.
    command_line: bool = False  # Advice names flags, and not the arguments of `infer`.
    user_rules: Mapping[tuple[str, str], Rule] = {}  # By domain and operator.
    names_elements: bool = True  # Small integer tensors get symbols for their run-time elements.

    def find_rule(self, operator: Operator) -> Rule | None:
        return self.user_rules.get((operator.domain, operator.name)) or self.program.find_rule(operator)


@dataclass(frozen=True, eq=False)
class Result:
    """`root` has everything; `symbols`, `assumes`, `requires`, `facts` and `notes` are the part worth reporting."""

    request: Request
    root: Frame
    origins: Mapping[Symbol, SymbolOrigin]
    rules: Mapping[Operator, Rule | None]
    given: tuple[Formula, ...]  # The user's assumptions, with each bound on a value's axis said of that axis's size.
    runtime_differs: bool  # Some rule met a case where the runtime departs from the spec.
    _infer: Callable[[Request], Result]
    _trace: Callable[[Request], Applications]

    @property
    def program(self) -> Program:
        return self.request.program

    @property
    def pool(self) -> Pool:
        return self.root.scope.pool

    def rerun(self, **changes: Any) -> Result:
        """A new inference, with these fields of the request changed."""
        return self._infer(self.request._replace(**changes))

    def __deepcopy__(self, memo: object) -> Result:
        return self.rerun()

    @cached_property
    def second_reading(self) -> Result | None:
        """The shapes as the format's usual runtime computes them; None if they are the same, or it cannot run."""
        try:
            return self.rerun(follows_runtime=True) if self.runtime_differs else None
        except ShapeError:
            return None

    @cached_property
    def provenance(self) -> Provenance:
        """What each size came from. The first question that needs it costs one more inference."""
        from symshape.result.provenance import Provenance

        return Provenance(self, lambda: self._trace(self.request))

    @cached_property
    def frames(self) -> tuple[Frame, ...]:
        return tuple([frame for frame in self.root.family() if frame.reported])

    @cached_property
    def symbols(self) -> tuple[Symbol, ...]:
        return tuple(reported.symbols(self))

    @cached_property
    def listed(self) -> frozenset[Symbol]:
        return frozenset(self.symbols)

    @cached_property
    def assumes(self) -> tuple[Claim, ...]:
        return tuple(reported.assumptions(self.root))

    @cached_property
    def requires(self) -> tuple[Claim, ...]:
        return tuple(reported.requirements(self.root))

    @cached_property
    def facts(self) -> tuple[Claim, ...]:
        return tuple(reported.facts(self.root, self.listed))

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        return *[note for frame in self.root.family() for note in frame.notes], *contradictions(self.frames)

    def values(self) -> Iterator[tuple[str, Frame, Value]]:
        """Every input and node output under its path."""
        for frame in self.frames:
            constants = frame.graph.constants
            yield from (
                (frame.path + name, frame, v) for name, v in frame.values.items() if name and name not in constants
            )

    @cached_property
    def by_path(self) -> Mapping[str, tuple[Frame, Value]]:
        """Every value, stored constants included."""
        return {frame.path + name: (frame, v) for frame in self.frames for name, v in frame.values.items() if name}

    def value(self, path: str) -> tuple[Frame, Value]:
        if path not in self.by_path:
            raise SymshapeError(f"there is no value {path!r}{suggestion(str(path), self.by_path)}")
        return self.by_path[path]

    def symbol(self, name: str) -> Symbol:
        """By our name for it, or the file's."""
        symbols = self.pool.symbols
        found = symbols.get(name) or next((s for s in symbols.values() if self.origins[s].declared == name), None)
        if found is None:
            dims_first = sorted(symbols.values(), key=lambda symbol: self.origins[symbol].element)
            raise SymshapeError(f"there is no symbol {name!r}{suggestion(name, map(str, dims_first))}")
        return found

    def frame_of(self, symbol: Symbol) -> Frame:
        """The frame whose scope knows most about the symbol, of what is true whenever a reader can tell its size."""
        place = self.origins[symbol].place
        frame = place.frame if place else self.root
        while symbol.definition is not None and frame.owner and frame.shows_outside(symbol.expr):
            frame = frame.owner.frame
        return frame
