"""How long planning takes beside inference, and how tight the plans are.

    python benchmarks/planning.py MODEL.onnx ... [--bound 64] [--repeats 5]

Every size that a model leaves unbounded is capped at `--bound`. Times are the least CPU time over the repeats, each on
a fresh analysis. The exit status is 1 if a model of a thousand nodes or more takes over five times as long to plan as
to infer.
"""

import argparse
import gc
import re
import sys
import time

import onnx

import symshape

MOST_RATIO = 5
LARGE = 1000


def bounds_for(model, bound):
    dims = {}
    while True:
        notes = symshape.infer(model, dims=dims).plan().to_dict()["notes"]
        named = [re.search(r"--dim (\w+)=", note["message"]) for note in notes if note["kind"] == "unbounded"]
        fresh = [match[1] for match in named if match and match[1] not in dims]
        if not fresh:
            return dims
        dims[fresh[0]] = (None, bound)


def timed(work, *arguments, **options):
    gc.collect()
    start = time.process_time()
    return work(*arguments, **options), time.process_time() - start


def measure(model, dims):
    """The seconds for inference, the plan, the report and the plan's JSON; and that JSON."""
    analysis, inferring = timed(symshape.infer, model, dims=dims)
    plan, planning = timed(lambda: (plan := analysis.plan(), plan.peak_bytes)[0])
    _, reporting = timed(analysis.to_dict)
    document, writing = timed(plan.to_dict)
    return (inferring, planning, reporting, writing), document


def dynamic_gap(model, dims, document):
    """How far above its own lower bound the plan is at about half of the worst sizes, or None if they do not run."""
    analysis = symshape.infer(model, dims=dims)
    symbols, worst = analysis.to_dict()["symbols"], document["peak"]["sizes"] or {}
    half = {
        name: (worst.get(name, entry["max"] or 2) + 1) // 2
        for name, entry in symbols.items()
        if entry["kind"] == "input"
    }
    try:
        return gap(analysis.plan().at(half).to_dict())
    except symshape.SymshapeError:
        return None


def gap(document):
    return document["arena_bytes"] / document["lower_bound_bytes"] - 1 if document["arena_bytes"] else None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--bound", type=int, default=64)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print(f"{'nodes':>6}{'infer ms':>10}{'plan ms':>9}{'ratio':>7}{'with JSON':>11}{'gap':>8}{'at half':>9}  model")
    too_slow = False
    for path in options.models:
        model = onnx.load(path, load_external_data=False)
        try:
            dims = bounds_for(model, options.bound)
        except symshape.ShapeError:
            print(f"{path} does not run with sizes up to {options.bound}; raise --bound")
            continue
        times, documents = zip(*[measure(model, dims) for _ in range(options.repeats)])
        inferring, planning, reporting, writing = map(min, zip(*times))
        ratio, with_json = planning / inferring, (planning + writing) / (inferring + reporting)
        gaps = [
            "-" if each is None else f"{each:.2%}"
            for each in (gap(documents[0]), dynamic_gap(model, dims, documents[0]))
        ]
        nodes = len(model.graph.node)
        print(
            f"{nodes:6}{inferring * 1e3:10.1f}{planning * 1e3:9.1f}{ratio:7.1f}{with_json:11.1f}"
            f"{gaps[0]:>8}{gaps[1]:>9}  {path}"
        )
        too_slow |= nodes >= LARGE and max(ratio, with_json) > MOST_RATIO
    return int(too_slow)


if __name__ == "__main__":
    sys.exit(main())
