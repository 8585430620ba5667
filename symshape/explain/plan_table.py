"""A memory plan for people, from its JSON form."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from symshape.check.admission import sizes_text
from symshape.explain.document import Row, Section
from symshape.explain.wording import Audience, bytes_text

_MOST_ROWS = 12
_MOST_ALIVE = 5
_LONGEST_FORMULA = 200
_Plan = Mapping[str, Any]


def plan_sections(plan: _Plan, lifetimes: Mapping[str, tuple[int, int]], audience: Audience) -> list[Section]:
    """`lifetimes` gives the first and last step of each tensor that has room of its own."""
    peak = plan["peak"]
    alive = [
        Row(f"{'workspace of ' * part['workspace']}{part['name']}", _part_text(part, audience))
        for part in peak["tensors"]
    ]
    checks = [Row("on entry", audience.clipped(each["condition"])) for each in _informative(plan["entry"], audience)]
    guards = [
        Row(f"{'each iteration of' if each['each_iteration'] else 'at'} {each['node']}", each["condition"])
        for each in plan["guards"]
    ]
    notes = [Row("", note["message"]) for note in plan["notes"]]
    sections = [
        Section("Memory" + (f" at {sizes_text(plan['at'])}" if plan.get("at") else ""), list(_totals(plan, audience))),
        Section(f"Alive at the peak, node {peak['node']}", audience.folded(alive, _MOST_ALIVE)),
        Section("Arena", _arena_rows(plan, lifetimes, audience)),
        Section("Safe only if these are checked", [*audience.folded(checks, 8), *audience.folded(guards, 8)]),
        Section("Notes", audience.folded(notes, _MOST_ROWS), "warning"),
    ]
    return [section for section in sections if section.rows]


def _totals(plan: _Plan, audience: Audience) -> Iterator[Row]:
    peak, arena, floor = plan["peak"], plan["arena_bytes"], plan["lower_bound_bytes"]
    is_partial = any(note["kind"] == "unknown" for note in plan["notes"])
    missing = "not known" if is_partial else "unbounded"
    for name, size in plan.get("maximized", {}).items():
        yield Row("largest fit", f"{name}={size}")
    if arena is None:
        yield Row("arena", missing)
    else:
        gap = "at the lower bound" if arena == floor else f"{(arena - floor) / floor:.2%} above the lower bound"
        apart = floor > 1.1 * peak["bytes"] + plan["alignment"] * len(peak["tensors"])
        why = ("each tensor has room for its own worst case, though they cannot all reach it together",) * apart
        yield Row("arena", f"{bytes_text(arena)}, aligned to {plan['alignment']}; {gap}", why)
    worst = f" with {sizes_text(peak['sizes'])}" if peak["sizes"] and "at" not in plan else ""
    yield Row("peak", missing if peak["bytes"] is None else bytes_text(peak["bytes"]) + worst)
    partly = ("without the tensors of unknown size",) * is_partial
    if len(peak["formula"]) > _LONGEST_FORMULA and not audience.everything:
        rest = "at other sizes the peak may lie elsewhere; --all gives the formula for every node"
        yield Row("at its node", audience.clipped(peak["formula_at_node"], 3), (*partly, rest))
    elif not peak["formula"].isdecimal():
        yield Row("formula", peak["formula"], partly)
    outside = [(plan["input_bytes"], "inputs"), (plan["constant_bytes"], "weights and constants")]
    listed = "; ".join(f"{what} {'not bounded' if size is None else bytes_text(size)}" for size, what in outside)
    yield Row("not counted", f"{listed}; kernels' scratch space")


def _part_text(part: _Plan, audience: Audience) -> str:
    if part["bytes"] is None:
        return audience.clipped(part["formula"])
    return bytes_text(part["bytes"]) + ("" if part["formula"].isdecimal() else f"  {audience.clipped(part['formula'])}")


def _informative(entry: list[_Plan], audience: Audience) -> list[_Plan]:
    """That a dim is not negative goes without saying."""
    return [each for each in entry if audience.everything or not each["reason"].startswith("it is axis")]


def _arena_rows(plan: _Plan, lifetimes: Mapping[str, tuple[int, int]], audience: Audience) -> list[Row]:
    if plan["arena_bytes"] is None or not (plan["tensors"] or plan["workspaces"]):
        return []
    width = max(len(f"{plan['arena_bytes']:,}"), len("offset"))

    def row(name: str, entry: _Plan) -> Row:
        if "view_of" in entry:
            return Row("", f"{'':>{width}}  {'':>{width}}  {'':<11}  {name}, a view of {entry['view_of']}")
        steps = "{}..{}".format(*lifetimes[name]) if name in lifetimes and "tensors" not in entry else ""
        label = f"workspace of {name}" if "tensors" in entry else name
        over = f", over {entry['in_place_of']}" if "in_place_of" in entry else ""
        return Row("", f"{entry['offset']:>{width},}  {entry['size']:>{width},}  {steps:<11}  {label}{over}")

    entries = list(_entries(plan))
    if audience.everything:
        rows = [row(*each) for each in entries]
    else:
        blocks = sorted((each for each in entries if "size" in each[1]), key=lambda each: -each[1]["size"])
        rows = [row(*each) for each in blocks[:_MOST_ROWS]]
        if len(rows) < len(entries):
            rows.append(audience.omission(len(entries) - len(rows)))
    return [Row("", f"{'offset':>{width}}  {'bytes':>{width}}  {'steps':<11}  tensor"), *rows]


def _entries(room: _Plan) -> Iterator[tuple[str, _Plan]]:
    yield from room["tensors"].items()
    for name, workspace in room["workspaces"].items():
        yield name, workspace
        yield from _entries(workspace)
