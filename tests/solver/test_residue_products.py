import pytest

from symshape.expr import Pool, Symbol, parse, to_text
from symshape.solver import Scope


@pytest.mark.parametrize(
    ("text", "simplified"),
    [
        ("H*(W//16) - (H//4)*(W//4)", "0"),
        ("(H//2)*(W//32)", "(H//8)*(W//8)"),
        ("8*(H//4)*(W//4)//(64*(H//16)*(W//16))", "2"),
    ],
)
def test_products_of_two_multiples_have_one_spelling(text, simplified):
    pool = Pool()
    symbols = {name: Symbol(pool, name, 32) for name in "HW"}
    scope = Scope(pool)
    scope.learn(parse("H % 32 == 0 and W % 32 == 0").condition(symbols))
    assert to_text(scope.simplify(parse(text).dim(symbols))) == simplified
