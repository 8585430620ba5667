"""The nodes that compute a formula when the graph runs.

A formula is not simplified by what the builder knows first, so the nodes stay right when an assumption ends.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from symshape.builder.draft import Draft, GraphValue
from symshape.builder.dtypes import operand_dtypes
from symshape.errors import SymshapeError
from symshape.expr import Expr, Formula, all_of, ge, parse, to_text
from symshape.expr.parser import Anchor, Tree
from symshape.ir import Tensor
from symshape.shapes.spans import span_of

_FOLDED = {"+": "Add", "*": "Mul", "min": "Min", "max": "Max", "and": "And", "or": "Or"}
_COMPARISONS = {"==": "Equal", "<": "Less", ">": "Greater"}
_OPPOSITES = {"!=": "==", ">=": "<", "<=": ">"}


class SizeNodes:
    """Each node is emitted once: an equal one that can still be used takes its place."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft

    def scalar(self, formula: Formula) -> GraphValue:
        """An int64, or a bool for a condition."""
        symbols = self._draft.inference.scope.pool.symbols
        normal = formula.condition(symbols) if formula.is_condition else formula.dim(symbols)
        if isinstance(normal, int):
            return self.constant(normal)
        holders = self._draft.inference.holders
        if isinstance(normal, Expr) and normal in holders and any(s.expr not in holders for s in normal.symbols):
            return self._read(holders[normal])
        # The normal form's text spells equal formulas alike, and has few kinds of operator.
        return self._lowered(parse(to_text(normal)).tree, False)

    def tensor(self, entries: Sequence[Formula | GraphValue], shape: tuple[int, ...], dtype: str) -> GraphValue:
        """Formulas and values of one element, in row-major order, as one tensor."""
        scope = self._draft.inference.scope
        least, most, *_ = span_of(Tensor(dtype, ()))  # Open for the wide integers, which a size is taken to fit.
        for size in (each for each in entries if isinstance(each, Formula) and not each.is_condition):
            dim = size.dim(scope.pool.symbols)
            if not scope.proves(all_of(least is None or ge(dim, least), most is None or ge(most, dim))):
                raise SymshapeError(f"{size.text} may lose its value as {dtype}; bound it, or add a Cast")
        parts = [self.cast(self.scalar(each) if isinstance(each, Formula) else each, dtype) for each in entries]
        if not shape:
            return parts[0]
        vectors = [self.reshaped(part, (1,)) for part in parts]
        flat = self.emit("Concat", *vectors, axis=0) if len(vectors) > 1 else vectors[0]
        return self.reshaped(flat, shape)

    def cast(self, x: GraphValue, dtype: str) -> GraphValue:
        return x if x.dtype == dtype else self.emit("Cast", x, to=dtype)

    def reshaped(self, x: GraphValue, shape: tuple[int, ...]) -> GraphValue:
        dims = x._tensor.dims
        is_vector = dims is not None and len(dims) == len(shape) == 1 and shape != (1,)
        return x if is_vector or dims == shape == () else self.emit("Reshape", x, self.constant(shape))

    def constant(self, value: int | tuple[int, ...]) -> GraphValue:
        if not isinstance(value, tuple) and not -(2**63) <= value < 2**63:
            raise SymshapeError(f"{value} does not fit in int64")
        array = np.array(value, bool if isinstance(value, bool) else np.int64)
        return self._shared(repr(value), lambda: self._draft.constant(array))

    def emit(self, op_type: str, *inputs: GraphValue, **attributes: Any) -> GraphValue:
        def make() -> GraphValue:
            operand_dtypes(op_type, "", self._draft.opset, [x.dtype for x in inputs], [])
            return self._draft.node(op_type, inputs, attributes)[0]

        return self._shared((op_type, inputs, *attributes.items()), make)

    def _shared(self, key: Hashable, make: Callable[[], GraphValue]) -> GraphValue:
        shared = self._draft.shared
        if key not in shared or shared[key]._ended:
            shared[key] = make()
        return shared[key]

    def _lowered(self, tree: Tree, guarded: bool) -> GraphValue:
        """`guarded` says that a condition may discard the result. It is computed anyway, so it must not fail."""
        if not isinstance(tree, tuple):
            return self._symbol(tree) if isinstance(tree, str) else self.constant(tree)
        operator, *operands = tree
        if operator in _OPPOSITES:
            return self.emit("Not", self._lowered((_OPPOSITES[operator], *operands), guarded))
        if operator == "**":
            return self._lowered(("*", *[operands[0]] * operands[1]), guarded)
        if operator in ("//", "%"):
            return self._division(operator, operands[0], operands[1], guarded)
        values = [self._lowered(each, guarded or operator in ("if", "and", "or")) for each in operands]
        if operator in _FOLDED:
            return reduce(lambda a, b: self.emit(_FOLDED[operator], a, b), values)
        return self.emit({"neg": "Neg", "not": "Not", "if": "Where", **_COMPARISONS}[operator], *values)

    def _division(self, operator: str, numerator: Tree, divisor: Tree, guarded: bool) -> GraphValue:
        truncates = self._never_negative(numerator, divisor)
        if guarded and not isinstance(divisor, int):
            divisor = ("if", ("==", divisor, 0), 1, divisor)
        a, k = self._lowered(numerator, guarded), self._lowered(divisor, guarded)
        if operator == "%":
            return self.emit("Mod", a, k)
        # Div truncates, but Mod is Python's, so a - a % k divides exactly and gives the floor.
        return self.emit("Div", a if truncates else self.emit("Sub", a, self.emit("Mod", a, k)), k)

    def _never_negative(self, *trees: Tree) -> bool:
        # Only an input's own bounds are the same whatever is assumed.
        scope = self._draft.inference.scope
        dims = [Formula("", tree, frozenset()).dim(scope.pool.symbols) for tree in trees]
        inputs_only = all(isinstance(dim, int) or all(s.kind == "input" for s in dim.symbols) for dim in dims)
        return inputs_only and scope.bare().proves(all_of(*[ge(dim, 0) for dim in dims]))

    def _symbol(self, name: str) -> GraphValue:
        inference = self._draft.inference
        symbol = inference.scope.pool.symbols[name]
        if symbol.expr not in inference.holders:
            equal = inference.scope.simplify(symbol.expr) if symbol.definition is None else symbol.definition
            if isinstance(equal, int) or symbol not in equal.symbols:
                return self.scalar(parse(to_text(equal)))
            raise SymshapeError(
                f"{name} cannot be computed here: no value in reach has it as a dim or an element. "
                "If it belongs to a branch or a loop's body, return it from that function"
            )
        return self._read(inference.holders[symbol.expr])

    def _read(self, holder: Anchor) -> GraphValue:
        x = self._draft.find(holder.value)
        if not holder.is_element:
            x = self.emit("Shape", x)
        elif x._tensor.dims == ():
            return self.cast(x, "int64")
        return self.cast(self.emit("Gather", self.reshaped(x, (-1,)), self.constant(holder.at)), "int64")
