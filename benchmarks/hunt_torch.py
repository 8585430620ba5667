"""Hunt for wrong answers in random torch programs.

python benchmarks/hunt_torch.py 0 2000    # seeds 0 to 1,999
python benchmarks/hunt_torch.py 471       # one seed, with its program printed
"""

import argparse
import logging
import multiprocessing
import os
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
os.environ["TORCH_CPP_LOG_LEVEL"] = "ERROR"

import torch

from tests.random_programs.generator import FAMILIES
from tests.random_programs.trial import Outcome, describe, examine


def timed(seed: int, families: list[str] | None, may_export: bool) -> tuple[Outcome, float]:
    began = time.process_time()
    return examine(seed, families, may_export=may_export), time.process_time() - began


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("start", type=int, help="the first seed")
    parser.add_argument("stop", type=int, nargs="?", help="the seed after the last (default: only the first)")
    parser.add_argument("--family", action="append", choices=FAMILIES, help="draw only these kinds of step")
    parser.add_argument("--no-export", action="store_true", help="pass no program through torch.export, which is slow")
    arguments = parser.parse_args()
    logging.disable(logging.CRITICAL)
    torch.set_num_threads(1)
    if arguments.stop is None:
        print(describe(arguments.start, arguments.family))

    seeds = range(arguments.start, arguments.stop or arguments.start + 1)
    tally, failing, crashed, seconds = Counter(), [], [], 0.0
    # Some of torch's kernels crash on odd arguments, so the programs run in a process that can be replaced.
    worker = None
    for seed in seeds:
        worker = worker or ProcessPoolExecutor(1, multiprocessing.get_context("fork"))
        try:
            outcome, spent = worker.submit(timed, seed, arguments.family, not arguments.no_export).result()
        except BrokenProcessPool:
            worker = None
            crashed.append(seed)
            continue
        tally, seconds = tally + outcome.tally, seconds + spent
        if outcome.findings:
            failing.append(seed)
            print(f"seed {seed}: {outcome.findings[0]}", flush=True)
    for kind, count in sorted(tally.items()):
        print(f"{count:>10,}  {kind}")
    print(f"{len(crashed):>10,}  programs that crashed the process", *crashed[:50])
    print(f"{len(seeds) - len(crashed):,} programs in {seconds:.0f} s of CPU; {len(failing)} with a finding")
    return 1 if failing else 0


if __name__ == "__main__":
    sys.exit(main())
