import gc
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import symshape
from tests.texts import model


def reshaper(width):
    return model(
        f"(float[B, S, {width}] x) => (y) <int64[2] to = {{-1, {width}}}>", "rows = Reshape(x, to) y = NonZero(rows)"
    )


def test_importing_the_package_loads_no_dependency():
    script = "import sys, symshape; print(sorted({'numpy', 'onnx', 'sympy', 'z3'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


def test_every_public_name_is_there():
    assert [getattr(symshape, name).__name__ for name in symshape.__all__] == symshape.__all__


def test_threads_each_get_their_own_answer():
    def most(width):
        analysis = symshape.infer(reshaper(width), dims={"B": (1, 8), "S": (1, 4)})
        return analysis.to_dict()["symbols"]["n"]["max"], analysis.decide(f"n*n <= {(32 * width) ** 2}")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(most, range(1, 41))) == [(32 * width, True) for width in range(1, 41)]
    assert gc.isenabled()


def test_nothing_outlives_its_analysis():
    analysis = symshape.infer(reshaper(3))
    analysis.to_dict(), analysis.shape("y"), analysis.decide("n <= 5")
    run = weakref.ref(analysis._result)
    del analysis
    gc.collect()
    assert run() is None
