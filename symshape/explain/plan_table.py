"""A memory plan for people. Its figures are read from the JSON form, so the two cannot disagree."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from symshape.check.admission import sizes_text
from symshape.explain.document import Row, Section
from symshape.explain.wording import Audience, bytes_text
from symshape.expr.readable import readable
from symshape.memory.liveness import Block
from symshape.memory.plan import Plan, planner_behind

_MOST_ROWS = 12
_MOST_ALIVE = 5
_LONGEST_FORMULA = 200
_NOT_COUNTED = "kernels' scratch space; and this is no ceiling for a runtime with its own allocator"
_Json = Mapping[str, Any]


def plan_sections(arena_plan: Plan, audience: Audience) -> list[Section]:
    plan, planner = arena_plan.to_dict(), planner_behind(arena_plan)
    peak = plan["peak"]
    # Each tensor's own worst case may lie at other sizes than the peak does.
    is_exact = all(part["bytes_at_peak"] is not None for part in peak["tensors"])
    alive = [
        Row(f"{'workspace of ' * part['workspace']}{part['name']}", _part_text(part, is_exact, audience))
        for part in peak["tensors"]
    ]
    # That a dim is not negative, or that a bool is 0 or 1, goes without saying.
    informative = [check for check in planner.entry.checks if audience.everything or not check.is_own_bound]
    checks = [Row("on entry", audience.clipped(readable(check.condition))) for check in informative]
    guards = [
        Row(f"{'each iteration of' if each['each_iteration'] else 'at'} {each['node']}", readable(each["condition"]))
        for each in plan["guards"]
    ]
    notes = [Row("", note["message"]) for note in plan["notes"]]
    title = "Memory" + (f" at {sizes_text(plan['at'])}" if plan.get("at") else "")
    sections = [
        Section(title, [*_footprint_rows(plan), *_peak_rows(plan, audience), Row("not counted", _NOT_COUNTED)]),
        Section("Input shapes that run", [] if "at" in plan else list(_profile_rows(plan["profile"], audience))),
        Section(f"Alive at the peak, node {peak['node']}", audience.folded(alive, _MOST_ALIVE)),
        Section("Arena", _arena_rows(plan, planner.schedule.homes, audience)),
        Section("Safe only if these are checked", [*audience.folded(checks, 8), *audience.folded(guards, 8)]),
        Section("Notes", audience.folded(notes, _MOST_ROWS), "warning"),
    ]
    return [section for section in sections if section.rows]


def _footprint_rows(plan: _Json) -> Iterator[Row]:
    peak, arena, floor = plan["peak"], plan["arena_bytes"], plan["lower_bound_bytes"]
    if "maximized" in plan:
        yield Row("largest fit", sizes_text(plan["maximized"]))
    if arena is None:
        yield Row("arena", _why_missing(plan))
    else:
        excess = f"{(arena - floor) / floor:.2%}" if (arena - floor) * 10_000 > floor else bytes_text(arena - floor)
        gap = "at the lower bound" if arena == floor else f"{excess} above the lower bound"
        apart = floor > 1.1 * peak["bytes"] + plan["alignment"] * len(peak["tensors"])
        why = ("each tensor has room for its own bound, though no run reaches them all at once",) * apart
        yield Row("arena", f"{bytes_text(arena)}, aligned to {plan['alignment']}; {gap}", why)
    yield _outside_row("inputs", plan["input_bytes"], plan["default_input_bytes"], "are defaults stored in the model")
    computed = plan["computed_constant_bytes"]
    yield _outside_row("weights", plan["constant_bytes"], computed, "are computed from those that are stored")
    total, budget = plan["total_bytes"], plan.get("budget")
    over = f"; over the budget of {bytes_text(budget['bytes'])}" if budget and (total or 0) > budget["bytes"] else ""
    yield Row("total", "not bounded" if total is None else bytes_text(total) + over)


def _outside_row(lead: str, size: int | None, part: int | None, what: str) -> Row:
    if size is None:
        return Row(lead, "not bounded")
    return Row(lead, bytes_text(size), (f"of which {bytes_text(part)} {what}",) if part and part * 100 > size else ())


def _peak_rows(plan: _Json, audience: Audience) -> Iterator[Row]:
    peak = plan["peak"]
    if peak["bytes"] is None:
        yield Row("peak", _why_missing(plan))
    elif peak["sizes"] is None:
        yield Row("peak", f"at most {bytes_text(peak['bytes'])}")
    else:
        worst = f" with {audience.clipped(sizes_text(peak['sizes']))}" if peak["sizes"] and "at" not in plan else ""
        yield Row("peak", bytes_text(peak["bytes"]) + worst)
    partly = ("without the tensors of unknown size",) * _is_partial(plan)
    formula = "" if "at" in plan else readable(peak["formula"])
    if "at" in plan or (len(formula) > _LONGEST_FORMULA and not audience.everything):
        way = "" if "at" in plan else "; --all gives the formula for every node"
        caveats = (*partly, f"at other sizes the peak may lie elsewhere{way}")
        yield Row("at its node", audience.clipped(readable(peak["formula_at_node"]), 3), caveats)
    elif not formula.isdecimal():
        yield Row("formula", formula, partly)


def _is_partial(plan: _Json) -> bool:
    return any(note["kind"] == "unknown" for note in plan["notes"])


def _why_missing(plan: _Json) -> str:
    return "not known" if _is_partial(plan) else "unbounded"


def _profile_rows(profile: _Json, audience: Audience) -> Iterator[Row]:
    """Shapes are written as trtexec takes them."""
    for at, (lead, end) in enumerate((("smallest", profile["min"]), ("largest", profile["max"]))):
        if end and profile["ranges"]:
            shapes = [f"{name}:{'x'.join(map(str, dims))}" for name, dims in end["shapes"].items() if dims]
            further = {name: ends[at] for name, ends in profile["ranges"].items() if ends[at] != end["sizes"][name]}
            remark = f"no shapes are {lead} in every dim; with other sizes, {sizes_text(further)} can run"
            details = tuple([audience.clipped(text, 2) for text in (",".join(shapes), further and remark) if text])
            yield Row(lead, audience.clipped(sizes_text(end["sizes"])), details)


def _part_text(part: _Json, is_exact: bool, audience: Audience) -> str:
    size = part["bytes_at_peak" if is_exact else "bytes"]
    formula = audience.clipped(readable(part["formula"]))
    if size is None:
        return formula
    if formula.isdecimal():
        return bytes_text(size)
    return f"{'' if is_exact else 'at most '}{bytes_text(size)}  {formula}"


def _arena_rows(plan: _Json, homes: Mapping[str, Block], audience: Audience) -> list[Row]:
    if plan["arena_bytes"] is None or not (plan["tensors"] or plan["workspaces"]):
        return []
    width = max(len(f"{plan['arena_bytes']:,}"), len("offset"))

    def row(name: str, entry: _Json) -> Row:
        if "view_of" in entry:
            return Row("", f"{'':>{width}}  {'':>{width}}  {'':<11}  {name}, a view of {entry['view_of']}")
        steps = f"{homes[name].first}..{homes[name].last}" if name in homes and "tensors" not in entry else ""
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


def _entries(room: _Json) -> Iterator[tuple[str, _Json]]:
    yield from room["tensors"].items()
    for name, workspace in room["workspaces"].items():
        yield name, workspace
        yield from _entries(workspace)
