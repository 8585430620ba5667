"""Recording what each rule does with the numbers among its operands, in a rerun that only explanations ask for.

Each number is handed to the rule as an `int` that remembers its position, and passes that on through arithmetic.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from symshape.expr import Condition, Dim, Expr, Extremum, Within
from symshape.expr.conditions import Junction
from symshape.ir import Node, Tensor, Value
from symshape.ir.values import entries_of
from symshape.result import Failure, Frame
from symshape.result.provenance import Application, Applications, Position

if TYPE_CHECKING:
    from symshape.engine.frame import OpenFrame
    from symshape.engine.op import Op


class _Log:
    """What has been seen so far while one node's rule runs."""

    def __init__(self) -> None:
        self.is_open = True
        self.computed_with: set[int] = set()
        self.required: dict[str, frozenset[Position]] = {}
        self.compared: frozenset[Position] = frozenset()


class _Traced(int):
    log: _Log
    positions: frozenset[Position]

    __hash__ = int.__hash__


def _traced(number: int, log: _Log, positions: frozenset[Position]) -> int:
    traced = _Traced(number)
    traced.log, traced.positions = log, positions
    return traced


def _positions(*numbers: object) -> frozenset[Position]:
    """Formulas are interned, so one may still hold a number from an earlier node. That says nothing here."""
    return frozenset().union(*[n.positions for n in numbers if isinstance(n, _Traced) and n.log.is_open])


def _tracing(operation: Callable[..., Any]) -> Callable[..., Any]:
    def method(*numbers: Any) -> Any:
        result = operation(*numbers)
        if result is NotImplemented or not (positions := _positions(*numbers)):
            return result
        log = next(n.log for n in numbers if _positions(n))
        if isinstance(result, bool):
            log.compared = positions
            return result
        log.computed_with.update(p.value for n in numbers if int(n) != result for p in _positions(n))
        return _traced(result, log, positions)

    return method


for _name in "add radd sub rsub mul rmul floordiv rfloordiv mod rmod neg abs eq ne lt le gt ge".split():  # noqa: SIM905
    setattr(_Traced, f"__{_name}__", _tracing(getattr(int, f"__{_name}__")))


class Tracer:
    def __init__(self) -> None:
        # Keyed as the engine's memo is, since a node that repeats an earlier one never reaches its rule.
        self._applications: dict[tuple[Any, ...], Application] = {}
        self._log = _Log()

    def apply(self, op: Op, frame: OpenFrame, apply: Callable[[Op, OpenFrame], Sequence[Value]]) -> tuple[Value, ...]:
        """A function's numbers stay traced to the call's operands. A body's nodes are traced one by one instead."""
        if frame.in_function or op.node.operator.bodies:
            return tuple(apply(op, frame))
        key, log = (op.node.operator, *op.operands), _Log()
        self._log, sources, clashing = log, {}, frozenset[Position]()
        op.operands = tuple([_with_traced_numbers(log, at, x) for at, x in enumerate(op.operands)])
        try:
            results = apply(op, frame)
            entries = ((at, *entry) for at, x in enumerate(results) for entry in entries_of(x))
            sources = {Position(at, element, i): _positions(n) for at, element, i, n in entries if isinstance(n, int)}
            return tuple([_with_numbers(at, x, lambda _, number: int(number)) for at, x in enumerate(results)])
        except Failure:
            clashing = log.compared
            raise
        finally:
            log.is_open = False
            found = Application(
                *_signature(frame, op.node), sources, frozenset(log.computed_with), log.required, clashing
            )
            if clashing or key not in self._applications:
                self._applications[key] = found

    def require(self, condition: Condition) -> None:
        if not isinstance(condition, bool) and (positions := _positions(*_constants_in(condition))):
            for symbol in condition.symbols:
                self._log.required[symbol.name] = positions.union(self._log.required.get(symbol.name, ()))

    def applications(self, frames: Sequence[Frame]) -> Applications:
        def key(frame: Frame, node: Node) -> tuple[Any, ...]:
            # After a failure, the later nodes have no operands.
            homes = ((each.values[name] for each in frame.lineage() if name in each.values) for name in node.inputs)
            return node.operator, *[next(found, None) for found in homes]

        nodes = [(frame, node) for frame in frames if frame.reported for node in frame.graph.nodes]
        return {(f.path, id(node)): found for f, node in nodes if (found := self._applications.get(key(f, node)))}


def _signature(frame: OpenFrame, node: Node) -> tuple[tuple[str, ...], dict[str, Any]]:
    """The rule's names for its operands, and its settings."""
    if (binding := frame.run.binding(node)) is None:
        return (), dict(node.operator.attributes)
    return binding.signature.positional, binding.settings(node)


def _with_traced_numbers(log: _Log, at: int, x: Any) -> Any:
    return _with_numbers(at, x, lambda position, number: _traced(number, log, frozenset([position])))


def _with_numbers(at: int, x: Any, change: Callable[[Position, int], int]) -> Any:
    if not isinstance(x, Tensor):
        return x
    dims, data = (
        sizes and tuple([change(Position(at, element, i), n) if isinstance(n, int) else n for i, n in enumerate(sizes)])
        for element, sizes in ((False, x.dims), (True, x.data))
    )
    return x._replace(dims=dims, data=data)  # type: ignore[arg-type]


def _constants_in(item: Condition | Dim | None) -> Iterator[object]:
    if isinstance(item, Junction):
        yield from (number for part in item.parts for number in _constants_in(part))
    elif isinstance(item, Within):
        yield from (item.low, item.high, *_constants_in(item.form))
    elif isinstance(item, Expr):
        yield from (item.const, *[coefficient for _, coefficient in item.terms])
        extrema = (atom for atom in item.atoms() if isinstance(atom, Extremum))
        yield from (number for atom in extrema for arg in atom.args for number in _constants_in(arg))
    else:
        yield item
