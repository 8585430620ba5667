"""Respelling torch's formulas as ours. They come as sympy's `srepr` or as Python, and are parsed, never evaluated."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Callable

_LONGEST_TEXT = 10_000
_SIGNS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
    ast.And: "and", ast.Or: "or", ast.Not: "not", ast.USub: "-",
}  # fmt: skip
_INFIX = {
    "Add": "+", "Mul": "*", "FloorDiv": "//", "CleanDiv": "//", "Mod": "%", "PythonMod": "%", "Pow": "**",
    "PowByNatural": "**", "IntTrueDiv": "/", "FloatTrueDiv": "/", "Rational": "/",
}  # fmt: skip
_FUNCTIONS = {
    **dict.fromkeys(("Integer", "Identity", "ToFloat", "sym_float", "float"), ""),
    **dict.fromkeys(("Max", "max", "sym_max"), "max"),
    **dict.fromkeys(("Min", "min", "sym_min"), "min"),
    **dict.fromkeys(("Abs", "abs"), "abs"),
    **dict.fromkeys(("FloorToInt", "floor"), "floor"),
    **dict.fromkeys(("CeilToInt", "ceil", "ceiling"), "ceil"),
}
_ROUNDINGS = ("floor", "ceil", "trunc")  # How the names begin of the functions that give a whole number.

# Our text for one of torch's symbols, or None if there is none.
Symbols = Callable[[str], "str | None"]
# The same for `L['x']['y'].size()[1]`, given as ("x_y", 1), and for an integer input, whose axis is None.
Sizes = Callable[[str, "int | None"], "str | None"]
# Python's parser warns of an odd escape, and of a number that runs into a keyword. torch writes neither.
_WARNED_OF = re.compile(r"\\|\b\d[\w.]*(?:and|else|for|i[fns]|not|or)")


class _Foreign(Exception):
    """Our formulas cannot say it."""


def translate(text: str, symbols: Symbols, sizes: Sizes = lambda name, axis: None) -> str | None:
    if len(text) > _LONGEST_TEXT or _WARNED_OF.search(text):
        return None
    try:
        tree = ast.parse(text, mode="eval").body
        return _Translator(symbols, sizes).text(tree)
    except (_Foreign, SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
        return None


class _Translator:
    def __init__(self, symbols: Symbols, sizes: Sizes) -> None:
        self.symbols = symbols
        self.sizes = sizes

    def text(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(value=int(number)):
                return str(number)
            case ast.Constant(value=float(real)):
                return _fraction(real)
            case ast.Call(func=ast.Name(id="Float"), args=[ast.Constant(value=str(digits))]):
                return _fraction(float(digits))
            case ast.Name(id=name) | ast.Call(func=ast.Name(id="Symbol"), args=[ast.Constant(value=str(name))]):
                return _given(self.symbols(name))
            case ast.Subscript(
                value=ast.Call(func=ast.Attribute(value=tensor, attr="size")), slice=ast.Constant(value=int(axis))
            ):
                return _given(self.sizes(_input_name(tensor), axis))
            case ast.Subscript():
                return _given(self.sizes(_input_name(node), None))
            case ast.BinOp(left=left, op=sign, right=right):
                return self._joined(_SIGNS.get(type(sign)), [left, right])
            case ast.Compare(left=left, ops=[relation], comparators=[right]):
                return self._joined(_SIGNS.get(type(relation)), [left, right])
            case ast.BoolOp(op=logic, values=values):
                return self._joined(_SIGNS.get(type(logic)), values)
            case ast.UnaryOp(op=unary, operand=operand):
                return f"({_given(_SIGNS.get(type(unary)))} {self.text(operand)})"
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=args) if args:
                return self._applied(name, args)
        raise _Foreign

    def _joined(self, sign: str | None, operands: list[ast.expr]) -> str:
        # Our quotients are exact, and in floats `2/49*49 < 2`. One rounded quotient may still be added or compared:
        # if the exact result is whole, or is a tie, the quotient was exact too.
        if sum(map(_is_rounded, operands)) > (0 if sign in ("*", "/", "//", "%", "**") else 1):
            raise _Foreign
        return "(" + f" {_given(sign)} ".join(map(self.text, operands)) + ")"

    def _applied(self, name: str, args: list[ast.expr]) -> str:
        if name in _INFIX:
            return self._joined(_INFIX[name], args)
        inner = ", ".join(map(self.text, args))
        # With no minus in it, a formula in sizes is not negative, so truncating it is flooring it.
        floors = name in ("TruncToInt", "trunc") and "-" not in inner
        return f"{'floor' if floors else _given(_FUNCTIONS.get(name))}({inner})"


def _is_rounded(node: ast.AST) -> bool:
    """Whether it is a float that a division may have rounded."""
    match node:
        case ast.Compare():
            return False
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name.lower().startswith(_ROUNDINGS):
            return False
        case ast.BinOp(op=ast.Div(), right=by) | ast.Call(ast.Name(id="IntTrueDiv" | "FloatTrueDiv"), [_, by]):
            if not _is_power_of_two(by):
                return True
    return any(map(_is_rounded, ast.iter_child_nodes(node)))


def _is_power_of_two(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value=int(number) | float(number) | str(number)):
            return math.frexp(float(number))[0] == 0.5
        case ast.Call(func=ast.Name(id="Integer" | "Float"), args=[digits]):
            return _is_power_of_two(digits)
    return False


def _fraction(real: float) -> str:
    """Only a short binary fraction multiplies a size without rounding."""
    numerator, denominator = real.as_integer_ratio()
    if denominator > 4096:
        raise _Foreign
    return f"({numerator}/{denominator})"


def _input_name(node: ast.expr) -> str:
    """torch names a nested input by its keys, in lower case: `L['cache'][0]` is `cache_0`."""
    match node:
        case ast.Subscript(value=ast.Name(id="L"), slice=ast.Constant(value=str(key))):
            return key.lower()
        case ast.Subscript(value=outer, slice=ast.Constant(value=str(key) | int(key))) | ast.Attribute(outer, key):
            return f"{_input_name(outer)}_{key}".lower()
    raise _Foreign


def _given(text: str | None) -> str:
    if text is None:
        raise _Foreign
    return text
