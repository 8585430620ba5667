import pytest
from hypothesis import assume, given, settings

from symshape.errors import SymshapeError
from symshape.expr import (
    ceildiv,
    evaluate,
    exact_quotient,
    holds,
    negate,
    parse,
    product,
    substitute,
    substitute_condition,
    to_text,
    total,
)
from tests.expr.formula_texts import condition_texts, free_symbols, points, python_value, size_texts

quickly = settings(max_examples=120, deadline=None, derandomize=True, database=None)


def built(text, symbols):
    formula = parse(text)
    try:
        return (formula.condition_and_domain if formula.is_condition else formula.dim_and_domain)(symbols)
    except SymshapeError as error:
        assume("divides by zero" not in str(error))
        raise


@quickly
@given(size_texts, points)
def test_a_size_has_pythons_value_and_so_has_its_text(text, points):
    symbols = free_symbols()
    dim, domain = built(text, symbols)
    reread = parse(to_text(dim)).dim(symbols)
    for sizes in points:
        expected = python_value(text, sizes)
        assert holds(domain, sizes) == (expected is not None)
        if expected is not None:
            assert evaluate(dim, sizes) == evaluate(reread, sizes) == python_value(to_text(dim), sizes) == expected
            assert substitute(dim, {symbols[name]: size for name, size in sizes.items()}) == expected


@quickly
@given(condition_texts, points)
def test_a_condition_has_pythons_truth_and_so_has_its_text(text, points):
    symbols = free_symbols()
    condition, domain = built(text, symbols)
    reread = parse(to_text(condition)).condition(symbols)
    for sizes in points:
        expected = python_value(text, sizes)
        assert holds(domain, sizes) == (expected is not None)
        if expected is not None:
            assert holds(condition, sizes) == expected != holds(negate(condition), sizes)
            # The parts of an `or` are printed in their own order, so Python may meet a division by zero sooner.
            if (printed := python_value(to_text(condition), sizes)) is not None:
                assert printed == holds(reread, sizes) == expected
            assert substitute_condition(condition, {symbols[name]: size for name, size in sizes.items()}) is expected


@quickly
@given(size_texts, size_texts, points)
def test_the_other_constructors_agree_with_python(first, second, points):
    symbols = free_symbols()
    (x, _), (y, _) = built(first, symbols), built(second, symbols)
    for sizes in points:
        i, j = python_value(first, sizes), python_value(second, sizes)
        if i is not None and j is not None:
            assert evaluate(total([x, y, 3]), sizes) == i + j + 3
            assert evaluate(product([x, -2, y]), sizes) == -2 * i * j
            if j:
                assert evaluate(ceildiv(x, y), sizes) == -(-i // j)
            if (quotient := exact_quotient(x * y, y)) is not None:
                assert evaluate(quotient, sizes) * j == i * j
            if (composed := python_value(first, sizes | {"a": j})) is not None:
                assert evaluate(substitute(x, {symbols["a"]: y}), sizes) == composed


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("((((a + 1)//2 + 1)//2 + 1)//2 + 1)//2", "(a + 15)//16"),
        ("a//8*8 + a % 8", "a"),
        ("max(a - 1, 0) + 1", "max(a, 1)"),
        ("3*c*(a//4 + 1)*(b//4 + 1)", "3*(a//4 + 1)*(b//4 + 1)*c"),
        ("7 % a", "7 % a"),
        ("a - 4*(a//4)", "a % 4"),
        ("(a - 3)//2 + 1", "(a - 1)//2"),
        ("(a*b*768)//(a*64)", "12*b"),
        ("min(a, min(b, a + 1))", "min(a, b)"),
        ("a if a > b else b", "max(a, b)"),
        ("a if a == b else b", "b"),
        ("a if b == 0 else a % b", "a if b == 0 else a % b"),
        ("2*a < 2*b + 1", "b >= a"),
        ("a//4 >= 2", "a >= 8"),
        ("a >= 1 and a <= 4", "1 <= a <= 4"),
        ("a < 3 or a > 3", "a != 3"),
        ("a*b == 0", "a == 0 or b == 0"),
        ("2*(a//2) == a", "a % 2 == 0"),
        ("(a + 3) % 32 <= 3", "(a + 3) % 32 <= 3"),
        ("2 <= a % 8 <= 5", "2 <= a % 8 <= 5"),
        ("a//b > 1 and b != 0", "b != 0 and a//b >= 2"),
    ],
)
def test_a_formula_prints_as_a_person_would_write_it(text, printed):
    assert to_text(built(text, free_symbols())[0]) == printed


def test_equal_formulas_are_one_object_in_whatever_order_they_were_built():
    symbols = free_symbols()
    x, y = (parse(text).dim(symbols) for text in ("max(a - 1, 0)", "max(a - 2, 0)"))
    assert x * y is y * x
    assert x + y is y + x


def test_a_symbolic_size_has_no_truth_value():
    with pytest.raises(TypeError, match="decide"):
        bool(free_symbols()["a"].expr)
