"""Formulas as people like to read them, with powers and common factors. JSON keeps the plain syntax of `to_text`."""

from __future__ import annotations

import re
from collections import Counter
from math import gcd

from symshape.errors import SymshapeError
from symshape.expr.atoms import Extremum, Select
from symshape.expr.conditions import Condition
from symshape.expr.division import common_factors
from symshape.expr.parser import parse
from symshape.expr.polynomial import Dim, Expr, Pool, Symbol, all_terms, from_terms
from symshape.expr.printer import to_text

# A formula of up to this many characters is left as a sum of products.
_SHORT = 40
# A name, or a group with no group inside it, times itself. Neither end may be part of a longer name or of a call.
_REPEATED = re.compile(r"(?<![\w)])((?!\d)\w+|\([^()]*\))(?:\*\1(?![\w(]))+")


def readable(item: Dim | Condition | str) -> str:
    """The parser reads the result as the same formula. Text must be as `to_text` gives it."""
    if isinstance(item, str):
        item = _parsed(item)
    text = item if isinstance(item, str) else _factored(item) if isinstance(item, Expr) else to_text(item)
    return _REPEATED.sub(lambda run: f"{run[1]}**{(len(run[0]) + 1) // (len(run[1]) + 1)}", text)


def _parsed(text: str) -> Dim | str:
    if len(text) <= _SHORT:
        return text
    pool = Pool()
    try:
        formula = parse(text)
        return formula.dim({name: Symbol(pool, name) for name in sorted(formula.names, key=text.index)})
    except SymshapeError:
        return text  # A condition, or too long to parse.


def _factored(dim: Dim) -> str:
    """Take out the factor that most terms share, again and again, wherever that shortens the text."""
    plain = to_text(dim)
    if isinstance(dim, int) or len(plain) <= _SHORT:
        return plain
    if isinstance(atom := dim.atom, Extremum):
        return f"{'max' if atom.sign > 0 else 'min'}({', '.join(map(_factored, atom.args))})"
    shared, count = Counter(atom for monomial, _ in dim.terms for atom in dict.fromkeys(monomial)).most_common(1)[0]
    if count < 2:
        return plain
    inside, rest = dim.split(shared)
    assert isinstance(inside, Expr)
    scale = gcd(*[coefficient for _, coefficient in all_terms(inside)])
    outside = shared.expr * scale
    inside = from_terms(dim.pool, {monomial: coefficient // scale for monomial, coefficient in all_terms(inside)})
    while isinstance(inside, Expr) and (more := common_factors(inside)):
        outside, inside = outside * more[0].expr, inside.slope(more[0])
    text = f"{to_text(outside)}*({_factored(inside)})"
    if isinstance(outside, Expr) and outside.atom and not isinstance(outside.atom, Symbol | Extremum):
        text = f"({to_text(outside)})*({_factored(inside)})"
    if rest != 0:
        tail = _factored(rest)
        is_conditional = isinstance(rest, Expr) and isinstance(rest.atom, Select)
        text += f" + ({tail})" if is_conditional else f" + {tail}".replace(" + -", " - ", tail.startswith("-"))
    return min(plain, text, key=len)
