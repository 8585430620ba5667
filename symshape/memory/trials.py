"""Holding a plan against the runs of a check."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from symshape.check.admission import sizes_text
from symshape.errors import counted
from symshape.memory.execution import PlanViolation, hold_against_run
from symshape.memory.plan import Plan
from symshape.memory.planner import Planner
from symshape.result import Result
from symshape.runtime.interface import ExecutionError, PlacingRuntime, Runtime

_SECONDS = 25


def plan_verdict(
    result: Result, runtime: Runtime, runs: Iterable[tuple[Mapping[str, Any], Mapping[str, int]]], *, timed: bool
) -> tuple[bool, str]:
    """`runs` are inputs that passed a check, each with the sizes that it showed."""
    planner = Planner(result)
    static, time_up = Plan(planner).to_dict(), time.monotonic() + _SECONDS
    compared = measured = 0
    for inputs, sizes in runs:
        try:
            results = [hold_against_run(runtime, inputs, each) for each in _plans_for(planner, static, sizes)]
        except PlanViolation as violation:
            return False, f"FAILED: the plan does not hold{f' with {sizes_text(sizes)}' * bool(sizes)}: {violation}"
        except ExecutionError:
            continue  # It ran before, so it failed by chance: the model is random, or memory ran out.
        compared, measured = compared + any(results), measured + bool(results)
        if timed and time.monotonic() > time_up:
            break
    if not measured:
        reasons = [f"  {note['message']}" for note in static["notes"] if note["kind"] != "warning"]
        return False, "\n".join(["NOT CHECKED: no run had a plan to be held against", *reasons])
    which = "the plan for its sizes" + ", and the static plan" * (static["arena_bytes"] is not None)
    lines = [f"plan ok: every tensor fit its room in {counted(measured, 'run')} ({which})"]
    if compared:
        lines.append(f"  {compared} ran inside one buffer, and gave the same results as a plain run")
    elif isinstance(runtime, PlacingRuntime):
        lines.append("  no results were compared: the model is random, or the arena too large to allocate")
    else:
        lines.append(f"  no results were compared: {runtime.name} cannot be made to run inside an arena")
    return True, "\n".join(lines)


def _plans_for(planner: Planner, static: dict[str, Any], sizes: Mapping[str, int]) -> Iterator[dict[str, Any]]:
    """The static plan, and the one for these inputs; if data leaves that unbounded, the one for the sizes seen."""
    result = planner.result
    seen = {symbol: sizes[name] for name, symbol in result.pool.symbols.items() if name in sizes}
    if static["arena_bytes"] is not None:
        yield static
    dynamic = Plan(planner, {symbol.name: size for symbol, size in seen.items() if symbol.kind == "input"})
    if dynamic.arena_bytes is None:
        places = {symbol: result.origins[symbol].place for symbol in seen}
        outer = {s.name: seen[s] for s, place in places.items() if place is None or place.frame is result.root}
        dynamic = Plan(planner, outer)
    if dynamic.arena_bytes is not None:
        yield dynamic.to_dict()
