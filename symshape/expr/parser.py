"""Reading formulas. Text is parsed into a tree and walked; it is never evaluated."""

from __future__ import annotations

import ast
import keyword
import operator
import re
import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from symshape.errors import SymshapeError, suggestion
from symshape.expr.atoms import maximum, minimum
from symshape.expr.conditions import (
    Condition,
    Junction,
    Predicate,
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
)
from symshape.expr.division import FloorDiv, ceildiv
from symshape.expr.polynomial import Dim, Symbol, all_terms, size_of, total
from symshape.expr.printer import to_text

# An int, a symbol's name, or (operator, operand, ...).
Tree: TypeAlias = "int | str | tuple[Any, ...]"

LONGEST_TEXT = 20_000
LARGEST_FORMULA = 20_000
_MOST_BITS = 1024
_MOST_PARTS = 200
_DEEPEST = 100  # The solver recurses into a formula, several frames for each level.
_LARGEST_POWER = 16

_OPERATORS: dict[type, str] = {
    ast.Mult: "*", ast.FloorDiv: "//", ast.Mod: "%", ast.Div: "/", ast.Pow: "**", ast.BitAnd: "and", ast.BitOr: "or",
    ast.And: "and", ast.Or: "or", ast.Not: "not", ast.Invert: "not", ast.USub: "neg", ast.UAdd: "+",
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
}  # fmt: skip
# Python's and sympy's spellings, each with its operator and number of arguments (None for two or more).
_FUNCTIONS: dict[str, tuple[str, int | None]] = {
    "min": ("min", None), "max": ("max", None), "Min": ("min", None), "Max": ("max", None),
    "abs": ("abs", 1), "Abs": ("abs", 1), "floor": ("floor", 1), "ceiling": ("ceil", 1), "ceil": ("ceil", 1),
    "Mod": ("%", 2), "Eq": ("==", 2), "Ne": ("!=", 2),
}  # fmt: skip
RELATIONS: dict[str, Callable[[Dim, Dim], Condition]] = {"==": eq, "!=": ne, "<": lt, "<=": le, ">": gt, ">=": ge}
_LOGIC = ("and", "or", "not", "bool")
# Python's own parser would warn about a number that runs into a keyword, as in `1if`.
_FOREIGN = re.compile(r"""[#\\'".]|\b\d\w*(?:and|else|for|i[fns]|not|or)""")
_PLAIN_BOUND = re.compile(r"([A-Za-z_]\w*) ([<>=]=) (0|[1-9]\d{0,18})", re.ASCII)
_SYNTAX = "use integers, names, + - * // %, min, max, comparisons, and, or, not and 'a if c else b'"


class Anchor(NamedTuple):
    """A name in a formula that stands for one axis, or one element, of the value at a path."""

    name: str
    value: str
    at: int
    is_element: bool = False


class Formula(NamedTuple):
    """A parsed formula whose names are not yet bound: it may name a symbol that does not exist yet."""

    text: str
    tree: Tree
    names: frozenset[str]
    anchors: tuple[Anchor, ...] = ()

    def with_sizes(self, sizes: Mapping[str, Dim]) -> Formula:
        """The formula with the size of each anchor in its place."""
        inner = {name: parse(to_text(size)) for name, size in sizes.items()}

        def replaced(tree: Tree) -> Tree:
            if isinstance(tree, tuple):
                return (tree[0], *map(replaced, tree[1:]))
            return inner[tree].tree if isinstance(tree, str) and tree in inner else tree

        names = self.names.difference(inner).union(*[each.names for each in inner.values()])
        return Formula(self.text, replaced(self.tree), names)

    def dim(self, symbols: Mapping[str, Symbol]) -> Dim:
        return self.dim_and_domain(symbols)[0]

    def condition(self, symbols: Mapping[str, Symbol]) -> Condition:
        """True where the formula is defined and holds."""
        condition, domain = self.condition_and_domain(symbols)
        return condition if domain is True else all_of(domain, condition)

    def dim_and_domain(self, symbols: Mapping[str, Symbol]) -> tuple[Dim, Condition]:
        """The size, and the condition under which it divides by no zero."""
        if self.is_condition:
            raise SymshapeError(f"{self.text!r} is a condition, but a size is needed")
        return self._build(_Builder.integer, symbols)

    def condition_and_domain(self, symbols: Mapping[str, Symbol]) -> tuple[Condition, Condition]:
        if not self.is_condition:
            raise SymshapeError(f"{self.text!r} is not a condition; compare it with something, as in 'n <= 4096'")
        return self._build(_Builder.condition, symbols)

    @property
    def is_condition(self) -> bool:
        return _is_condition(self.tree)

    def _build(self, build: Callable[[_Builder, Tree], Any], symbols: Mapping[str, Symbol]) -> tuple[Any, Condition]:
        for name in sorted(name for name in self.names if name not in symbols):
            raise SymshapeError(f"there is no symbol {name!r} (in {self.text!r}){suggestion(name, symbols)}")
        builder = _Builder(symbols)
        try:
            return build(builder, self.tree), builder.domain
        except (_Unreadable, RecursionError) as error:
            raise _unreadable(self.text, error) from None


def parse(source: object) -> Formula:
    """A formula from text, an integer or a sympy object."""
    sympy = sys.modules.get("sympy")
    if isinstance(source, bool):
        raise SymshapeError(
            f"got Python's {source} instead of a condition: == and != on sympy expressions compare their spelling. "
            "Write it as text, such as 'n == 4', or with sympy.Eq and sympy.Ne"
        )
    try:
        if isinstance(source, str):
            text = source.strip().lstrip("\ufeff").strip()
            tree = _from_text(text)
        elif sympy is not None and isinstance(source, sympy.Basic):
            from symshape.expr.sympy_bridge import tree_of

            text, tree = str(source), tree_of(source)
        elif hasattr(source, "__index__"):
            tree = operator.index(source)
            text = str(tree)
        else:
            raise SymshapeError(f"a formula is text, an int or a sympy expression, not {type(source).__name__}")
        return Formula(text, tree, frozenset(_names(tree)))
    except (_Unreadable, RecursionError, TypeError, ValueError) as error:
        raise _unreadable(source if isinstance(source, str) else type(source).__name__, error) from None


class _Unreadable(Exception):
    pass


def _unreadable(text: str, error: Exception) -> SymshapeError:
    reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
    return SymshapeError(f"cannot read the formula {text[:80] + '...' * (len(text) > 80)!r}: {reason}")


def _from_text(text: str) -> Tree:
    if len(text) > LONGEST_TEXT:
        raise _Unreadable(f"it is longer than {LONGEST_TEXT} characters")
    # Most assumptions are plain bounds, and a model may have thousands.
    if (bound := _PLAIN_BOUND.fullmatch(text)) and not keyword.iskeyword(bound[1]):
        return (bound[2], bound[1], int(bound[3]))
    if _FOREIGN.search(text):
        raise _Unreadable(_SYNTAX)
    try:
        return _from_syntax(ast.parse(" ".join(text.split()), mode="eval").body)
    except SyntaxError as error:
        hint = "; write == to compare" if "=" in text and not any(sign + "=" in text for sign in "<>=!") else ""
        raise _Unreadable(f"{error.msg}{hint}" if text else "it is empty") from None
    except MemoryError:
        raise RecursionError from None


def _from_syntax(node: ast.AST) -> Tree:
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Constant) and isinstance(value := node.value, int):
        if value.bit_length() > _MOST_BITS:
            raise _Unreadable(f"a number in it has more than {_MOST_BITS} bits")
        return ("bool", int(value)) if isinstance(value, bool) else value
    match node:
        case ast.BinOp(op=ast.Add() | ast.Sub()):
            # A loop, because a long sum nests to the left.
            terms: list[Tree] = []
            while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
                term = _from_syntax(node.right)
                terms.append(term if isinstance(node.op, ast.Add) else ("neg", term))
                node = node.left
            return ("+", _from_syntax(node), *terms)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _operation(op, left, right)
        case ast.UnaryOp(op=unary, operand=operand):
            return _operation(unary, operand)
        case ast.BoolOp(op=logic, values=values):
            return _operation(logic, *values)
        case ast.Compare(left=left, ops=ops, comparators=others) if all(type(op) in _OPERATORS for op in ops):
            operands = [_from_syntax(part) for part in (left, *others)]
            links = [(_OPERATORS[type(op)], a, b) for op, a, b in zip(ops, operands, operands[1:])]
            return ("and", *links) if len(links) > 1 else links[0]
        case ast.IfExp(test=test, body=body, orelse=orelse):
            return ("if", *map(_from_syntax, (test, body, orelse)))
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if name in _FUNCTIONS and args:
            function, count = _FUNCTIONS[name]
            if len(args) == count or (count is None and len(args) > 1):
                return (function, *map(_from_syntax, args))
    raise _Unreadable(_SYNTAX)


def _operation(op: ast.AST, *operands: ast.AST) -> Tree:
    trees = [_from_syntax(operand) for operand in operands]
    # To Python, `n & 7` and `n or 1` are numbers, so reading them as conditions would change their meaning.
    if isinstance(op, ast.boolop | ast.BitAnd | ast.BitOr | ast.Invert) and not all(map(_is_condition, trees)):
        raise _Unreadable("and, or, &, | and ~ take conditions, such as (n > 0), not numbers")
    return (_OPERATORS[type(op)], *trees)


def _is_condition(tree: Tree) -> bool:
    if not isinstance(tree, tuple):
        return False
    return all(map(_is_condition, tree[2:])) if tree[0] == "if" else tree[0] in RELATIONS or tree[0] in _LOGIC


def _names(tree: Tree) -> list[str]:
    nodes, level = [tree], [tree]
    for _ in range(_DEEPEST):
        level = [operand for node in level if isinstance(node, tuple) for operand in node[1:]]
        if not level:
            break
        nodes += level
        if len(nodes) > 2 * LARGEST_FORMULA:  # Each chained comparison doubles its middle operands.
            raise _Unreadable("it is too large")
    else:
        raise _Unreadable("it is nested too deeply")
    return [node for node in nodes if isinstance(node, str)]


class _Builder:
    """Turns a tree into the normal form, and gathers in `domain` what its divisors must meet."""

    def __init__(self, symbols: Mapping[str, Symbol]) -> None:
        self.symbols = symbols
        self.domain: Condition = True
        self.reached: Condition = True

    def condition(self, tree: Tree) -> Condition:
        match tree:
            case ("bool", value):
                return bool(value)
            case ("not", operand):
                return negate(self.condition(operand))
            case ("and" | "or" as word, *operands):
                result: Condition = word == "and"
                for operand in operands:
                    part = self._when(result if word == "and" else negate(result), self.condition, operand)
                    result = all_of(result, part) if word == "and" else any_of(result, part)
                return result
            case (relation, left, right) if relation in RELATIONS:
                (a, j), (b, k) = self.ratio(left), self.ratio(right)
                if not (isinstance(j, int) and isinstance(k, int)):
                    raise _Unreadable("write // to divide by a symbol")
                return RELATIONS[relation](a * k, b * j)
        return ne(self.integer(tree), 0)

    def integer(self, tree: Tree) -> Dim:
        numerator, denominator = self.ratio(tree)
        if denominator != 1:
            raise _Unreadable("it may not be a whole number; write // instead of /")
        return numerator

    def ratio(self, tree: Tree) -> tuple[Dim, Dim]:
        """Numerator and denominator, since sympy writes `a//k` as `floor(a/k)`. A constant denominator is positive."""
        if not isinstance(tree, tuple):
            return self.symbols[tree].expr if isinstance(tree, str) else tree, 1
        match tree:
            case ("neg", operand):
                a, j = self.ratio(operand)
                return -a, j
            case ("+", *operands):
                ratios = [self.ratio(operand) for operand in operands]
                if all(k == 1 for _, k in ratios):
                    return total([b for b, _ in ratios]), 1
                a, j = 0, 1
                for b, k in ratios:
                    a, j = _times(a, k) + _times(b, j), _times(j, k)
                return a, j
            case ("*", *operands):
                a, j = 1, 1
                for b, k in map(self.ratio, operands):
                    a, j = _times(a, b), _times(j, k)
                return a, j
            case ("/", left, right):
                (a, j), (b, k) = self.ratio(left), self.ratio(right)
                sign = -1 if isinstance(self._divisor(b), int) and lt(b, 0) else 1
                return _times(a, k) * sign, _times(j, b) * sign
            case ("**", base, exponent):
                return _power(self.integer(base), self.integer(exponent)), 1
        result = self._function(tree)
        if size_of(result) > LARGEST_FORMULA or _has_huge_divisor(result):
            raise _Unreadable("it is too large")
        return result, 1

    def _function(self, tree: tuple[Any, ...]) -> Dim:
        match tree:
            case ("//" | "%" as sign, left, right):
                a, k = self.integer(left), self._divisor(self.integer(right))
                return a // k if sign == "//" else a - _times(k, a // k)
            case ("floor" | "ceil" as rounding, operand):
                a, k = self.ratio(operand)
                return a // k if rounding == "floor" else ceildiv(a, k)
            case ("min" | "max" as which, *operands):
                return (minimum if which == "min" else maximum)(*map(self.integer, operands))
            case ("abs", operand):
                return maximum(a := self.integer(operand), -a)
            case ("if", test, then, otherwise):
                taken = self.condition(test)
                arms = self._when(taken, self.integer, then), self._when(negate(taken), self.integer, otherwise)
                return select(taken, *arms)
        return select(self.condition(tree), 1, 0)

    def _when(self, guard: Condition, build: Callable[[Tree], Any], tree: Tree) -> Any:
        outer = self.reached
        self.reached = all_of(outer, guard)
        if any(isinstance(part, Junction) and len(part.parts) > _MOST_PARTS for part in (self.reached, self.domain)):
            raise _Unreadable(f"it joins more than {_MOST_PARTS} conditions")
        result = build(tree)
        self.reached = outer
        if isinstance(result, Predicate) and result.size > LARGEST_FORMULA:
            raise _Unreadable("it is too large")
        return result

    def _divisor(self, dim: Dim) -> Dim:
        if dim == 0:
            raise _Unreadable("it divides by zero")
        if not isinstance(dim, int):
            self.domain = all_of(self.domain, implies(self.reached, ne(dim, 0)))
        return dim


def _has_huge_divisor(dim: Dim) -> bool:
    # Nested divisions merge, and multiply their divisors.
    quotients = () if isinstance(dim, int) else [atom for atom in dim.atoms() if isinstance(atom, FloorDiv)]
    return any(isinstance(k := atom.denominator, int) and k.bit_length() > _MOST_BITS for atom in quotients)


def _times(a: Dim, b: Dim) -> Dim:
    if a == 1 or b == 1:
        return b if a == 1 else a
    if size_of(a) * len(all_terms(b)) + size_of(b) * len(all_terms(a)) > LARGEST_FORMULA:
        raise _Unreadable("it is too large when multiplied out")
    return _checked(a * b)


def _checked(dim: Dim) -> Dim:
    for _, coefficient in all_terms(dim):
        if coefficient.bit_length() > _MOST_BITS:
            raise _Unreadable(f"a number in it has more than {_MOST_BITS} bits")
    return dim


def _power(base: Dim, exponent: Dim) -> Dim:
    most = _MOST_BITS if isinstance(base, int) else _LARGEST_POWER
    if not (isinstance(exponent, int) and 0 <= exponent <= most):
        raise _Unreadable(f"an exponent must be a number from 0 to {most}")
    if isinstance(base, int):
        return _checked(base**exponent)
    result: Dim = 1
    for _ in range(exponent):
        result = _times(result, base)
    return result
