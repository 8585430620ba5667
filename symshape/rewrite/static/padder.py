"""The walk that builds the static model's nodes from the original's.

Two analyses guide it. `facts` assumes no bound on a size from data, and says which sizes are equal or constant.
`bounded` assumes the user's bounds, and says only how much room a size gets. A size that exceeds its room is cut to it,
and sets `overflow`. Every value is exact until the first cut, so the flag is right whatever is computed afterwards.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Sequence
from typing import Any

import onnx_ir as ir

from symshape.errors import ShapeError
from symshape.expr import Dim, Expr, symbols_of, to_text
from symshape.ir import dtypes
from symshape.rewrite.facts import Facts
from symshape.rewrite.graphs import Editor
from symshape.rewrite.static import operators
from symshape.rewrite.static.bounds import Bound
from symshape.rewrite.static.counts import HIGHEST, Count, Flag, Size, clamped, either, ends, less, ranged
from symshape.rewrite.static.emitter import MOST_ELEMENTS, Emitter, Refusal, Static
from symshape.rewrite.static.padded import Padded, padded
from symshape.rewrite.static.step import Item, Step

_MOST_ELEMENTS_COPIED = 64


class Padder:
    def __init__(self, editor: Editor, facts: Facts, bounded: Facts, bounds: Sequence[Bound], *, unroll: bool) -> None:
        self.emit = Emitter(editor, unroll=unroll)
        self.facts, self.bounded, self.bounds = facts, bounded, bounds
        self.overflow: Flag = False
        self.items: ChainMap[ir.Value, Item] = ChainMap()
        self._sizes: ChainMap[Expr, Size] = ChainMap()
        self._weights: dict[ir.Value, ir.Value] = {}

    def run(self, graph: ir.Graph, inputs: Sequence[Item], nodes: Iterable[ir.Node] | None = None) -> list[Item]:
        """Emit the nodes of a graph, and give its outputs."""
        outer = self.items, self._sizes
        if graph is not self.emit.editor.model.graph:
            self.items, self._sizes = self.items.new_child(), self._sizes.new_child()
        self._bind(graph.inputs, inputs)
        for node in graph if nodes is None else nodes:
            try:
                results = operators.convert(Step(self, node))
                self._bind(node.outputs, results if type(results) is tuple else (results,))
            except Refusal as refusal:
                raise ShapeError(self._message(node, refusal)) from None
        outputs = [self.item(value) for value in graph.outputs]
        self.items, self._sizes = outer
        return outputs

    def item(self, value: ir.Value) -> Item:
        if value in self.items:
            return self.items[value]
        tensor, editor = value.const_value, self.emit.editor
        assert tensor is not None
        dtype, shape = self.facts.tensor(value).dtype or tensor.dtype.numpy().name, tensor.shape.numpy()
        if value.graph is editor.model.graph:
            return padded(Static(self.emit, value, dtype, shape))
        # The body that holds it is replaced, perhaps by many copies.
        if tensor.size <= _MOST_ELEMENTS_COPIED and dtype != "string" and not isinstance(tensor, ir.ExternalTensor):
            return padded(self.emit.constant(tensor.numpy(), shape, dtype))  # type: ignore[arg-type]
        if value not in self._weights:
            self._weights[value] = ir.Value(name=editor.fresh_name(value.name or "weight"), const_value=tensor)
            editor.model.graph.register_initializer(self._weights[value])
        return padded(Static(self.emit, self._weights[value], dtype, shape))

    def elements(self, value: ir.Value, *, trust_facts: bool = True) -> list[Size]:
        """Those of a tensor that is not padded, as integers."""
        x: Any = self.item(value)
        known = (trust_facts and self.facts.integers(value)) or [None] * (0 if 0 in x.sizes else x.data.size)
        found: list[Size] = []
        for at, formula in enumerate(known):
            if isinstance(formula, int) or formula in self._sizes:
                found.append(formula if isinstance(formula, int) else self._sizes[formula])  # type: ignore[index]
                continue
            scalar = x.data.reshape(x.data.size).take(at) if x.data.size > 1 else x.data.reshape()
            found.append(Count(scalar.cast("int64"), *dtypes.INTEGER_RANGES.get(x.dtype, ())))
        return found

    def most(self, value: ir.Value, at: int, *, element: bool = False) -> int:
        """The best bound that the analyses have on an axis or an element."""
        found = (facts.most(value, at, element=element) for facts in (self.facts, self.bounded))
        return min([HIGHEST, *[most for most in found if most is not None]])

    def settled(self, size: Size, value: ir.Value, axis: int) -> Size:
        """The size of a value's axis. Sizes that are proved equal are one object, which spares a broadcast."""
        dims = self.facts.dims(value)
        dim = None if dims is None else dims[axis]
        if isinstance(dim, int):
            return dim
        size = self.limited(size if dim is None else self._sizes.get(dim, size), self.most(value, axis), dim)
        if dim is not None:
            self._sizes[dim] = size
        return size

    def limited(self, size: Size, most: int, dim: Dim | None = None) -> Size:
        most = max(most, 0)
        if min(most, ends(size)[1]) > MOST_ELEMENTS:
            name = "a size" if dim is None else f"the size {to_text(dim)}"
            raise Refusal(f"{name} has no bound, or none below 2**31", "bound")
        if self.bounds:
            self.overflow = either(self.overflow, less(most, size))
            return clamped(size, 0, most)
        low, high = ends(size)
        return ranged(self.emit.tensor(size, "int64"), min(max(low, 0), most), max(min(high, most), 0))

    def _bind(self, values: Sequence[ir.Value], items: Sequence[Item | None]) -> None:
        for value, item in zip(values, items):
            if isinstance(item, Padded) and value.name:
                item = padded(item.data, [self.settled(size, value, axis) for axis, size in enumerate(item.sizes)])
            if item is not None:
                self.items[value] = item
        for bound in self.bounds:
            if any(value in values for value in bound.values) and all(map(self._is_made, bound.values)):
                self._test(bound)

    def _is_made(self, value: ir.Value) -> bool:
        return value in self.items or self.facts.is_constant(value)

    def _test(self, bound: Bound) -> None:
        sizes = {}
        for anchor, value in zip(bound.formula.anchors, bound.values):
            x: Any = self.item(value)
            # What is known of an input's elements may come from this very bound.
            entries = self.elements(value, trust_facts=False) if anchor.is_element else x.sizes
            sizes[anchor.name] = entries[anchor.at]
        self.overflow = either(self.overflow, bound.is_broken(sizes))

    def _message(self, node: ir.Node, refusal: Refusal) -> str:
        by_flags, remedy = self.facts.result.request.command_line, refusal.remedy
        name = next((value.name for value in node.outputs if value.name), "")
        if remedy == "bound":
            remedy = self._advice_to_bound(node, by_flags=by_flags)
        elif remedy == "explain":
            remedy = f"`symshape explain MODEL {name}` says why; the model must be changed there"
        label = f"{node.op_type} {node.name!r}" if node.name else f"the {node.op_type} that makes {name!r}"
        remedy = remedy or "change the model there, or cut it before this node and run the rest with dynamic shapes"
        return f"{label} cannot be made static: {refusal.why}\n  {remedy}"

    def _advice_to_bound(self, node: ir.Node, *, by_flags: bool) -> str:
        """An axis is named, since the symbols of the simplified model may have other names than the user sees."""
        paths = {value: path for path, value in self.facts.values.items()}
        axes = [
            (self.most(value, axis), paths[value], axis)
            for value in (*node.outputs, *filter(None, node.inputs))
            for axis, dim in enumerate(self.facts.dims(value) or ())
            if symbols_of(dim)
        ]
        if not axes:
            return "bound the sizes that it depends on, which `symshape explain` lists"
        _, path, axis = max(axes, key=lambda each: each[0])
        how = f"--dim '{path}[{axis}]=..1000'" if by_flags else f"dims={{({path!r}, {axis}): (0, 1000)}}"
        return f"give it a bound, as in {how}"
