"""Hunt for wrong answers in random graphs.

python benchmarks/hunt.py 0 100000 --log hunt.jsonl    # seeds 0 to 99,999; run it again to resume
python benchmarks/hunt.py 4711 --reduce                # one seed, cut down to a few nodes
python benchmarks/hunt.py 0 2000 --openvino            # converted to IR, and run on the CPU plugin
python benchmarks/hunt.py 0 2000 --static              # beside their static forms, if data decides a size
"""

import argparse
import json
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.random_graphs.comparisons import COMPARISONS
from tests.random_graphs.openvino_trial import examine_in_openvino
from tests.random_graphs.recipes import FAMILIES
from tests.random_graphs.reducer import describe, reduce_case
from tests.random_graphs.static_trial import examine_static, static_case
from tests.random_graphs.trial import examine, random_case

BATCH = 500
PRECISION = ("exact", "related", "unknown")


def hunt(seeds: range, arguments: argparse.Namespace) -> dict:
    tally, failing, began = Counter(), [], time.process_time()
    judge = examine_static if arguments.static else examine_in_openvino if arguments.openvino else examine
    for seed in seeds:
        case = random_case(seed, arguments.family)
        if arguments.compare:
            case = replace(case, comparisons=tuple(arguments.compare))
        if arguments.static:
            case = static_case(case, seed)
        outcome = judge(case)
        tally += outcome.tally
        if outcome.findings:
            failing.append(seed)
            finding = outcome.findings[0]
            text = f"{finding.kind}: {finding.message}"
            if arguments.reduce:
                text = describe(*reduce_case(case, finding, judge))
            print(f"seed {seed}: {text}", flush=True)
    seconds = round(time.process_time() - began, 1)
    return {"start": seeds.start, "stop": seeds.stop, "failing": failing, "tally": tally, "seconds": seconds}


def summarize(batches: list[dict]) -> int:
    """Print the totals, and give the number of graphs with a finding."""
    tally = sum((Counter(batch["tally"]) for batch in batches), Counter())
    graphs = sum(batch["stop"] - batch["start"] for batch in batches)
    failing = [seed for batch in batches for seed in batch["failing"]]
    tensors = sum(tally[kind] for kind in PRECISION)
    for kind, count in sorted(tally.items()):
        print(f"{count:>10,}  " + (f"{kind} tensors ({count / tensors:.1%})" if kind in PRECISION else kind))
    seconds = sum(batch["seconds"] for batch in batches)
    print(f"{graphs:,} graphs in {seconds:.0f} s of CPU; {len(failing)} with a finding", *failing[:50])
    return len(failing)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("start", type=int, help="the first seed")
    parser.add_argument("stop", type=int, nargs="?", help="the seed after the last (default: only the first)")
    parser.add_argument("--family", action="append", choices=FAMILIES, help="draw only from these recipes")
    parser.add_argument("--compare", action="append", choices=COMPARISONS, help="make this comparison on every graph")
    parser.add_argument("--reduce", action="store_true", help="print each failing graph, cut down")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--openvino", action="store_true", help="judge the graphs that OpenVINO converts, as IR")
    mode.add_argument("--static", action="store_true", help="run each graph beside its static form")
    parser.add_argument("--log", type=Path, help="record each batch of seeds here, and skip those recorded")
    arguments = parser.parse_args()

    lines = arguments.log.read_text().splitlines() if arguments.log and arguments.log.exists() else []
    recorded = {(batch["start"], batch["stop"]): batch for batch in map(json.loads, lines)}
    stop, batches = arguments.stop or arguments.start + 1, []
    for start in range(arguments.start, stop, BATCH):
        span = (start, min(start + BATCH, stop))
        batches.append(recorded.get(span) or hunt(range(*span), arguments))
        if arguments.log and span not in recorded:
            with arguments.log.open("a") as log:
                print(json.dumps(batches[-1]), file=log)
    return 1 if summarize(batches) else 0


if __name__ == "__main__":
    sys.exit(main())
