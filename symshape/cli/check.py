"""`symshape check`."""

from __future__ import annotations

import argparse
import itertools
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from symshape.check import verdict
from symshape.check.admission import sizes_text
from symshape.check.campaign import Campaign, Explorer, Trial
from symshape.check.checker import Checker
from symshape.check.input_files import npz_bytes, read_inputs
from symshape.check.results import Check
from symshape.cli import options
from symshape.errors import SymshapeError
from symshape.explain.escaping import printable_lines
from symshape.files import write_atomically
from symshape.frontends import front_ends
from symshape.runtime.interface import ExecutionError

# Whether all is well, the verdict in words, and the inputs of the runs that passed.
_Outcome = tuple[bool, str, Iterable[tuple[Mapping[str, Any], Check]]]


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL")
    add("--inputs", action=options.Once, metavar="FILE.npz", help="run once, on these or a test_data_set_0 folder")
    add("--runs", type=int, metavar="N", help="make N runs (default: up to 64, as time allows)")
    add("--seed", type=int, default=0, metavar="N", help="for the sizes and the data")
    choices = [f"for {each.title}, {' or '.join(each.runtimes)}" for each in front_ends() if len(each.runtimes) > 1]
    add("--runtime", metavar="NAME", help=f"{'; '.join(choices)} (default: the first)")
    add("--save", metavar="FILE.npz", help="where a violation's inputs go (default: MODEL.violation.npz, here)")
    add("--plan", action="store_true", help="also run inside the memory plan's arena, and compare the results")
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.runs is not None and arguments.runs < 1:
        raise SymshapeError("--runs must be at least 1")
    if arguments.runs is not None and arguments.inputs is not None:
        raise SymshapeError("--inputs makes one run, so it cannot go with --runs")
    result = options.analyse(arguments)
    try:
        checker = Checker(result, arguments.runtime)
    except ExecutionError as error:
        ok, text = False, f"NOT CHECKED: {error}"
    else:
        how = _explore(checker, arguments) if arguments.inputs is None else _replay(checker, arguments.inputs)
        ok, text, passed = how
        if ok and arguments.plan:
            from symshape.memory.trials import plan_verdict

            runs = ((checker.feeds(inputs), check.sizes) for inputs, check in passed)
            ok, plan_text = plan_verdict(result, checker.runtime, runs, timed=arguments.runs is None)
            text += f"\n{plan_text}"
    options.emit(arguments, printable_lines(text) + "\n")
    return 0 if ok else 1


def _replay(checker: Checker, path: str) -> _Outcome:
    inputs = read_inputs(path, checker.result.program.graph.inputs)
    check = checker.check(inputs)
    if check.ok:
        lines = [f"ok: {check}", *verdict.symbol_lines(checker, [check])]
    elif check.error is not None:
        lines = [f"NOT CHECKED: the run could not execute: {check.error}"]
    elif check.violations[0].kind == "assumption":
        lines = ["NOT CHECKED: these inputs are outside the analysis"]
    else:
        lines = [verdict.failure_headline(checker)]
    lines += [*verdict.violation_lines(check), *verdict.note_lines(checker, [check])]
    return check.ok, "\n".join(lines), [(inputs, check)]


def _explore(checker: Checker, arguments: argparse.Namespace) -> _Outcome:
    explorer = Explorer(checker)
    with options.progress() as show:
        campaign = explorer.campaign(arguments.runs, arguments.seed, partial(_show_progress, show))
    text = verdict.campaign_text(checker, campaign)
    passed = ((explorer.inputs(trial), check) for trial, check in campaign.passed)
    if campaign.finding is not None and not checker.crashed_rules:
        text += f"\n{_save(campaign, arguments)}"
    return campaign.ok, text, passed


def _show_progress(show: Callable[[str], None], number: int, total: int, trial: Trial) -> None:
    line = f"run {number}/{total}  {sizes_text(trial.sizes)}".rstrip()
    if sys.stderr.isatty():
        show(line)
    elif number & (number - 1) == 0:  # A log gets a line at each power of two.
        options.tell(line)


def _save(campaign: Campaign, arguments: argparse.Namespace) -> str:
    names = (f"{Path(arguments.model).stem}.violation{count or ''}.npz" for count in itertools.count())
    path = arguments.save or next(name for name in names if not os.path.lexists(name))
    try:
        write_atomically(path, npz_bytes(campaign.finding_inputs))
    except SymshapeError as error:
        return f"the inputs were not saved: {error}; choose a place with --save"
    return f"the inputs are saved; to replay them, add: --inputs {path}"
