"""Evaluates the formulas of a report, without symshape's own parser."""

import ast
import functools

GRAMMAR = (
    ast.Expression, ast.Constant, ast.Name, ast.Load, ast.Call, ast.UnaryOp, ast.BinOp, ast.Compare, ast.BoolOp,
    ast.IfExp, ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.Mod, ast.USub, ast.Not, ast.And, ast.Or, ast.Eq,
    ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE,
)  # fmt: skip
FUNCTIONS = {"min": min, "max": max}


class Formula:
    """Python itself evaluates it, once it is seen to hold nothing but integer arithmetic."""

    def __init__(self, text):
        nodes = list(ast.walk(ast.parse(text, mode="eval")))
        is_integral = all(isinstance(node.value, int) for node in nodes if isinstance(node, ast.Constant))
        if not is_integral or not all(isinstance(node, GRAMMAR) for node in nodes):
            raise SyntaxError(f"not a formula: {text}")
        self.text, self.code = text, compile(text, "formula", "eval")
        self.symbols = {node.id for node in nodes if isinstance(node, ast.Name)} - FUNCTIONS.keys()

    def __call__(self, sizes):
        """The value, or None where it divides by zero."""
        try:
            return eval(self.code, {"__builtins__": FUNCTIONS}, sizes)
        except ZeroDivisionError:
            return None


@functools.lru_cache(maxsize=50_000)
def formula(text):
    return Formula(str(text))
