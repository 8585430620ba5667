"""Holding the analysis of one random program against eager torch."""

import random
import warnings
from collections import Counter
from typing import NamedTuple

import torch

import symshape
from symshape.check.checker import Checker
from symshape.frontends.torch.aliasing import effects_of
from symshape.frontends.torch.kernels import to_numpy
from symshape.frontends.torch.loading import program_of
from tests.frontends.torch.aten_calls import EXAMPLE_SIZE
from tests.random_programs.eager import EagerRuntime, Module
from tests.random_programs.generator import Generator

EXPORT_EVERY = 20


class Outcome(NamedTuple):
    findings: list[str]
    tally: Counter


def examine(seed, families=None, *, may_export=True):
    """Every fifth program is analysed with `strict`, and some also go through `torch.export`."""
    outcome = Outcome([], Counter())
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        draft = Generator(seed, families)
        outcome.tally["calls"] += len(draft.body.calls)
        _examine_listing(draft, seed, outcome)
        if may_export and seed % EXPORT_EVERY == 1:
            _examine_export(draft, seed, outcome)
    return outcome


def describe(seed, families=None):
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        draft = Generator(seed, families)
    lines = [f"{name}: {given}" for name, given in draft.inputs.items()]
    for call in draft.body.calls:
        arguments = ", ".join(f"{key}={getattr(value, 'name', value)}" for key, value in call.arguments.items())
        lines.append(f"{', '.join(call.outputs)} = {call.target}({arguments})")
    return "\n".join(lines)


def _feeds(draft, seed):
    chance = random.Random(seed)
    equal = [(size,) * len(draft.letters) for size in (EXAMPLE_SIZE, 0, 1, 3)]
    mixed = [tuple(chance.choice((0, 1, 2, 5)) for _ in draft.letters) for _ in range(2)]
    for at, values in enumerate(dict.fromkeys([*equal, *mixed])):
        sizes = dict(zip(draft.letters, values))
        torch.manual_seed(seed + at)
        yield sizes, [each.tensor(sizes) for each in draft.inputs.values()]


def _examine_listing(draft, seed, outcome):
    program = program_of(draft.listing(), None)
    for result, argument in draft.shared:
        if not effects_of(operator := program.graph.producer(result).operator).shared:
            outcome.findings.append(f"{operator} gave a view of {argument!r}, which is not declared")
    runtime = EagerRuntime(draft.body, program.graph)
    try:
        analysis = symshape.infer(program, strict=seed % 5 == 0)
    except symshape.SymshapeError as error:
        if any(runtime.succeeds(tensors) for _, tensors in _feeds(draft, seed)):
            outcome.findings.append(f"it runs, but is refused: {error}")
        return
    checker = Checker(analysis._result)
    checker.runtime = runtime
    _compare(draft, seed, analysis, draft.body.inputs, checker.check, outcome)


def _examine_export(draft, seed, outcome):
    _, examples = next(_feeds(draft, seed))
    free = [
        {at: torch.export.Dim.AUTO for at, dim in enumerate(x.dims) if isinstance(dim, str)}
        for x in draft.inputs.values()
    ]
    try:
        exported = torch.export.export(Module(draft.body), tuple(examples), dynamic_shapes=(tuple(free),))
        exported.module()(*next(_feeds(draft, seed))[1])
    except Exception:
        outcome.tally["programs that torch.export refused"] += 1
        return
    outcome.tally["programs exported"] += 1
    try:
        # With `strict`, no record of torch's is taken on trust.
        analysis = symshape.infer(exported, strict=True)
    except symshape.SymshapeError as error:
        outcome.findings.append(f"its export runs, but is refused: {error}")
        return
    _compare(draft, seed, analysis, exported.graph_signature.user_inputs, analysis.check, outcome)


def _compare(draft, seed, analysis, names, check, outcome):
    report = analysis.to_dict()
    outcome.findings.extend(
        f"{note['node']}: {note['message']}" for note in report["notes"] if note["kind"] == "internal"
    )
    outcome.tally.update(
        "tensors unknown" if each["shape"] is None else "tensors known" for each in report["values"].values()
    )
    for sizes, tensors in _feeds(draft, seed):
        result = check(dict(zip(names, map(to_numpy, tensors))))
        if result.error is not None or any(each.kind == "assumption" for each in result.violations):
            outcome.tally["runs that fail or break an assumption"] += 1
            continue
        outcome.tally["runs compared"] += 1
        for each in result.violations[:1]:
            call = next((call.target for call in draft.body.calls if each.node in (call.name, *call.outputs)), "")
            outcome.findings.append(f"{each.kind} of {each.node} {call}: {each.claim}, but {each.found}, at {sizes}")
