"""Evaluates the formulas of a report, without symshape's own parser."""

import ast
import functools
import operator

OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.USub: operator.neg,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
FUNCTIONS = {"min": min, "max": max}


class Formula:
    def __init__(self, text):
        self.text, self.symbols = text, set()
        self.evaluate = self.translate(ast.parse(text, mode="eval").body)

    def __call__(self, sizes):
        """The value, or None where it divides by zero."""
        try:
            return self.evaluate(sizes)
        except ZeroDivisionError:
            return None

    def translate(self, node):
        match node:
            case ast.Constant(int(number)):
                return lambda sizes: number
            case ast.Name(name):
                self.symbols.add(name)
                return operator.itemgetter(name)
            case ast.UnaryOp(op, operand):
                function, x = OPERATORS[type(op)], self.translate(operand)
                return lambda sizes: function(x(sizes))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                function, x, y = OPERATORS[type(op)], self.translate(left), self.translate(right)
                return lambda sizes: function(x(sizes), y(sizes))
            case ast.Compare(left, [op, *ops], [middle, *rest]):
                links = [ast.Compare(left, [op], [middle]), ast.Compare(middle, ops, rest)]
                return self.translate(ast.BoolOp(ast.And(), links))
            case ast.BoolOp(op, operands):
                return self.fold(all if isinstance(op, ast.And) else any, operands)
            case ast.Call(ast.Name(name), operands, []) if name in FUNCTIONS:
                return self.fold(FUNCTIONS[name], operands)
            case ast.IfExp(test, body, orelse):
                condition, x, y = map(self.translate, (test, body, orelse))
                return lambda sizes: x(sizes) if condition(sizes) else y(sizes)
        raise SyntaxError(f"not a formula: {self.text}")

    def fold(self, function, operands):
        parts = [self.translate(operand) for operand in operands]
        return lambda sizes: function(part(sizes) for part in parts)


@functools.lru_cache(maxsize=50_000)
def formula(text):
    return Formula(str(text))
