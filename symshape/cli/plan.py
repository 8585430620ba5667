"""`symshape plan`."""

from __future__ import annotations

import argparse
import json

from symshape.cli import options, syntax
from symshape.errors import SymshapeError
from symshape.memory.budget import budget_of, names_in
from symshape.memory.maximize import plan_within
from symshape.memory.plan import Plan, remarks_of, require_fit
from symshape.memory.planner import Planner

_EXAMPLES = """examples:
  symshape plan model.onnx --dim batch=1..8 --dim seq=1..512
  symshape plan model.onnx --dim seq=1..512 --budget 64MiB --maximize batch
  symshape plan model.onnx --dim batch=1 --budget 1GiB --include weights,inputs --maximize H,W
  symshape plan model.onnx --at batch=2,seq=77
  symshape plan model.onnx --dim batch=1..8 --dim seq=1..512 -o plan.h"""
_FORMAT_BY_SUFFIX = {"json": "json", "csv": "csv", "h": "c"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = _EXAMPLES, argparse.RawDescriptionHelpFormatter
    add = parser.add_argument
    add("model", metavar="MODEL")
    add("--budget", metavar="BYTES", help="exit 1 unless the arena fits: 64MiB, 64MB, 1.5GiB or plain bytes")
    add("--include", action="append", default=[], metavar="PARTS", help="count these against it too: weights,inputs")
    add("--maximize", action=options.Once, metavar="SYMBOLS", help="find the largest that fits: batch, or H,W together")
    add("--at", action="append", default=[], metavar="SIZES", help="the plan for these input sizes: B=2,S=7")
    add("--alignment", type=int, default=64, metavar="BYTES", help="of every offset; a power of two (default: 64)")
    add("--in-place", action="store_true", help="let an elementwise operator overwrite an operand")
    add("--all", action="store_true", help="list every tensor and condition")
    add("--format", choices=("text", "json", "csv", "c"), help="text, unless -o names a .json, .csv or .h file")
    add("--prefix", metavar="NAME", help="of every name in a C header (default: symshape)")
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> int:
    view = arguments.format or _FORMAT_BY_SUFFIX.get((arguments.output or "").rpartition(".")[2].lower(), "text")
    budget = budget_of(arguments.budget, arguments.include)
    if arguments.maximize is not None and budget is None:
        raise SymshapeError("--maximize needs a --budget, such as --budget 64MiB")
    if arguments.prefix is not None and view != "c":
        raise SymshapeError("--prefix is for --format c")
    if arguments.include and budget is None:
        options.tell("warning: --include only matters with a --budget; the total is always given")
    sizes = syntax.sizes(arguments.at)
    planner = Planner(options.analyse(arguments), arguments.alignment, in_place=arguments.in_place)
    with options.progress() as show:
        plan = plan_within(planner, budget, names_in(arguments.maximize), show)
    if arguments.at:
        plan = plan.at(sizes)
    if view in ("csv", "c"):
        require_fit(plan)  # A build must not pick up a plan that does not fit.
    options.emit(arguments, _rendered(plan, view, arguments))
    if view != "text" or arguments.output is not None:
        for note in remarks_of(plan):
            options.tell(f"warning: {note.message}")
    require_fit(plan)
    return 0


def _rendered(plan: Plan, view: str, arguments: argparse.Namespace) -> str:
    if view == "json":
        return json.dumps(plan.to_dict()) + "\n"
    if view == "csv":
        return plan.to_csv()
    if view == "c":
        return plan.to_c("symshape" if arguments.prefix is None else arguments.prefix)
    from symshape.explain.plan_table import plan_sections
    from symshape.explain.wording import Audience

    sections = plan_sections(plan, Audience(command_line=True, everything=arguments.all))
    return options.rendered(arguments, sections) + "\n"
