"""`//`, `%` and conditionals as sympy functions.

Stock `floor`, `Mod` and `Piecewise` are slow, and go wrong on integers: sympy 1.14 drops the outer `Mod` of
`Mod(2*Mod(a, 4), 4)` and lambdifies `floor((h - 2)/3)` through floats. These fold only when given integers.
"""

from __future__ import annotations

from typing import Any, ClassVar

import sympy
from sympy.printing.precedence import PRECEDENCE


class _Division(sympy.Function):  # type: ignore[misc]
    nargs = 2
    is_integer = True
    precedence = PRECEDENCE["Add"]  # Gets parentheses as a factor, and none as a term.
    operator: ClassVar[str]
    numpy_name: ClassVar[str]

    def _sympystr(self, printer: Any) -> str:
        return self.operator.join(printer.parenthesize(arg, PRECEDENCE["Mul"]) for arg in self.args)

    def _pythoncode(self, printer: Any) -> str:
        return f"(({printer._print(self.args[0])}){self.operator}({printer._print(self.args[1])}))"

    def _numpycode(self, printer: Any) -> str:
        if self.args[1].is_Integer:
            return self._pythoncode(printer)
        # numpy.where computes both arms, so a guarded division by zero must not raise.
        a, k = map(printer._print, self.args)
        safe = f"{printer._module_format('numpy.where')}(({k}) == 0, 1, {k})"
        return f"{printer._module_format(self.numpy_name)}({a}, {safe})"

    _mpmathcode = _lambdacode = _pythoncode


class FloorDiv(_Division):
    operator = "//"
    numpy_name = "numpy.floor_divide"

    @classmethod
    def eval(cls, a: Any, k: Any) -> Any:
        if a.is_Integer and k.is_Integer and k != 0:
            return sympy.Integer(int(a) // int(k))
        return a if k == 1 else None

    def _eval_rewrite_as_floor(self, a: Any, k: Any, **_: Any) -> Any:
        return sympy.floor(a / k)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        a, k = map(printer._print, self.args)
        return rf"\left\lfloor \frac{{{a}}}{{{k}}} \right\rfloor" + (f"^{{{exp}}}" if exp else "")


class Remainder(_Division):
    operator = " % "
    numpy_name = "numpy.mod"

    @classmethod
    def eval(cls, a: Any, k: Any) -> Any:
        return sympy.Integer(int(a) % int(k)) if a.is_Integer and k.is_Integer and k != 0 else None

    def _eval_rewrite_as_floor(self, a: Any, k: Any, **_: Any) -> Any:
        return a - k * sympy.floor(a / k)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        a, k = (printer.parenthesize(arg, PRECEDENCE["Mul"]) for arg in self.args)
        return rf"\left({a} \bmod {k}\right)" + (f"^{{{exp}}}" if exp else "")


class IfElse(sympy.Function):  # type: ignore[misc]
    """`then if condition else otherwise`."""

    nargs = 3
    is_integer = True
    is_commutative = True

    @classmethod
    def eval(cls, condition: Any, then: Any, otherwise: Any) -> Any:
        return then if condition is sympy.true else otherwise if condition is sympy.false else None

    def _eval_rewrite_as_Piecewise(self, condition: Any, then: Any, otherwise: Any, **_: Any) -> Any:
        return sympy.Piecewise((then, condition), (otherwise, True))

    _eval_rewrite_as_floor = _eval_rewrite_as_Piecewise

    def _sympystr(self, printer: Any) -> str:
        condition, then, otherwise = self.args
        return f"({printer._print(then)} if {_python_syntax(condition, printer)} else {printer._print(otherwise)})"

    def _numpycode(self, printer: Any) -> str:
        return f"{printer._module_format('numpy.where')}({', '.join(map(printer._print, self.args))})"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        condition, then, otherwise = map(printer._print, self.args)
        cases = rf"\begin{{cases}} {then} & \text{{if }} {condition} \\ {otherwise} & \text{{otherwise}} \end{{cases}}"
        return rf"\left({cases}\right)^{{{exp}}}" if exp else cases

    _pythoncode = _mpmathcode = _lambdacode = _sympystr


def _python_syntax(condition: Any, printer: Any) -> str:
    if isinstance(condition, sympy.And | sympy.Or):
        word = " and " if isinstance(condition, sympy.And) else " or "
        # A guard must come before the division that it guards.
        parts = sorted(condition.args, key=lambda part: sum(not d.args[1].is_Integer for d in part.atoms(_Division)))
        return f"({word.join(_python_syntax(part, printer) for part in parts)})"
    if isinstance(condition, sympy.Rel):
        return f"{printer._print(condition.lhs)} {condition.rel_op} {printer._print(condition.rhs)}"
    return str(printer._print(condition))
