"""Where every block lies: at the worst case, and at given sizes without planning again."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from symshape.memory.liveness import Block, Schedule
from symshape.memory.placement import Buffer, floor_of, height_of, place
from symshape.memory.sizes import Size


class Layout(NamedTuple):
    """Offsets count from the start of the arena, those inside a workspace too."""

    arena: int
    offsets: dict[Block, int]
    sizes: dict[Block, int]


# For each graph, its blocks from lowest to highest, each with those that it rests on directly.
Stacking = dict[Schedule, dict[Block, list[Block]]]


def lay_out(schedule: Schedule, size_of: Callable[[Size], int], alignment: int, stacking: Stacking | None) -> Layout:
    """Without a stacking, the blocks are packed anew."""
    sizes: dict[Block, int] = {}
    offsets: dict[Block, int] = {}

    def room(graph: Schedule) -> int:
        for block in graph.blocks:
            sizes[block] = max(map(room, block.bodies), default=0) if block.size is None else size_of(block.size)
        buffers = [Buffer(block.first, block.last, aligned(sizes[block], alignment)) for block in graph.blocks]
        found = place(buffers) if stacking is None else _stacked(graph, buffers, stacking)
        offsets.update(zip(graph.blocks, found))
        return height_of(buffers, found)

    arena = room(schedule)
    for graph in schedule.family():
        for workspace in graph.blocks:
            for body in workspace.bodies:
                for block in body.blocks:
                    offsets[block] += offsets[workspace]
    return Layout(arena, offsets, sizes)


def _stacked(graph: Schedule, buffers: list[Buffer], stacking: Stacking) -> list[int]:
    """Each block starts at the highest end below it. That cannot overlap, and smaller sizes never give more room."""
    sizes = {block: buffer.size for block, buffer in zip(graph.blocks, buffers)}
    offsets: dict[Block, int] = {}
    for block, below in stacking[graph].items():
        offsets[block] = max([offsets[other] + sizes[other] for other in below], default=0)
    return [offsets.get(block, 0) for block in graph.blocks]


def stacking_of(schedule: Schedule, layout: Layout) -> Stacking:
    """Which of two blocks alive together lies lower. Blocks that are always empty are left out."""
    stacking: Stacking = {}
    for graph in schedule.family():
        top: list[Block | None] = [None] * graph.steps
        stacking[graph] = {}
        for block in sorted(filter(layout.sizes.__getitem__, graph.blocks), key=layout.offsets.__getitem__):
            lifetime = slice(block.first, block.last + 1)
            stacking[graph][block] = list(filter(None, dict.fromkeys(top[lifetime])))
            top[lifetime] = [block] * (block.last + 1 - block.first)
    return stacking


def least_arena(schedule: Schedule, size_of: Callable[[Size], int], alignment: int) -> int:
    """The most that the blocks hold at one step. No placement of them takes less."""

    def least(block: Block) -> int:
        if block.size is None:
            return max([least_arena(body, size_of, alignment) for body in block.bodies], default=0)
        return aligned(size_of(block.size), alignment)

    return floor_of([Buffer(block.first, block.last, least(block)) for block in schedule.blocks])


def placements(graphs: Iterable[Schedule], layout: Layout | None) -> dict[str, Any]:
    """The `tensors` and `workspaces` of a plan's JSON, for the main graph or for the bodies of one node."""

    def entry(block: Block) -> dict[str, Any]:
        if layout is None:
            return {"offset": None, "size": block.size and block.size.most}
        return {"offset": layout.offsets[block], "size": layout.sizes[block]}

    tensors: dict[str, Any] = {}
    workspaces: dict[str, Any] = {}
    for graph in graphs:
        tensors |= {name: entry(block) for name, block in graph.homes.items()}
        tensors |= {name: {"view_of": viewed} for name, viewed in graph.views.items()}
        for name, operand in graph.overwrites.items():
            tensors[name]["in_place_of"] = operand
        workspaces |= {b.name: entry(b) | placements(b.bodies, layout) for b in graph.blocks if b.size is None}
    return {"tensors": tensors, "workspaces": workspaces}


def aligned(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment
