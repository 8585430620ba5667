"""What the page's scripts show: the controls, the values with their derivations, and the blocks of memory."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from symshape.explain.accepted import accepted_extent, accepted_text
from symshape.explain.derivation import starts_of
from symshape.explain.escaping import printable
from symshape.explain.page.formulas import FormulaTable
from symshape.explain.steps import Narrator
from symshape.explain.wording import Audience, credit, type_text
from symshape.expr import Symbol
from symshape.expr.readable import readable
from symshape.ir import Tensor, Value
from symshape.memory.layout import packed, stacking_of
from symshape.memory.liveness import Block, Schedule
from symshape.memory.notes import obstacles
from symshape.memory.planner import Planner
from symshape.memory.sizes import Size, Unsized, bytes_of
from symshape.result import Frame, Result
from symshape.result.provenance import Cause
from symshape.solver.search import nearest_sizes

# Where a size has no bound, its control starts near this.
_FIRST_SIZE = 32


def content(result: Result, audience: Audience, opened: Sequence[str]) -> dict[str, Any]:
    """Integers that may pass 2**53 are text. Names have been made printable."""
    controls = [symbol for symbol in result.symbols if _is_free(result, symbol)]
    formulas = FormulaTable(result.root.scope, controls)
    sizes = _first_sizes(result, audience, controls)
    claims = [claim for claim in (*result.assumes, *result.requires) if formulas.decides(claim.condition)]
    values = _Values(result, audience, formulas)
    return {
        "controls": [_control(result, symbol, sizes[symbol.name]) for symbol in controls],
        "conditions": [
            {
                "formula": formulas.condition(claim.condition),
                "text": printable(f"{readable(claim.condition)}, {credit(result, claim)}"),
                "only": next((at for at, symbol in enumerate(controls) if claim.condition.symbols == {symbol}), None),
            }
            for claim in claims
        ],
        "values": [values.entry(*each) for each in result.values()],
        "types": values.types,
        "steps": values.steps(),
        "opened": list(map(printable, opened)),
        "memory": _memory(result, formulas, sizes),
        "formulas": formulas.rows,
    }


def _is_free(result: Result, symbol: Symbol) -> bool:
    """An input size that no other decides, or a size from data that the input sizes do not bound."""
    root = result.root
    if symbol.kind != "input" and not (symbol.kind == "data" and symbol.upper is None):
        return False
    return result.frame_of(symbol) is root and root.scope.simplify(symbol.expr) is symbol.expr


def _first_sizes(result: Result, audience: Audience, controls: list[Symbol]) -> dict[str, int]:
    """Those of `--at`, or else the greatest that are admitted."""
    sizes = {}
    for symbol in controls:
        least, most = accepted_extent(result, symbol)
        sizes[symbol.name] = (audience.sizes or {}).get(
            symbol.name, max(least or 0, _FIRST_SIZE) if most is None else most
        )
    return next(iter(nearest_sizes(result.root.scope, sizes)), sizes)


def _control(result: Result, symbol: Symbol, size: int) -> dict[str, Any]:
    least, most = (None if end is None else str(end) for end in accepted_extent(result, symbol))
    accepts = accepted_text(result, symbol)
    return {"name": symbol.name, "least": least, "most": most, "size": str(size), "accepts": accepts}


class _Values:
    def __init__(self, result: Result, audience: Audience, formulas: FormulaTable) -> None:
        self.narrator = Narrator(result, audience)
        self.formulas = formulas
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
            dims = value.dims if isinstance(value, Tensor) else None
            size = bytes_of(scope, value)
            self.types.append(
                {
                    "text": type_text(scope, value),
                    "dims": dims and [(formulas.bound(scope, dim), formulas.decides(dim)) for dim in dims],
                    "bytes": None if isinstance(size, Unsized) else formulas.bound(scope, size),
                }
            )
        return self._type_numbers[key]


def _memory(result: Result, formulas: FormulaTable, sizes: dict[str, int]) -> dict[str, Any]:
    """The blocks of each graph from lowest to highest, the main graph first; or what keeps them from having sizes."""
    planner = Planner(result)
    schedule, size_at = planner.schedule, planner.dynamic.at(sizes)
    graphs = list(schedule.family())
    rows = {size: formulas.bound(size.scope, size.formula) for g in graphs for b in g.blocks if (size := b.size)}
    if not schedule.is_complete or None in rows.values():
        return {"graphs": [], "obstacles": [printable(remark.message) for remark in obstacles(schedule)]}

    def room(size: Size) -> int:
        return 0 if size.formula == 0 else max(size_at(size) or 0, 1)

    # Without a worst case to pack for, the first sizes decide which block lies above which.
    stacking = stacking_of(schedule, planner.layout or packed(schedule, room, planner.alignment))
    graph_numbers = {graph: at for at, graph in enumerate(graphs)}

    def entry(block: Block, below: list[int]) -> dict[str, Any]:
        common = {"name": printable(block.name), "first": block.first, "last": block.last, "below": below}
        if block.size is None:
            return common | {"bodies": [graph_numbers[body] for body in block.bodies]}
        return common | {"bytes": rows[block.size], "most": None if block.size.most is None else str(block.size.most)}

    def blocks(graph: Schedule) -> list[dict[str, Any]]:
        numbers = {block: at for at, (block, _) in enumerate(stacking[graph])}
        return [entry(block, [numbers[other] for other in below]) for block, below in stacking[graph]]

    return {
        "graphs": [{"steps": graph.steps, "blocks": blocks(graph)} for graph in graphs],
        "nodes": [printable(f"{node.operator.name} {node.name!r}") for node in schedule.frame.graph.nodes],
        "alignment": planner.alignment,
        "obstacles": [],
    }
