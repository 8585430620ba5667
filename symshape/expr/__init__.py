"""Integer formulas and conditions in an interned normal form. Constructors use only what is true of all integers."""

from symshape.expr.polynomial import Atom, Dim, Expr, Pool, Symbol, by_age, product, size_of, total  # isort: skip
from symshape.expr.atoms import Extremum, Max, Min, Select, maximum, minimum
from symshape.expr.conditions import (
    And,
    Condition,
    Differs,
    Or,
    Predicate,
    Within,
    all_of,
    any_of,
    eq,
    ge,
    gt,
    implies,
    le,
    lt,
    ne,
    negate,
    select,
    within,
)
from symshape.expr.division import FloorDiv, ceildiv, exact_quotient, floordiv
from symshape.expr.evaluation import evaluate, holds, substitute, substitute_condition, symbols_of
from symshape.expr.parser import Formula, parse
from symshape.expr.printer import to_text

__all__ = [
    "And", "Atom", "Condition", "Differs", "Dim", "Expr", "Extremum", "FloorDiv", "Formula", "Max", "Min", "Or", "Pool",
    "Predicate", "Select", "Symbol", "Within", "all_of", "any_of", "by_age", "ceildiv", "eq", "evaluate",
    "exact_quotient", "floordiv", "ge", "gt", "holds", "implies", "le", "lt", "maximum", "minimum", "ne", "negate",
    "parse", "product", "select", "size_of", "substitute", "substitute_condition", "symbols_of", "to_text", "total",
    "within",
]  # fmt: skip
