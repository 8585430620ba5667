"""One node that is being made static, as the code for its operator sees it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

import onnx_ir as ir

from symshape.expr import Expr
from symshape.rewrite.graphs import is_read, operand
from symshape.rewrite.static.counts import Size, room
from symshape.rewrite.static.emitter import Refusal, Static
from symshape.rewrite.static.padded import Padded, padded

if TYPE_CHECKING:
    from symshape.rewrite.static.padder import Padder

# A sequence is the list of its tensors, and leaves no trace in the new model.
Item: TypeAlias = "Padded | list[Padded]"
_Function = TypeVar("_Function", bound=Callable[..., Any])


class Handler(NamedTuple):
    """`function(step, *operands)` gives the node's output, or a tuple with at least one for each.

    It is called if an operand is padded or an output's size depends on data, and in the cases below.
    """

    function: Callable[..., Any]
    always: bool = False  # The operator may not stay in a static model.
    settings: int | None = None  # The operands from this one on decide the output's shape, so they must be constants.
    may_fail: bool = False  # Some elements make it fail, and a run that overflows may compute any.


HANDLERS: dict[tuple[str, str], Handler] = {}


def handles(*names: str, domain: str = "", **cases: Any) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        HANDLERS.update({(domain, name): Handler(function, **cases) for name in names})
        return function

    return register


class Step:
    def __init__(self, padder: Padder, node: ir.Node) -> None:
        self.padder, self.node, self.emit = padder, node, padder.emit
        self.rule = padder.facts.rule(node)
        self.operands: list[Any] = [None if value is None else padder.item(value) for value in node.inputs]

    def attribute(self, name: str, default: Any = None) -> Any:
        return self.node.attributes[name].value if name in self.node.attributes else default

    def axis(self, x: Padded, default: int = 0) -> int:
        return int(self.attribute("axis", default)) % max(x.rank, 1)

    def wants(self, output: int) -> bool:
        return output < len(self.node.outputs) and is_read(self.node.outputs[output])

    def numbers(self, position: int, attribute: str = "") -> list[Size]:
        """The elements of an operand, or of the attribute that held them in older opsets; none if it is left out."""
        if (value := operand(self.node, position)) is None:
            return list(self.attribute(attribute, ()))
        if self.operands[position].is_padded:
            raise Refusal(f"data decides how many numbers its input {value.name!r} lists")
        return self.padder.elements(value)

    def constants(self, position: int, attribute: str = "") -> list[int]:
        numbers = self.numbers(position, attribute)
        if not all(isinstance(number, int) for number in numbers):
            name = getattr(self.node.inputs[position], "name", "")
            raise Refusal(f"its input {name!r} is known only at run time", "make that input a constant")
        return numbers  # type: ignore[return-value]

    def size(self, size: Size, axis: int, output: int = 0) -> Size:
        """The size of an output's axis, within the bound that the analysis has for it."""
        return self.padder.settled(size, self.node.outputs[output], axis)

    def sizes(self, sizes: Sequence[Size], output: int = 0) -> list[Size]:
        return [self.size(size, axis, output) for axis, size in enumerate(sizes)]

    def inferred(self, output: int = 0) -> tuple[str, tuple[int | Expr, ...]]:
        x = self.padder.facts.tensor(self.node.outputs[output])
        if x.dtype is None or x.dims is None:
            name = self.node.outputs[output].name
            raise Refusal(f"its output {name!r} is not known to be a tensor of one rank", "explain")
        return x.dtype, x.dims

    def again(self, operands: Sequence[Static | None], *shapes: Sequence[Size], **changes: Any) -> tuple[Padded, ...]:
        """The node itself on other operands, with the sizes of each output. `changes` are to its attributes."""
        outputs = [
            self.emit.declared("padded", self.inferred(at)[0], [room(size) for size in sizes]) if value.name else None
            for at, (value, sizes) in enumerate(zip(self.node.outputs, shapes))
        ]
        node = self.node
        new = ir.node(
            node.op_type,
            [x.value if x else None for x in operands],
            dict(node.attributes) | changes,
            domain=node.domain,
            overload=node.overload,
            outputs=[x.value if x else ir.Value(name="") for x in outputs],
            name=node.name,
            doc_string=node.doc_string,
            metadata_props=dict(node.metadata_props),
        )
        self.emit.graph.append(new)
        # Nothing reads an output that is always empty.
        outputs = [x and (self.emit.zeros(x.shape, x.dtype) if 0 in sizes else x) for x, sizes in zip(outputs, shapes)]
        return tuple([x and padded(x, sizes) for x, sizes in zip(outputs, shapes)])  # type: ignore[misc]
