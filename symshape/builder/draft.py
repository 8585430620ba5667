"""A graph under construction: the steps so far, and the values that they define.

The steps are the whole truth, and what is inferred follows from them alone. So to undo a failure, or to stop assuming
something, it is enough to delete steps and infer the rest again.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from numpy.typing import NDArray
from onnx import NodeProto, helper, numpy_helper

from symshape import ir
from symshape.builder.inference import Inference
from symshape.builder.steps import Body, Step, attribute, schema_of
from symshape.errors import SymshapeError, suggestion
from symshape.expr import Expr, Formula, symbols_of
from symshape.frontends.onnx.runtimes.onnx_graphs import reads
from symshape.ir.values import entries_of


class GraphValue:
    """A value of a graph that is being built. What it says follows all that the builder knows when it is asked."""

    def __init__(self, draft: Draft, name: str) -> None:
        self._draft = draft
        self._ended = ""  # Why it can no longer be used.
        self._name = name

    @property
    def name(self) -> str:
        return self._name

    @property
    def dtype(self) -> str | None:
        """numpy's name for the element type, or "string"; None if it is not known."""
        return self._tensor.dtype

    @property
    def shape(self) -> tuple[Any, ...] | None:
        """The dims as sympy expressions; None if the rank is not known."""
        from symshape.info import shape_of

        return shape_of(self._draft.inference.scope, self._tensor)

    @property
    def max_shape(self) -> tuple[int | None, ...] | None:
        """The most that each dim can be, or None for one that is unbounded; None if the rank is not known."""
        dims = self._tensor.dims
        return None if dims is None else tuple(map(self._draft.inference.scope.most, dims))

    @property
    def elements(self) -> tuple[Any, ...] | None:
        """The elements of a small tensor, flat, with None for one that is not known; None if none are kept."""
        from symshape.info import elements_of

        return elements_of(self._tensor, self._draft.inference.scope.simplify)

    @property
    def element_range(self) -> tuple[Any, Any] | None:
        """A lower and an upper bound on every element, with `oo` for an open end; None if nothing is known."""
        from symshape.info import element_range_of

        return element_range_of(self._draft.inference.scope, self._tensor, lambda symbol: False)

    def __repr__(self) -> str:
        return f"{self.name}: {self._ended or self._value}"

    @property
    def _value(self) -> ir.Value:
        return self._draft.inference.value(self._draft.find(self).name)

    @property
    def _tensor(self) -> ir.Tensor:
        return self._draft.inference.tensor(self._draft.find(self).name)


class Draft:
    def __init__(self, opset: int, assumptions: list[Formula], strict: bool) -> None:
        self.opset, self.assumptions, self.strict = opset, assumptions, strict
        self.steps: list[Step] = []
        self.values: dict[str, GraphValue] = {}  # Those of closed bodies stay, since their names are taken.
        self.shared: dict[Hashable, GraphValue] = {}  # What was emitted to compute sizes, by how it is made.
        self.open_bodies = 0
        self._counts: Counter[str] = Counter()
        self.infer_again()

    def find(self, value: GraphValue | str) -> GraphValue:
        """The value, if it can be used here."""
        if not isinstance(value, GraphValue):
            if not isinstance(value, str) or value not in self.values:
                raise SymshapeError(f"there is no value {value!r}{suggestion(str(value), self.values)}")
            value = self.values[value]
        if value._draft is not self:
            raise SymshapeError(f"the value {value.name!r} belongs to another GraphBuilder")
        if value._ended:
            raise SymshapeError(f"the value {value.name!r} cannot be used: {value._ended}")
        return value

    def add(self, step: Step, names: Sequence[str] = ()) -> tuple[GraphValue, ...]:
        """Take a step that defines these names, where "" is an output that is left out. Call it within `atomic`."""
        values = tuple(GraphValue(self, name) for name in names)
        for value in values:
            if not isinstance(value.name, str) or value.name in self.values:
                raise SymshapeError(f"{value.name!r} cannot name a new value: a name is text, and is used once")
            if value.name:
                self.values[value.name] = value
            else:
                value._ended = "it was left out"
        self.steps.append(step)
        self.inference.take(step)
        return values

    def constant(self, array: NDArray[Any], name: str | None = None) -> GraphValue:
        automatic = self.fresh(f"constant_{self._next('constants')}")
        name = name or automatic
        return self.add(numpy_helper.from_array(array, str(name)), [name])[0]

    def node(
        self,
        op_type: str,
        inputs: Sequence[GraphValue | None],
        attributes: dict[str, Any],
        outputs: Sequence[str] | int = 1,
        domain: str = "",
        name: str | None = None,
    ) -> tuple[GraphValue, ...]:
        name = name or self.node_name(op_type)
        if isinstance(outputs, int):
            outputs = [self.fresh(name if outputs == 1 else f"{name}_{at}") for at in range(outputs)]
        try:
            proto = helper.make_node(op_type, [x.name if x else "" for x in inputs], outputs, name, domain=domain)
            given = {key: value for key, value in attributes.items() if value is not None}
            proto.attribute.extend(attribute(*each, schema_of(op_type, domain, self.opset)) for each in given.items())
        except (TypeError, ValueError) as error:
            raise SymshapeError(f"cannot add {op_type} {name!r}: {error}") from None
        return self.add(proto, outputs)

    def node_name(self, op_type: str, wish: str | None = None) -> str:
        number = self._next("nodes")
        return wish or f"{op_type}_{number}"

    def fresh(self, name: str) -> str:
        while name in self.values:
            name += "_"
        return name

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """If the block raises, the graph is as it was before."""
        steps, values, counts, bodies = len(self.steps), len(self.values), self._counts.copy(), self.open_bodies
        try:
            yield
        except BaseException:
            self._end(self._names_since(values), "the call that made it failed")
            self._counts, self.open_bodies = counts, bodies
            if len(self.steps) > steps:
                del self.steps[steps:]
                self.infer_again()
            raise

    @contextmanager
    def body(self, body: Body) -> Iterator[tuple[list[Step], dict[str, GraphValue]]]:
        """Build inside a body. Afterwards its steps and values have moved to the list and the dict that this yields."""
        start, values = len(self.steps), len(self.values)
        steps: list[Step] = []
        ended: dict[str, GraphValue] = {}
        self.open_bodies += 1
        self.add(body, body.inputs)
        yield steps, ended
        self.open_bodies -= 1
        reason = f"it is local to the {body.role} of {body.owner.name!r}; return it from that function"
        ended |= self._end(self._names_since(values), reason)
        steps += self.steps[start + 1 :]
        del self.steps[start:]
        self.inference.leave()

    @contextmanager
    def assuming(self, conditions: Sequence[Formula]) -> Iterator[None]:
        start, older = len(self.steps), set(self.inference.scope.pool.symbols)
        with self.atomic():
            for condition in conditions:
                self.add(condition)
        try:
            yield
        finally:
            inside = self.steps[start + len(conditions) :]
            self.steps[start:] = self._outliving(inside, older)
            if inside:
                self.infer_again()
            else:
                for _ in conditions:
                    self.inference.leave()

    def _outliving(self, steps: Sequence[Step], older: set[str]) -> list[Step]:
        """The steps, without the inputs that have a symbol other than the older ones, and all that reads those."""
        kept, gone = [], set[str]()
        for step in steps:
            if isinstance(step, ir.Input):
                sizes = [each for *_, each in entries_of(self.inference.tensor(step.name)) if isinstance(each, Expr)]
                if any(symbol.name not in older for symbol in symbols_of(*sizes)):
                    gone.add(step.name)
                    continue
            elif gone and isinstance(step, NodeProto) and gone & reads(step):
                gone.update(filter(None, step.output))
                continue
            kept.append(step)
        self._end(list(gone), "it followed from a symbol that was declared in an `assuming` block, which has ended")
        return kept

    def _names_since(self, count: int) -> list[str]:
        return list(islice(reversed(self.values), len(self.values) - count))

    def _end(self, names: Sequence[str], reason: str) -> dict[str, GraphValue]:
        ended = {name: self.values.pop(name) for name in names}
        for value in ended.values():
            value._ended = value._ended or reason
        return ended

    def _next(self, what: str) -> int:
        self._counts[what] += 1
        return self._counts[what] - 1

    def infer_again(self) -> None:
        self.inference = Inference(self.opset, self.assumptions, self.strict)
        for step in sorted(self.steps, key=lambda step: not isinstance(step, ir.Input)):  # As in the finished model.
            self.inference.take(step)
