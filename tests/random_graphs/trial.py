"""One trial: infer a model, run it on its input sets, and collect whatever contradicts the report."""

import random
import traceback
from collections import Counter
from dataclasses import dataclass, field, replace

import onnx

import symshape
from symshape.expr import to_text
from symshape.frontends.onnx.runtimes.onnx_graphs import reads

from .comparisons import COMPARISONS, Checked
from .executor import Frame, Program
from .formulas import formula
from .generator import generate
from .inputs import SYMBOLS, input_sizes
from .oracle import ElementRange, Oracle
from .second_opinion import runs_in_onnxruntime

RELATIONS = ("A <= B", "A == B + 1", "A % 2 == 0", "B % 3 == 1", "A + B <= 9", "A*B <= 20", "A != C", "C >= 2*A")


@dataclass
class Case:
    """`options` are keyword arguments of `symshape.infer`. `comparisons` names the slower ones to make too."""

    model: onnx.ModelProto
    input_sets: list[dict]
    options: dict = field(default_factory=dict)
    comparisons: tuple[str, ...] = ()


@dataclass
class Finding:
    kind: str
    message: str
    feeds: dict


@dataclass
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    tally: Counter = field(default_factory=Counter)


def random_case(seed, families=None):
    """A generated model, with options that admit its first input set."""
    sample, rng, options = generate(seed, families), random.Random(f"options {seed}"), {}
    sizes = input_sizes(sample.model, sample.input_sets[0])
    if rng.random() < 0.3:
        options["strict"] = True
    if rng.random() < 0.5:
        options["dims"] = {
            name: size if rng.random() < 0.15 else (min(size, rng.choice((0, 0, 1, 2))), size + rng.choice((0, 2, 60)))
            for name, size in sizes.items()
            if rng.random() < 0.9
        }
    if rng.random() < 0.15:
        true = [text for text in RELATIONS if formula(text).symbols <= sizes.keys() and formula(text)(sizes)]
        options["assume"] = rng.sample(true, min(2, len(true)))
    case = Case(sample.model, sample.input_sets, options)
    case = with_data_bounds(case, rng) if rng.random() < 0.1 else case
    return replace(case, comparisons=tuple(name for name, each in COMPARISONS.items() if rng.random() < each.share))


def with_data_bounds(case, rng):
    """The case with a size born from data bounded around what the first input set gives it."""
    try:
        oracle = Oracle(symshape.infer(case.model, **case.options).to_dict())
    except Exception:
        return case  # `examine` reports it.
    feeds, run = next(executions(case), (None, None))
    if feeds is not case.input_sets[0]:
        return case
    verdict = oracle.judge(Frame(run.frame.values))
    born = [name for name in verdict.sizes if oracle.report["symbols"][name]["kind"] == "data"]
    if not born or not verdict.admitted:
        return case
    name = rng.choice(born)
    bounds = (verdict.sizes[name] - rng.choice((0, 1, 9)), verdict.sizes[name] + rng.choice((0, 1, 9)))
    assume = [*case.options.get("assume", ()), f"{bounds[0]} <= {name} <= {bounds[1]}"]
    return Case(case.model, case.input_sets, {**case.options, "assume": assume})


def within_options(options, sizes):
    ranges = {name: (x, x) if isinstance(x, int) else x for name, x in options.get("dims", {}).items()}
    in_range = all(low <= sizes[name] <= high for name, (low, high) in ranges.items())
    assumed = map(formula, options.get("assume", ()))
    return in_range and all(condition(sizes) for condition in assumed if condition.symbols <= sizes.keys())


def within_data_bounds(case, runs):
    """A bound may fix its symbol, which then leaves the report; so runs are measured by the report without it."""
    texts = case.options.get("assume", ())
    on_inputs = [text for text in texts if formula(text).symbols <= set(SYMBOLS)]
    if len(on_inputs) == len(texts):
        return runs
    oracle = Oracle(symshape.infer(case.model, **{**case.options, "assume": on_inputs}).to_dict())

    def is_within(run):
        verdict = oracle.judge(Frame(run.frame.values))
        met = (
            condition.symbols <= verdict.sizes.keys() and condition(verdict.sizes) for condition in map(formula, texts)
        )
        return verdict.admitted and all(met)

    return [(feeds, run) for feeds, run in runs if is_within(run)]


def executions(case):
    program = Program(case.model)
    for feeds in case.input_sets:
        if within_options(case.options, input_sizes(case.model, feeds)) and (run := program.attempt(feeds)):
            yield feeds, run


def examine(case, infer=None):
    """Every finding of `case`, and a tally of runs and of how precise the report is."""
    outcome, runs = Outcome(), list(executions(case))
    try:
        runs = within_data_bounds(case, runs)
        analysis = (infer or symshape.infer)(case.model, **case.options)
        report = analysis.to_dict()
    except symshape.ShapeError as error:
        outcome.findings += [Finding("refusal", str(error), feeds) for feeds, run in runs if not run.failed_at]
        return outcome
    except Exception:
        outcome.findings.append(Finding("crash", traceback.format_exc(limit=-4), case.input_sets[0]))
        return outcome

    oracle = Oracle(report, element_ranges(analysis))
    faults = [("internal", str(note)) for note in report.get("notes", ()) if note.get("kind") == "internal"]
    faults += [("undeclared", f"{name} is not among the symbols") for name in oracle.undeclared_symbols()]
    nodes = [(node.name, reads(node), node.output) for node in case.model.graph.node]
    faults += [("unexplained", f"no note says why {name} is unknown") for name in oracle.unexplained(nodes)]
    faults += [("internal", f"the elements of {name} do not fill its shape") for name in misfilled(analysis)]
    if faults:
        outcome.findings += [Finding(*fault, case.input_sets[0]) for fault in faults]
        return outcome
    fates = [judge_run(case, oracle, feeds, run, outcome.findings) for feeds, run in runs]
    outcome.tally.update(fates)
    succeeded = [run for run, fate in zip(runs, fates) if fate == "runs that succeed"]
    for name in case.comparisons if succeeded and not outcome.findings else ():
        outcome.findings += compare(name, Checked(case.model, case.options, analysis, oracle, succeeded))
    made = [name for node in case.model.graph.node for name in node.output]
    if runs:
        outcome.tally += oracle.precision(
            n for n in made if not {"sequence", "optional"} & report["values"].get(n, {}).keys()
        )
    return outcome


def compare(name, checked):
    try:
        return [Finding(name, message, feeds) for message, feeds in COMPARISONS[name].faults(checked)]
    except Exception:
        return [Finding("crash", traceback.format_exc(limit=-4), checked.runs[0][0])]


def misfilled(analysis):
    """Rules and rewrites take it for granted that a tensor with elements has a constant shape."""
    for name, _, x in analysis._result.values() if isinstance(analysis, symshape.Analysis) else ():
        if getattr(x, "data", None) is not None and (x.dims is None or x.size != len(x.data)):
            yield name


def element_ranges(analysis):
    """The ranges that inference keeps for itself, as text. Counts rest on them, but a report leaves them out."""
    values = analysis._result.values() if isinstance(analysis, symshape.Analysis) else ()
    text = lambda dim: None if dim is None else to_text(dim)  # noqa: E731
    return {
        path: ElementRange(text(span.low), text(span.high), span.attained, text(span.repeats))
        for path, _, value in values
        if (span := getattr(value, "span", None))
    }


def judge_run(case, oracle, feeds, run, findings):
    """Add the run's findings, and name what became of it."""
    verdict = oracle.judge(run.frame if run.finished else Frame(run.frame.values))
    if not verdict.admitted:
        return "runs outside an assumption"
    violations = verdict.violations if run.finished else []
    if run.failed_at:
        # If only unused nodes failed, a runtime that deletes them succeeds: all but the requirements still hold.
        unborn = oracle.born_at({node.name for node in case.model.graph.node if node.output[0] not in run.frame.values})
        violations = [v for v in violations if v.kind != "requirement" and unborn.isdisjoint(v.symbols)]
    elif any(v.kind == "requirement" for v in violations) and runs_in_onnxruntime(case.model, feeds) is False:
        return "runs that only numpy accepts"
    findings += [Finding(violation.kind, violation.message, feeds) for violation in violations]
    if not run.failed_at:
        return "runs that succeed"
    return "failures foreseen" if oracle.explains_failure(verdict) else "failures not foreseen"
