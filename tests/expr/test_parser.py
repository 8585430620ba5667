import contextlib
import random
import warnings

import pytest

from symshape.errors import SymshapeError
from symshape.expr import evaluate, holds, parse, to_text
from symshape.expr.names import is_symbol_name, respell
from tests.expr.formula_texts import condition_text, free_symbols, python_value, size_text

SPLICES = [
    *"()[]{},:;.=<>!&|~^@*/%+-_ \n\t\0'\"#\\0179abxé\U0001d41a\ud800",
    "**",
    " if ",
    " else ",
    " or ",
    "not ",
    "min(",
    "1e9",
]


def read(text):
    formula = parse(text)
    return (formula.condition if formula.is_condition else formula.dim)(free_symbols())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a = 4", "write =="),
        ("a / 2", "write //"),
        ("a // 0", "divides by zero"),
        ("a & 7 == 0", "take conditions"),
        ("(a or 1) + 1", "take conditions"),
        ("~a", "take conditions"),
        ("a**b", "exponent"),
        ("1.5*a", "use integers"),
        ("1if a else 2", "use integers"),
        ("__import__('os')", "use integers"),
        ("A + 1", "did you mean 'a'"),
        ("9**9**9", "exponent"),
        ("(2**1000)**1000", "bits"),
        pytest.param(str(2**1024), "more than 1024 bits", id="a long literal"),
        ("a" + "//2**1000" * 20, "too large"),
        ("((a + b + c + 1)**16)**16", "too large"),
        ("(" * 500 + "a" + ")" * 500, "cannot read"),
        ("-" * 5000 + "a", "nested too deeply"),
        ("0 < (" * 60 + "a" + ") < 9" * 60, "too large"),
        ("(" * 150 + "a" + " + b)//c" * 150, "nested too deeply"),
        ("abs(b + " * 40 + "a" + ")" * 40, "too large"),
        (" and ".join(f"a != {2 * i}" for i in range(1000)), "joins more than"),
        ("a + " * 9000, "longer than"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_formula_is_refused_with_its_cause(text, message):
    with pytest.raises(SymshapeError, match=message):
        read(text)


@pytest.mark.parametrize("source", [True, 1.5, None, b"a", ["a"]])
def test_only_text_integers_and_sympy_are_formulas(source):
    with pytest.raises(SymshapeError):
        parse(source)


def test_sizes_and_conditions_are_not_taken_for_each_other():
    with pytest.raises(SymshapeError, match="not a condition"):
        parse("a + 1").condition(free_symbols())
    with pytest.raises(SymshapeError, match="a size is needed"):
        parse("a > 1").dim(free_symbols())


@pytest.mark.parametrize("seed", range(4))
def test_mutated_text_is_refused_or_means_what_python_says(seed):
    rng, sizes = random.Random(seed), {"a": 5, "b": -3, "c": 2}
    for _ in range(400):
        text = rng.choice((size_text, condition_text))(rng, depth=2)
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice([*SPLICES, "", text[at:]]) + text[at + rng.randint(0, 2) :]
        with warnings.catch_warnings(action="error"), contextlib.suppress(SymshapeError):
            item = read(text)
            to_text(item)
            if (expected := python_value(" ".join(text.split()), sizes)) is not None and "~" not in text:
                assert (holds if parse(text).is_condition else evaluate)(item, sizes) == expected, text


@pytest.mark.parametrize(
    ("name", "respelled"),
    [("batch", "batch"), ("past + 1", "past_1"), ("3d", "d3d"), ("if", "if_"), ("?", "dim"), ("taken", "taken_2")],
)
def test_a_name_is_respelled_into_an_identifier(name, respelled):
    assert respell(name, {"taken"}) == respelled
    assert is_symbol_name(respelled)
