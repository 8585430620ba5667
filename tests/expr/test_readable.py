import random

import pytest

from symshape.expr import Pool, Symbol, parse, to_text
from symshape.expr.readable import readable

POOL = Pool()
SYMBOLS = {name: Symbol(POOL, name) for name in ("batch", "seq", "seq2", "H")}


def dim(text):
    return parse(text).dim(SYMBOLS)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("seq*seq*seq", "seq**3"),
        ("seq*seq2", "seq*seq2"),
        ("(H//2)*(H//2)", "(H//2)**2"),
        ("min(H, seq)*min(H, seq)", "min(seq, H)*min(seq, H)"),
        ("48*batch*seq*seq + 3072*batch*seq + 16*seq*H + 64", "16*seq*(192*batch + 3*batch*seq + H) + 64"),
    ],
)
def test_how_a_formula_reads(text, shown):
    assert readable(dim(text)) == shown


def test_it_parses_back_to_the_same_formula():
    rng = random.Random(0)
    factors = ("batch", "seq", "seq", "seq2", "(H//2)", "(H % 3)", "max(H, 2*seq)", "(H if seq > 4 else 7)", "-8", "6")
    for _ in range(300):
        made = dim(" + ".join("*".join(rng.choices(factors, k=rng.randint(1, 4))) for _ in range(rng.randint(1, 6))))
        assert dim(readable(made)) == dim(readable(to_text(made))) == made
