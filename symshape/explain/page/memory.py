"""What the page needs to lay out the arena at any sizes, as `plan --at` does."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from symshape.explain.escaping import printable
from symshape.explain.page.controls import Controls
from symshape.explain.page.formulas import FormulaTable
from symshape.expr import Dim, total
from symshape.expr.readable import readable
from symshape.memory import notes
from symshape.memory.layout import lay_out, stacking_of
from symshape.memory.liveness import Block, Schedule
from symshape.memory.planner import Planner
from symshape.memory.sizes import Size, Unsized, worst_case

# Past these limits, each block that data sizes counts at its own bound.
_MOST_SUMS = 200
_LONGEST_SUM = 32


def memory(planner: Planner, controls: Controls) -> dict[str, Any]:
    """The blocks of each graph from lowest to highest, the main graph first; or what keeps them from having sizes."""
    formulas = controls.formulas
    schedule, size_at = planner.schedule, planner.room_at(controls.sizes)
    graphs = list(schedule.family())
    sizes = {size: _size(formulas, size) for size in dict.fromkeys(size for _, size in schedule.all_sizes())}
    if not schedule.is_complete or any(size["bytes"] is None for size in sizes.values()):
        return {"graphs": [], "notes": [printable(remark.message) for remark in notes.obstacles(schedule)]}

    def room(size: Size) -> int:
        return 0 if size.formula == 0 else max(size_at(size) or 0, 1)

    # Without a worst case to pack for, the first sizes decide which block lies above which.
    stacking = stacking_of(schedule, planner.layout or lay_out(schedule, room, planner.alignment, None))
    graph_numbers = {graph: at for at, graph in enumerate(graphs)}
    size_numbers = {size: at for at, size in enumerate(sizes)}

    def entry(block: Block, below: list[int]) -> dict[str, Any]:
        common = {"name": printable(block.name), "first": block.first, "last": block.last, "below": below}
        if block.size is not None:
            return common | {"size": size_numbers[block.size]}
        frames = (body.frame for body in block.bodies if body.frame.reported)
        path = next((frame.path.removesuffix(f"{frame.role}/") for frame in frames), "")
        return common | {"bodies": [graph_numbers[body] for body in block.bodies], "path": printable(path)}

    def graph_entry(graph: Schedule) -> dict[str, Any]:
        numbers = {block: at for at, block in enumerate(stacking[graph])}
        blocks = [entry(block, [numbers[other] for other in below]) for block, below in stacking[graph].items()]
        return {"steps": graph.steps, "blocks": blocks, "sums": list(_joint_bounds(formulas, graph))}

    inputs = [size for size in planner.outside.inputs.values() if isinstance(size, Size) or not size.lives_outside]
    return {
        "graphs": list(map(graph_entry, graphs)),
        "sizes": list(sizes.values()),
        "nodes": [printable(f"{node.operator.name} {node.name!r}") for node in schedule.frame.graph.nodes],
        "alignment": planner.alignment,
        "isPackedForAll": planner.layout is not None,
        "firstPeak": planner.peak_at(size_at).step,
        "inputs": [None if isinstance(size, Unsized) else _size(formulas, size) for size in inputs],
        "weights": None if (weights := planner.outside.footprint(worst_case).weights) is None else str(weights),
        "notes": [printable(remark.message) for remark in notes.warnings(schedule)],
    }


def _size(formulas: FormulaTable, size: Size) -> dict[str, Any]:
    return {
        "bytes": formulas.bound(size.scope, size.formula),
        "isExact": formulas.decides(size.formula),
        "most": None if size.most is None else str(size.most),
        "formula": "" if isinstance(size.formula, int) else readable(size.formula),
    }


def _joint_bounds(formulas: FormulaTable, graph: Schedule) -> Iterator[tuple[int, int | None]]:
    """From each step given on, a bound on the sum of the live blocks that data sizes.

    It may be less than the sum of their bounds: `n` and `B*S - n` together are `B*S`.
    """
    changes: dict[int, Counter[Dim]] = {}
    for block in graph.blocks:
        if block.size and not formulas.decides(block.size.formula):
            changes.setdefault(block.first, Counter())[block.size.formula] += 1
            changes.setdefault(block.last + 1, Counter())[block.size.formula] -= 1
    alive: Counter[Dim] = Counter()
    rows: dict[Dim, int | None] = {}
    for step in sorted(changes):
        alive += changes[step]
        joint = total(size * count for size, count in alive.items()) if 1 < len(alive) <= _LONGEST_SUM else None
        if joint is not None and joint not in rows and len(rows) < _MOST_SUMS:
            rows[joint] = formulas.bound(graph.scope, graph.scope.simplify(joint))
        yield step, None if joint is None else rows.get(joint)
