import subprocess
import sys
from pathlib import Path

import pytest

from symshape.cli import main

EXAMPLES = Path(__file__).parents[1] / "examples"
EXPECTED = {
    "nonzero": "bounds: (0, B*S) which is (0, 4096)",
    "unique_consecutive": "one run: {'T': 5, 'u': 4}",
    "plan_memory": "peak: 513*batch*seq",
    "drop_needless_nodes": "NonZero, Gather, Gather; runs: True\nS <= 2048: NonZero, Gather, Slice, Clip, Gather;",
    "compiler_front_end": "one token: (n + past, 16), 65600 bytes, no tail loop\na run agrees: True",
}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_script_prints_what_it_set_out_to_show(name):
    done = subprocess.run([sys.executable, EXAMPLES / f"{name}.py"], capture_output=True, text=True, check=True)
    assert EXPECTED[name] in done.stdout


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.onnxtxt")), ids=lambda path: path.stem)
def test_a_bundled_model_passes_its_check(path):
    assert main(["check", str(path), "--runs", "8", "--rules", str(EXAMPLES / "own_rules.py")]) == 0
