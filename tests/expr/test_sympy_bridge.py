import pickle
import random

import numpy as np
import pytest
import sympy

from symshape.errors import SymshapeError
from symshape.expr import evaluate, holds, parse
from symshape.expr.sympy_bridge import to_sympy
from tests.expr.formula_texts import NAMES, condition_text, free_symbols, python_value, size_text

a, b, c = SYMBOLS = sympy.symbols(NAMES)


@pytest.mark.parametrize("seed", range(40))
def test_an_exported_formula_keeps_pythons_value(seed):
    rng, symbols = random.Random(seed), free_symbols()
    text = size_text(rng, guarded=True) if seed % 4 else condition_text(rng, guarded=True)
    build, value = ("dim", evaluate) if seed % 4 else ("condition", holds)
    exported = to_sympy(getattr(parse(text), build)(symbols))
    assert sympy.latex(exported)
    reread = [getattr(parse(source), build)(symbols) for source in (exported, str(exported))]
    spellings = [exported, pickle.loads(pickle.dumps(exported)), exported.rewrite(sympy.floor)]
    functions = [sympy.lambdify(SYMBOLS, exported, module) for module in ("math", "numpy")]
    for point in [(0, 0, 0), *[[rng.randint(-6, 9) for _ in NAMES] for _ in range(3)]]:
        sizes = dict(zip(NAMES, point))
        expected = python_value(text, sizes)
        assert [value(item, sizes) for item in reread] == [expected] * 2
        assert [spelling.subs(dict(zip(SYMBOLS, point))) for spelling in spellings] == [expected] * 3
        assert [function(*point) for function in functions] == [expected] * 2


def test_numpy_evaluates_a_guarded_division_over_arrays():
    exported = to_sympy(parse("0 if b == 0 else min(a//b, 3)").dim(free_symbols()))
    assert sympy.lambdify((a, b), exported, "numpy")(np.array([7, 7, 7]), np.array([0, 1, 3])).tolist() == [0, 3, 2]


@pytest.mark.parametrize(
    ("stock", "text"),
    [
        (sympy.floor((a - 2) / 3), "(a - 2)//3"),
        (sympy.ceiling(a / 4), "(a + 3)//4"),
        (sympy.floor(a / b), "a//b"),
        (sympy.Mod(a, 4), "a % 4"),
        (sympy.Max(a, 2 * b) + a**2, "max(a, 2*b) + a*a"),
        (sympy.Piecewise((a, b > 2), (c, True)), "a if b > 2 else c"),
        (sympy.Symbol("a", positive=True, integer=True), "a"),
    ],
)
def test_stock_sympy_is_read(stock, text):
    symbols = free_symbols()
    assert parse(stock).dim(symbols) is parse(text).dim(symbols)


@pytest.mark.parametrize("stock", [sympy.sqrt(a), a / 2, sympy.Float(1.5) * a, sympy.oo, sympy.sin(a)])
def test_sympy_that_is_not_integer_arithmetic_is_refused(stock):
    with pytest.raises(SymshapeError):
        parse(stock).dim(free_symbols())
