"""One run of a model, compared with its analysis."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from symshape.check.admission import given_claims, given_on_inputs
from symshape.check.comparison import Comparison, Statements
from symshape.check.results import Check, Observation, Violation
from symshape.check.trace import Bodies, Trace, numpy_dtype
from symshape.errors import SymshapeError, suggestion
from symshape.ir import Declared
from symshape.result import Request, Result
from symshape.runtime.interface import ExecutionError, Observer, RefusedError, Runtime, UndefinedError


class Checker:
    def __init__(self, result: Result, runtime: str | None = None) -> None:
        """`runtime` is the name of one that runs the model's format; by default, the first."""
        self.runtime = open_runtime(result.request, runtime)
        symbols, requires = result.symbols, result.requires
        if (name := self.runtime.name) == result.program.front_end.own_reading and result.second_reading:
            result, requires = result.second_reading, ()
            self.runtime.notes.add(f"where {name} departs from the spec, the shapes were inferred again to follow it")
        self.result = result
        self.statements = Statements(result, symbols, requires)
        assumed = [claim for claim in result.root.claims if claim.kind in ("user", "model", "assumption")]
        self._preconditions = [*requires, *assumed]
        self._bodies = Bodies(result)
        self._unassumed_bodies = _without_assumptions_on_data(result)
        self._other_runtime = cache(self._open_other_runtime)
        self.crashed_rules = [
            Violation("internal", note.place.label if note.place else "", "it should be inferred", note.message, {})
            for note in result.notes
            if note.kind == "internal"
        ]

    @property
    def notes(self) -> list[str]:
        return sorted(self.runtime.notes)

    def check(self, inputs: Mapping[Any, Any], deadline: float | None = None) -> Check:
        """Raises OutOfTime past the `deadline`, a time on the monotonic clock."""
        feeds = self.feeds(inputs)
        if self.crashed_rules:
            return Check({}, self.crashed_rules)
        comparison, trace = Comparison(self.statements), Trace(self._bodies)
        for each in self.result.program.graph.inputs:
            if each.name in feeds:
                trace.value(each.name, feeds[each.name])
        trace.root.settle()
        comparison.inputs(trace.root)
        if comparison.violations:
            return Check(self._sizes(trace), comparison.violations)

        # What the inputs alone decide can explain a failure, even where the runtime shows nothing before it.
        comparison.conditions(trace.root, self._preconditions)
        on_entry, entry_sizes = comparison.violations, self._sizes(trace)
        comparison, trace = Comparison(self.statements), Trace(self._bodies, deadline)
        unassumed = self._unassumed_bodies and Trace(self._unassumed_bodies, also=trace)
        try:
            self.runtime.run(feeds, unassumed or trace)
        except ExecutionError as error:
            trace.root.settle()
            comparison.conditions(trace.root, self._preconditions)
            return Check(entry_sizes | self._sizes(trace), on_entry or comparison.violations, error, notes=self.notes)
        trace.root.settle()
        comparison.everything(trace.root)
        sizes, violations = self._sizes(trace), comparison.violations
        if unassumed:
            unassumed.root.settle()
            erased = self._sizes(unassumed).items() - sizes.items()
            comparison.observations += [Observation(name, size, None, None) for name, size in erased]
            sizes, violations = sizes | self._sizes(unassumed), self._broken_assumptions(unassumed) or violations
        if violations and violations[0].kind != "assumption" and (undefined := self._undefined(trace, feeds)):
            return Check(sizes, [], undefined, notes=self.notes)
        if violations and violations[0].kind == "requirement" and (refusal := self._refusal(feeds)):
            return Check(sizes, violations, refusal, notes=self.notes)
        counts = comparison.claims, comparison.unchecked
        return Check(sizes, violations, None, *counts, self.notes, comparison.observations)

    def _undefined(self, trace: Trace, feeds: Mapping[str, Any]) -> UndefinedError | None:
        """The run's first undefined result. The promise counts it as an error, so such a run contradicts nothing."""
        with contextlib.suppress(ExecutionError):
            if (interpreter := self._other_runtime(self.result.program.front_end.interpreter)) is not None:
                trace = Trace(self._bodies)
                interpreter.run(feeds, trace)
        return trace.first_undefined

    def _refusal(self, feeds: Mapping[str, Any]) -> RefusedError | None:
        """A requirement is false only if the format's referee also runs without it: other runtimes may be laxer."""
        if (referee := self._other_runtime(self.result.program.front_end.referee)) is None:
            return None
        try:
            referee.run(feeds, Observer())
        except RefusedError as error:
            return RefusedError(error.node, error.operator, f"{error.reason} (in {referee.name})")
        except ExecutionError as error:
            self.runtime.notes.add(f"{referee.name} could not say whether it needs a requirement: {error}")
        return None

    def _open_other_runtime(self, name: str) -> Runtime | None:
        is_available = name and name != self.runtime.name and find_spec(name)
        return open_runtime(self.result.request, name) if is_available else None

    def _sizes(self, trace: Trace) -> dict[str, int]:
        return {name: trace.root.sizes[name] for name in self.statements.listed if name in trace.root.sizes}

    def _broken_assumptions(self, unassumed: Trace) -> list[Violation]:
        comparison, claims = Comparison(self.statements), given_claims(self.result, unassumed.bodies.result)
        for activation in unassumed.root.family():
            comparison.conditions(activation, claims)
        return comparison.violations

    def feeds(self, inputs: Mapping[Any, Any]) -> dict[str, Any]:
        if not isinstance(inputs, Mapping):
            raise SymshapeError(f"inputs map each input's name to an array; got a {type(inputs).__name__}")
        declared = {each.name: each for each in self.result.program.graph.inputs}
        feeds = {}
        for key, value in inputs.items():
            name = getattr(key, "name", key)
            if name not in declared:
                raise SymshapeError(f"the model has no input {name!r}{suggestion(str(name), declared)}")
            try:
                feeds[name] = _as_value(value, declared[name].type)
            except (TypeError, ValueError, OverflowError, RuntimeError) as error:
                raise SymshapeError(f"the value given for the input {name!r} is not usable: {error}") from None
        for name, each in declared.items():
            if name not in feeds and each.default is None and each.type.kind != "optional":
                raise SymshapeError(f"no value was given for the input {name!r}, a {self.result.root.values[name]}")
        return feeds


def open_runtime(request: Request, name: str | None) -> Runtime:
    """The runtime called `name`, or the first for the model's format."""
    title, choices = request.program.front_end.title, request.program.front_end.runtimes
    name = next(iter(choices)) if name is None else name
    if name not in choices:
        raise SymshapeError(f"there is no runtime {name!r} for {title} models{suggestion(name, choices)}")
    if find_spec(name) is None:
        raise SymshapeError(f"running the model needs {name}, which is not installed; run `pip install {name}`")
    kernels = {operator: rule.kernel for operator, rule in request.user_rules.items() if rule.kernel}
    try:
        return choices[name](request.program, kernels)
    except ImportError as error:
        raise SymshapeError(f"running the model needs {name} ({error}): pip install {name}") from None


def _as_value(value: Any, declared: Declared) -> Any:
    """Plain Python numbers and lists take the declared dtype; an array keeps its own, which is then checked."""
    inner = declared.inner or Declared(None, None)
    if declared.kind == "optional":
        return None if value is None else _as_value(value, inner)
    if declared.kind == "sequence":
        return [_as_value(item, inner) for item in value]
    if declared.kind == "map":
        return dict(value)
    if value is None:
        raise TypeError("it is None")
    array = np.asarray(value, None if hasattr(value, "dtype") or not declared.dtype else numpy_dtype(declared.dtype))
    return array.astype(str).astype(object) if array.dtype.kind in "SU" else array


def _without_assumptions_on_data(result: Result) -> Bodies | None:
    """An assumption such as `n == 4` erases its symbol from the shapes, so only another analysis can show it broken."""
    kept = given_on_inputs(result)
    return None if len(kept) == len(result.given) else Bodies(result.rerun(assumptions=kept))
