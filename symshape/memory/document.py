"""The plan as JSON. Its format is a promise: add keys, and never change the meaning of one."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from symshape.memory.guards import Guard
from symshape.memory.layout import Layout
from symshape.memory.liveness import Block, Schedule
from symshape.memory.notes import Remark

FORMAT = 1


def placements(graphs: Iterable[Schedule], layout: Layout | None) -> dict[str, Any]:
    """`tensors` and `workspaces`, for the main graph or for the bodies of one node."""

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


def checks(guards: Iterable[Guard]) -> dict[str, Any]:
    found: dict[str, Any] = {"entry": [], "guards": []}
    for guard in guards:
        entry: dict[str, Any] = {"condition": str(guard.condition), "reason": guard.reason}
        if guard.node is None:
            found["entry"].append(entry)
        else:
            found["guards"].append(entry | {"node": guard.node, "each_iteration": guard.each_iteration})
    return found


def remark(note: Remark) -> dict[str, Any]:
    return {"kind": note.kind, "message": note.message, "tensors": list(note.tensors)}
