"""Checking an analysis with nothing but its model: many runs, at sizes and on data of our choosing."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple

from symshape.check.checker import Checker
from symshape.check.inputs import STYLES, InputMaker
from symshape.check.results import Check
from symshape.check.sizes import SizeChooser
from symshape.check.trace import OutOfTime
from symshape.runtime.interface import ExecutionError, NoKernelError

_DEFAULT_RUNS = 64
_DEFAULT_SECONDS = 25
_SHRINKING_RUNS = 200
_SHRINKING_SECONDS = 15
_PLAINEST = ("ones",), ("zeros",)  # The styles of data that a model is likeliest to accept.


class Trial(NamedTuple):
    sizes: dict[str, int]
    styles: tuple[str, ...]
    seed: int
    should_fail: bool = False  # The sizes break a requirement.


class Attempt(NamedTuple):
    trial: Trial
    check: Check


@dataclass
class Campaign:
    passed: list[Attempt] = field(default_factory=list)
    not_executed: list[Attempt] = field(default_factory=list)  # At admitted sizes.
    outside: list[Attempt] = field(default_factory=list)  # The data broke an assumption or a requirement.
    failed_as_required: list[Attempt] = field(default_factory=list)
    retried: list[Attempt] = field(default_factory=list)  # Refused, but made again on plainer data.
    finding: Check | None = None  # The first violation, shrunk.
    finding_inputs: dict[str, Any] = field(default_factory=dict)
    ran_out_of_time: bool = False

    def add(self, attempt: Attempt) -> None:
        """File a run that is no finding."""
        check = attempt.check
        if check.ok:
            self.passed.append(attempt)
        elif isinstance(check.error, NoKernelError):
            self.not_executed.append(attempt)
        elif attempt.trial.should_fail and check.error is not None:
            self.failed_as_required.append(attempt)
        else:
            (self.outside if check.violations else self.not_executed).append(attempt)

    @property
    def runs(self) -> int:
        kinds = self.passed, self.not_executed, self.outside, self.failed_as_required
        return sum(map(len, kinds)) + (self.finding is not None)

    @property
    def is_inconclusive(self) -> bool:
        """Whether an operator has no kernel, or the model ran on no input, or only on empty ones."""
        if any(isinstance(attempt.check.error, NoKernelError) for attempt in self.not_executed):
            return True
        return not self.passed or (_any_not_empty(self.not_executed) and not _any_not_empty(self.passed))

    @property
    def ok(self) -> bool:
        return self.finding is None and not self.is_inconclusive


def _any_not_empty(attempts: list[Attempt]) -> bool:
    return any(all(attempt.trial.sizes.values()) for attempt in attempts)


class Explorer:
    def __init__(self, checker: Checker) -> None:
        self.checker = checker
        self.chooser = SizeChooser(checker.result, checker.statements.listed, checker.statements.requires)
        self.maker = InputMaker(checker.result)

    def campaign(
        self, runs: int | None = None, seed: int = 0, progress: Callable[[int, int, Trial], None] | None = None
    ) -> Campaign:
        """Stops at the first violation. Without `runs`, it also stops when time is up, after one run at least."""
        result, time_up, total = Campaign(), time.monotonic() + _DEFAULT_SECONDS, runs or _DEFAULT_RUNS
        if self.checker.crashed_rules:
            return Campaign(finding=Check({}, self.checker.crashed_rules))
        for number, trial in enumerate(itertools.islice(self._trials(Random(seed)), total), 1):
            if progress is not None:
                progress(number, total, trial)
            try:
                attempt = self._with_retries(trial, time_up if runs is None and number > 1 else None, result.retried)
            except OutOfTime:
                result.ran_out_of_time = True
                break
            if self._is_finding(attempt.check):
                shrunk = self._shrunk(attempt)
                result.finding, result.finding_inputs = shrunk.check, self.inputs(shrunk.trial)
                break
            result.add(attempt)
        return result

    def _trials(self, random: Random) -> Iterator[Trial]:
        """What matters most comes first, since a large model has time for few."""

        def trial(sizes: dict[str, int], *styles: str, should_fail: bool = False) -> Trial:
            return Trial(sizes, styles or (random.choice(STYLES),), random.getrandbits(32), should_fail)

        chooser, primes = self.chooser, self.chooser.primes()
        yield from (trial(sizes, "random") for sizes in (chooser.ones(), primes, chooser.smallest))
        yield from (trial(primes, "ones"), trial(primes, "zeros"))
        breaking = (trial(sizes, "ones", should_fail=True) for sizes in chooser.breaking_requirements())
        branching = (trial(sizes, "random") for sizes in chooser.into_branches())
        styled = (trial(primes, style) for style in STYLES[3:])
        for group in itertools.zip_longest(breaking, branching, styled, map(trial, chooser.edges())):
            yield from filter(None, group)
            yield trial(chooser.scattered(random))
        while True:
            yield trial(chooser.scattered(random), *random.sample(STYLES, len(STYLES)))

    def inputs(self, trial: Trial) -> dict[str, Any]:
        return self.maker.make(trial.sizes, trial.styles, trial.seed)

    def _attempt(self, trial: Trial, deadline: float | None) -> Attempt:
        if deadline is not None and time.monotonic() > deadline:
            raise OutOfTime
        try:
            return Attempt(trial, self.checker.check(self.inputs(trial), deadline))
        except ExecutionError as error:
            return Attempt(trial, Check(trial.sizes, [], error))

    def _with_retries(self, trial: Trial, deadline: float | None, retried: list[Attempt]) -> Attempt:
        """We cannot tell all that a model expects of its data, so a refusal gets another try on the plainest."""
        first = self._attempt(trial, deadline)
        if first.check.error is None or trial.should_fail or isinstance(first.check.error, NoKernelError):
            return first
        for styles in [plain for plain in _PLAINEST if plain != trial.styles]:
            again = self._attempt(trial._replace(styles=styles), deadline)
            if again.check.error is None:
                retried.append(first)
                return again
        return first

    def _is_finding(self, check: Check) -> bool:
        if check.error is not None or not check.violations or check.violations[0].kind == "assumption":
            return False
        places = [claim.place for claim in self.checker.result.root.claims if claim.place]
        runtime = self.checker.runtime.name
        lax = {each.label for each in places if (rule := each.frame.rule(each.node)) and rule.lax_runtime == runtime}
        return not any(violation.kind == "requirement" and violation.node in lax for violation in check.violations)

    def _shrunk(self, attempt: Attempt) -> Attempt:
        """The smallest sizes found at which the same node breaks the same kind of claim."""
        deadline, tried = time.monotonic() + _SHRINKING_SECONDS, list[Trial]()
        with suppress(OutOfTime):
            while smaller := self._smaller_finding(attempt, tried, deadline):
                attempt = smaller
        return attempt

    def _smaller_finding(self, attempt: Attempt, tried: list[Trial], deadline: float) -> Attempt | None:
        trial, culprit = attempt.trial, attempt.check.violations[0]
        options = self.chooser.smaller(trial.sizes, admitted=culprit.kind != "requirement")
        smaller = (trial._replace(sizes=sizes, styles=each) for sizes in options for each in (trial.styles, *_PLAINEST))
        for untried in itertools.islice((each for each in smaller if each not in tried), _SHRINKING_RUNS - len(tried)):
            tried.append(untried)
            other = self._attempt(untried, deadline)
            first = other.check.violations[0] if self._is_finding(other.check) else None
            if first and (first.kind, first.node) == (culprit.kind, culprit.node):
                return other
        return None
