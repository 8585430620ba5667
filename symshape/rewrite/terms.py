"""Nodes that may or may not be emitted. Ways to compute a size are built as terms, and only the cheapest is emitted."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import onnx_ir as ir

from symshape.rewrite.graphs import Editor, array_of, attributes_key


class Term:
    """One value. `price` is what it costs beside its operands: 1 for a node, and nothing for a constant."""

    __slots__ = ("operands", "price", "recipe", "table", "value")

    def __init__(self, table: Terms, recipe: Any, operands: Sequence[Term | None] = (), price: int = 1) -> None:
        self.table = table
        self.recipe = recipe  # A node to reuse, an operator with its attributes, a constant's array, or a value.
        self.operands = operands
        self.price = price
        self.value: ir.Value | None = None  # Set once it is emitted.


def cost(term: Term) -> int:
    """How many nodes emitting it would add."""
    if term.value is not None:
        return 0
    seen, pending, total = {term}, [term], 0
    for each in pending:
        total += each.price
        for operand in each.operands:
            if operand is not None and operand.value is None and operand not in seen:
                seen.add(operand)
                pending.append(operand)
    return total


def cheapest(terms: Iterable[Term | None]) -> Term | None:
    """The first of those that cost least."""
    found = [term for term in terms if term is not None]
    return found[0] if len(found) == 1 else min(found, key=cost, default=None)


class Terms:
    """The terms of one graph. Equal ones are one object, here and in the graphs around it."""

    def __init__(self, editor: Editor, graph: ir.Graph, outer: Terms | None) -> None:
        self.editor = editor
        self.graph = graph
        self.reader: ir.Node  # New nodes go before this one.
        self.spent = 0  # The prices of its terms that were emitted. No cost changes unless this does.
        self._tables: list[dict[Hashable, Term]] = [{}, *(outer._tables if outer else ())]

    def existing(self, value: ir.Value, price: int = 0) -> Term:
        """A value that stays where it is. It has a price if using it would keep nodes alive that could go."""
        return self._interned(value, value, (), price)

    def constant(self, elements: Sequence[int], shape: Sequence[int], dtype: str = "int64") -> Term:
        key = (tuple(elements), tuple(shape), dtype)
        return self._interned(key, key, (), 0)

    def op(self, op_type: str, *operands: Term, **attributes: int) -> Term:
        key = (("", op_type, ""), tuple(sorted(attributes.items())), operands)
        return self._interned(key, (op_type, attributes), operands)

    def like(self, node: ir.Node, operands: Sequence[Term | None]) -> Term:
        """The node itself, on these operands."""
        return self._interned((node.op_identifier(), attributes_key(node), tuple(operands)), node, operands)

    def emit(self, term: Term) -> ir.Value:
        """The graph may be out of order afterwards, since a reused node stays where it was."""
        if term.value is None:
            term.value = term.table._made(term, [self.emit(each) if each else None for each in term.operands])
            term.table.spent += term.price
        return term.value

    def _made(self, term: Term, inputs: list[ir.Value | None]) -> ir.Value:
        recipe = term.recipe
        if isinstance(recipe, ir.Value):
            return recipe
        if isinstance(recipe, ir.Node):
            self.editor.set_operands(recipe, inputs)
            return recipe.outputs[0]
        if not inputs:
            return self.editor.constant(self.graph, array_of(*recipe))
        (op_type, attributes), producer = recipe, inputs[0] and inputs[0].producer()
        if op_type in ("Shape", "Size") and producer and producer.graph is self.graph:
            # A later read would keep a large tensor alive.
            return self.editor.insert(producer, op_type, inputs, after=True, **attributes)
        return self.editor.insert(self.reader, op_type, inputs, **attributes)

    def _interned(self, key: Hashable, recipe: Any, operands: Sequence[Term | None], price: int = 1) -> Term:
        for table in self._tables:
            if key in table:
                return table[key]
        term = self._tables[0][key] = Term(self, recipe, operands, price)
        return term
