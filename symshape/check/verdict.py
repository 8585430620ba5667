"""A campaign in words."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from symshape.check.admission import sizes_text
from symshape.check.campaign import Attempt, Campaign
from symshape.check.checker import Checker
from symshape.check.results import Check, Observation
from symshape.errors import counted
from symshape.expr.readable import readable
from symshape.result.reported import symbol_bounds

_MOST_LISTED = 5
_MOST_SYMBOLS = 24


def campaign_text(checker: Checker, campaign: Campaign) -> str:
    checks = [attempt.check for attempt in campaign.passed]
    lines = [_headline(checker, campaign, checks)]
    if campaign.finding is not None:
        lines += violation_lines(campaign.finding)
    elif checks:
        lines += _sizes_tried(campaign.passed)
        lines += symbol_lines(checker, checks)
    if count := len(campaign.failed_as_required):
        lines.append(f"{counted(count, 'run')} broke a requirement on purpose, and failed as required")
    lines += _grouped(campaign.not_executed, "could not execute")
    lines += _grouped(campaign.retried, "could execute only on plainer data")
    lines += _grouped(campaign.outside, "had data outside the analysis")
    if campaign.ran_out_of_time:
        way = "--runs N" if checker.result.request.command_line else "runs=N"
        lines.append(f"note: time was up after {counted(campaign.runs, 'run')}; {way} makes N, however long they take")
    return "\n".join([*lines, *note_lines(checker, checks)])


def failure_headline(checker: Checker) -> str:
    if checker.crashed_rules:
        return "FAILED: a built-in rule crashed; if its node is valid, this is a bug in symshape"
    return f"FAILED: a run in {checker.runtime.name} contradicts the analysis"


def violation_lines(check: Check) -> Iterator[str]:
    yield from (f"  {violation}" for violation in check.violations[:_MOST_LISTED])
    if len(check.violations) > _MOST_LISTED:
        yield "  and more, which may follow from these"


def symbol_lines(checker: Checker, checks: Sequence[Check]) -> Iterator[str]:
    """The range seen for each data symbol, against its bounds."""
    seen: dict[str, list[Observation]] = defaultdict(list)
    for observation in (observation for check in checks for observation in check._observations):
        seen[observation.name].append(observation)
    rows = [("data symbol", "seen", "bounds", "reached")]
    for name in checker.statements.listed:
        symbol = checker.result.pool.symbols.get(name)
        if symbol is not None and symbol.kind in ("data", "unknown"):
            values = [observation.value for observation in seen[name]]
            ends = symbol_bounds(checker.result.frame_of(symbol).scope, symbol)
            bounds = " to ".join("any" if end is None else readable(end) for end in ends)
            rows.append((name, f"{min(values)}..{max(values)}" if values else "never", bounds, _reached(seen[name])))
    shown = rows[: _MOST_SYMBOLS + 1] if len(rows) > 1 else []
    widths = [min(max(map(len, column)), 40) for column in zip(*shown)]
    yield from ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in shown)
    if len(rows) > _MOST_SYMBOLS + 1:
        yield f"  and {len(rows) - _MOST_SYMBOLS - 1} more"


def note_lines(checker: Checker, checks: Sequence[Check]) -> Iterator[str]:
    if unchecked := sum(check.unchecked for check in checks):
        yield f"note: {counted(unchecked, 'dim')} could not be compared, since no value showed a symbol in them"
    if any(note.kind in ("unknown", "internal") for frame in checker.result.root.family() for note in frame.notes):
        yield "note: some shapes are unknown, and so were not checked; `symshape explain` says why"
    yield from (f"note: {note}" for note in checker.notes)


def _headline(checker: Checker, campaign: Campaign, checks: Sequence[Check]) -> str:
    claims = counted(sum(check.claims for check in checks), "claim")
    held = f"{claims} held in {counted(len(checks), 'run')} in {checker.runtime.name}"
    if campaign.finding is not None:
        return failure_headline(checker)
    if campaign.is_inconclusive:
        return f"NOT CHECKED: {f'only {held}' if checks else 'no run within the analysis could execute'}"
    return f"ok: {held}" + (f"; {len(campaign.not_executed)} more could not execute" if campaign.not_executed else "")


def _sizes_tried(attempts: Sequence[Attempt]) -> Iterator[str]:
    tried = [attempt.trial.sizes for attempt in attempts]
    if ranges := [f"{name}={min(s[name] for s in tried)}..{max(s[name] for s in tried)}" for name in tried[0]]:
        yield f"  sizes: {', '.join(ranges)}"


def _reached(observations: Sequence[Observation]) -> str:
    """Where the bounds meet, as they do on an empty input, reaching them shows nothing."""
    telling = [observation for observation in observations if observation.lower != observation.upper] or observations
    lower, upper = any(s.value == s.lower for s in telling), any(s.value == s.upper for s in telling)
    return "both" if lower and upper else "lower" if lower else "upper" if upper else "neither"


def _grouped(attempts: Sequence[Attempt], what: str) -> Iterator[str]:
    """One line for each node to blame, with its first run as the example."""
    groups: dict[str, list[Attempt]] = defaultdict(list)
    for attempt in attempts:
        check = attempt.check
        groups[check.violations[0].claim if check.violations else getattr(check.error, "node", "")].append(attempt)
    for first, *others in list(groups.values())[:_MOST_LISTED]:
        at = f" (with {sizes_text(first.trial.sizes)})" if first.trial.sizes else ""
        reason = first.check.violations[0] if first.check.violations else f"{first.check.error}{at}"
        yield f"{counted(1 + len(others), 'run')} {what}: {reason}"
    if len(groups) > _MOST_LISTED:
        yield f"runs {what} for {len(groups) - _MOST_LISTED} more reasons"
