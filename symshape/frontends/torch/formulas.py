"""Respelling torch's formulas as ours. They come as sympy's `srepr` or as Python, and are parsed, never evaluated."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Mapping
from typing import Any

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

# Python's parser warns of an odd escape, and of a number that runs into a keyword. torch writes neither.
_WARNED_OF = re.compile(r"\\|\b\d[\w.]*(?:and|else|for|i[fns]|not|or)")


def translate(text: str, names: Mapping[Any, str]) -> str | None:
    """None if our formulas cannot say it.

    `names` has our text for each of torch's symbols, and for each size that a guard may read: `L['x']['y'].size()[1]`
    is ("x_y", 1), and an integer input has the axis None.
    """
    if len(text) > _LONGEST_TEXT or _WARNED_OF.search(text):
        return None
    try:
        return _text(ast.parse(text, mode="eval").body, names)
    except (KeyError, SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
        return None


def _text(node: ast.expr, names: Mapping[Any, str]) -> str:
    match node:
        case ast.Constant(value=int(number)):
            return str(number)
        case ast.Constant(value=float(real)) | ast.Call(ast.Name(id="Float"), [ast.Constant(value=str(real))]):
            return _fraction(float(real))
        case ast.Name(id=name) | ast.Call(func=ast.Name(id="Symbol"), args=[ast.Constant(value=str(name))]):
            return names[name]
        case ast.Subscript(ast.Call(func=ast.Attribute(value=tensor, attr="size")), ast.Constant(value=int(axis))):
            return names[_input_name(tensor), axis]
        case ast.Subscript():
            return names[_input_name(node), None]
        case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
            return _joined(_SIGNS[type(sign)], [left, right], names)
        case ast.BoolOp(op=logic, values=values):
            return _joined(_SIGNS[type(logic)], values, names)
        case ast.UnaryOp(op=unary, operand=operand):
            return f"({_SIGNS[type(unary)]} {_text(operand, names)})"
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=args) if args:
            if name in _INFIX:
                return _joined(_INFIX[name], args, names)
            inner = ", ".join([_text(each, names) for each in args])
            # With no minus in it, a formula in sizes is not negative, so truncating it is flooring it.
            floors = name in ("TruncToInt", "trunc") and "-" not in inner
            return f"{'floor' if floors else _FUNCTIONS[name]}({inner})"
    raise ValueError("our formulas have no such syntax")


def _joined(sign: str, operands: list[ast.expr], names: Mapping[Any, str]) -> str:
    # Our quotients are exact, and in floats `2/49*49 < 2`. One rounded quotient may still be added or compared:
    # if the exact result is whole, or is a tie, the quotient was exact too.
    if sum(map(_is_rounded, operands)) > (0 if sign in ("*", "/", "//", "%", "**") else 1):
        raise ValueError("rounding may change it")
    return "(" + f" {sign} ".join([_text(each, names) for each in operands]) + ")"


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
        raise ValueError("rounding may change it")
    return f"({numerator}/{denominator})"


def _input_name(node: ast.expr) -> str:
    """torch names a nested input by its keys, in lower case: `L['cache'][0]` is `cache_0`."""
    match node:
        case ast.Subscript(value=ast.Name(id="L"), slice=ast.Constant(value=str(key))):
            return key.lower()
        case ast.Subscript(value=outer, slice=ast.Constant(value=str(key) | int(key))) | ast.Attribute(outer, key):
            return f"{_input_name(outer)}_{key}".lower()
    raise ValueError("it names no input")
