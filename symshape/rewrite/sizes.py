"""Computing each distinct size once, by the shortest way.

A size is a small tensor whose elements are known as formulas. The nodes that compute sizes are set aside as terms.
Whenever another node reads a size, it gets the cheapest of the exporter's way and ours, and what nobody took is dead.
"""

from __future__ import annotations

from typing import Any

import onnx_ir as ir

from symshape.expr import symbols_of
from symshape.ir import Shape
from symshape.rewrite.facts import Facts
from symshape.rewrite.formulas import Formulas
from symshape.rewrite.graphs import Editor, standard_type
from symshape.rewrite.operands import spellings
from symshape.rewrite.terms import Term, Terms, cheapest, cost

# What it is taken to cost to keep a tensor alive only for its shape or for a size.
_PRICE_OF_REVIVING = 8
# A longer term is emitted at once, which keeps each step cheap. If nothing reads it, it is dead code.
_LONGEST_TERM = 32


def rebuild_sizes(editor: Editor, facts: Facts) -> None:
    _Rebuilder(editor, facts, editor.model.graph, _live_values(editor, facts), None).run()
    editor.sort()


def _computes_a_size(facts: Facts, node: ir.Node) -> bool:
    """Floats count too, since exporters do size arithmetic in them."""
    if len(node.outputs) != 1 or facts.tensor(node.outputs[0]).data is None or not facts.is_pure(node):
        return False
    operands = [value for value in node.inputs if value is not None]
    return standard_type(node) in ("Shape", "Size") or all(facts.tensor(each).data is not None for each in operands)


def _live_values(editor: Editor, facts: Facts) -> set[ir.Value]:
    """Those that are needed even if every size is computed another way. One that data decides has no other way."""
    live, origins = {value for each in editor.graphs() for value in each.outputs}, facts.result.origins
    for node in reversed(list(editor.nodes())):
        needed = [facts.integers(value) for value in node.outputs if value in live]
        is_from_data = any(each is None or any(origins[s].element for s in symbols_of(*each)) for each in needed)
        if is_from_data or node in editor.owners:
            is_measure = standard_type(node) in ("Shape", "Size") and needed != [None]
            live.update(value for value in node.inputs if value is not None and not is_measure)
    return live


class _Rebuilder:
    def __init__(
        self, editor: Editor, facts: Facts, graph: ir.Graph, live: set[ir.Value], outer: _Rebuilder | None
    ) -> None:
        self.editor, self.facts, self.graph, self.live, self.outer = editor, facts, graph, live, outer
        self.terms: Terms = Terms(editor, graph, outer.terms if outer else None)
        self.formulas: Formulas = Formulas(self.terms, facts, outer.formulas if outer else None)
        self.ways: dict[ir.Value, Term] = {}  # For each size, the best way that was known where it stands.

    def run(self) -> None:
        for value in self.graph.inputs:
            self._offer(value, 0)
        for node in list(self.graph):
            self.terms.reader = node
            output = node.outputs[0]
            is_size = _computes_a_size(self.facts, node)
            if is_size and not output.is_graph_output():
                self._set_aside(node)
                continue
            is_live = not self.live.isdisjoint(node.outputs)
            if (is_live or node in self.editor.owners) and not (is_size and self._replace_output(node)):
                self._supply(node)
            for value in node.outputs:
                self._offer(value, 0 if is_live else _PRICE_OF_REVIVING)

    def _set_aside(self, node: ir.Node) -> None:
        output = node.outputs[0]
        self.ways[output] = self._own_way(node)
        self.ways[output] = best = self._way(output)
        if cost(best) > _LONGEST_TERM:
            self.terms.emit(best)
        self._remember(best, output)

    def _supply(self, node: ir.Node) -> None:
        """Give the node the sizes that it reads."""
        others = list(spellings(self.editor, self.facts, node))
        for position, value in enumerate(node.inputs):
            if value is None or self.facts.is_constant(value):
                continue
            best, spelling = self._way(value), None
            for other in others:
                term = self._vector(other.elements) if other.position == position and cost(best) else None
                if term and cost(term) < cost(best):
                    best, spelling = term, other
            if spelling is None:
                self.editor.set_operand(node, position, self.terms.emit(best))
                self._remember(best, value)
            else:
                spelling.apply(self.editor, node, self.terms.emit(best))
                self.formulas.add_value(best, spelling.elements, (len(spelling.elements),), "int64")
        for body in self.editor.owners.get(node, {}).values():
            if self.facts.frame(body) is not None:
                _Rebuilder(self.editor, self.facts, body, self.live, self).run()

    def _replace_output(self, node: ir.Node) -> bool:
        """A size that the graph gives out keeps its name, so another way to it costs one more node."""
        output, own = node.outputs[0], self._own_way(node)
        other = self._built(output)
        if other is None or other is own or cost(other) + 1 >= cost(own):
            return False
        self.editor.replace(output, self.terms.emit(other))
        self.ways[output] = other
        return True

    def _own_way(self, node: ir.Node) -> Term:
        return self.terms.like(node, [None if value is None else self._way(value) for value in node.inputs])

    def _way(self, value: ir.Value) -> Term:
        """The cheapest way to a value by now."""
        home: _Rebuilder = self
        while home.outer is not None and value.graph is not home.graph:
            home = home.outer
        if value not in home.ways:
            return (value.is_initializer() and home._built(value)) or home.terms.existing(value)
        own = home.ways[value]
        return own if cost(own) == 0 else cheapest([own, home._built(value)]) or own

    def _built(self, value: ir.Value) -> Term | None:
        x: Any = self.facts.tensor(value)
        elements = self.facts.integers(value)
        return None if elements is None else self.formulas.tensor(elements, x.dims, x.dtype)

    def _vector(self, elements: Shape) -> Term | None:
        return self.formulas.tensor(elements, (len(elements),), "int64")

    def _offer(self, value: ir.Value, price: int) -> None:
        """Make a value that stays a source of sizes, if it is needed anyway."""
        self.ways[value] = term = self.terms.existing(value, price)
        if not price and value.name:
            self.terms.emit(term)
            self._remember(term, value)
            if (dims := self.facts.dims(value)) is not None:
                self.formulas.add_shape(term, dims)

    def _remember(self, term: Term, value: ir.Value) -> None:
        if (elements := self.facts.integers(value, self.graph)) is not None:
            x: Any = self.facts.tensor(value)
            self.formulas.add_value(term, elements, x.dims, x.dtype)
