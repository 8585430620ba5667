"""Value numbering across two ONNX models, to find sizes that neither analysis can tell but that are equal all the same.

A size that floating point rounds has no formula. But if both models apply the same operators to the same numbers, they
round alike. Two such symbols are *twins*. Other formats are left out: OpenVINO's rounding depends on what it fuses, and
some of torch's sizes on how a tensor lies in memory.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator

from symshape.diff.sides import Side
from symshape.expr import Dim, Expr, Symbol
from symshape.frontends.onnx import FRONT_END
from symshape.ir import UNKNOWN, Element, Node, Real, Rule, Tensor
from symshape.ir.values import entries_of


def twins(base: Side, other: Side, joint_dim: Callable[[Dim], Dim]) -> Iterator[tuple[Symbol, Symbol]]:
    """Pairs of the base's and the other's symbols. `joint_dim` must identify each pair before the next is sought."""
    if not all(side.result.program.front_end is FRONT_END and side.has_unknown_sizes for side in (base, other)):
        return
    numbers: dict[Hashable, int] = {}
    ours = dict(_Numbering(base, joint_dim, numbers).births(lambda key: True))
    for key, theirs in _Numbering(other, joint_dim, numbers).births(ours.__contains__):
        yield ours[key], theirs


class _Numbering:
    """Numbers a main graph's tensors. Two get the same number only if they have the same elements in the same order."""

    def __init__(self, side: Side, joint_dim: Callable[[Dim], Dim], numbers: dict[Hashable, int]) -> None:
        self._side, self._joint_dim, self._numbers = side, joint_dim, numbers
        self._computed: dict[str, int | None] = {}
        self._followed: set[Symbol] = set()  # The unknown symbols that a key may mention.

    def births(self, is_wanted: Callable[[Hashable], bool]) -> Iterator[tuple[Hashable, Symbol]]:
        """Unknown symbols in the order of their nodes, each after a key that says how it is computed."""
        frame, origins = self._side.result.root, self._side.result.origins
        for node in frame.graph.nodes:
            rule, operator = frame.rule(node), node.operator
            if rule is None or rule.random or operator.bodies or not node.inputs:
                continue
            action = operator.domain, operator.name, operator.version, tuple(sorted(operator.attributes.items()))
            operands = list(map(self._operand, node.inputs))
            for where, symbol in self._born_at(node):
                first = self._type(node.inputs[0]) if origins[symbol].from_parameters else operands[0]
                if None not in (key := (action, first, *operands[1:], where)) and is_wanted(key):
                    yield key, symbol
                    self._followed.add(symbol)
            if self._keeps_elements(rule, node):
                self._computed[node.outputs[0]] = self._elements(node.inputs[0])
            elif None not in operands:
                self._computed |= {name: self._number(action, *operands, at) for at, name in enumerate(node.outputs)}

    def _born_at(self, node: Node) -> Iterator[tuple[Hashable, Symbol]]:
        result = self._side.result
        for position, name in enumerate(node.outputs):
            for is_element, at, entry in entries_of(result.root.values.get(name)):
                if (own := _symbol_in(entry)) is None:
                    continue
                # An element that could have wrapped has a symbol of its own, and sizes use the one that it equals.
                for is_size, symbol in enumerate((own, _symbol_in(result.root.confirmed.get(own)))):
                    if symbol and symbol.kind == "unknown" and result.origins[symbol].place == (result.root, node):
                        yield (position, is_element, at, is_size), symbol

    def _keeps_elements(self, rule: Rule, node: Node) -> bool:
        """As a Reshape does, or a Cast to the dtype that the operand has."""
        if not (rule.view or (rule.carries and rule.elementwise)):
            return False
        return self._tensor(node.inputs[0]).dtype == self._tensor(node.outputs[0]).dtype

    def _operand(self, name: str) -> Hashable:
        if not name:
            return "left out"
        elements = self._elements(name)
        return None if elements is None or (kind := self._type(name)) is None else (kind, elements)

    def _elements(self, name: str) -> int | None:
        """Their number: by their formulas, or else by how they are computed."""
        known = self._formulas(self._tensor(name).data)
        return self._computed.get(name) if known is None else self._number(known)

    def _type(self, name: str) -> Hashable:
        x = self._tensor(name)
        return None if x.dtype is None or (dims := self._formulas(x.dims)) is None else (x.dtype, dims)

    def _tensor(self, name: str) -> Tensor:
        value = self._side.values.get(name)
        return value if isinstance(value, Tensor) else UNKNOWN

    def _formulas(self, entries: tuple[Element, ...] | None) -> Hashable:
        """None unless the input sizes and the twins so far determine all of them."""
        if entries is None or not all(isinstance(each, int | float | Expr) for each in entries):
            return None
        if not self._side.data_symbols(*[each for each in entries if isinstance(each, Expr)]) <= self._followed:
            return None
        # As text, 0.0 differs from -0.0.
        return tuple([self._joint_dim(each) if isinstance(each, int | Expr) else repr(each) for each in entries])

    def _number(self, *key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))


def _symbol_in(entry: Element) -> Symbol | None:
    """The symbol that a dim or an element is, as an integer or as a whole float."""
    if isinstance(entry, Real) and entry == Real(entry.numerator, 1, entry.valid):
        entry = entry.numerator
    return entry.atom if isinstance(entry, Expr) and isinstance(entry.atom, Symbol) else None
