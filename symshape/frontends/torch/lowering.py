"""From a listing's calls to the engine's nodes.

Literal arguments become attributes, with an `OperandRef` wherever a value is used. Wrapped regions are inlined.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

from symshape.errors import LoadError
from symshape.frontends.torch.aliasing import REPEATING_VIEWS, Memory, aten_name, effects_of
from symshape.frontends.torch.listing import Body, Call, Recorded, Ref, Tag, map_leaves
from symshape.frontends.torch.records import Records
from symshape.frontends.torch.rules.table import AUTOCAST, OVERLAPS
from symshape.ir import Declared, Graph, Input, Node, OperandRef, Operator
from symshape.ir.graph import Names
from symshape.ir.values import find_all, leaves

# Operators that only run their body. Their operands follow it, after so many other arguments.
_WRAPPERS = {
    "wrap_with_set_grad_enabled": 0, "wrap_with_autocast": 0, "wrap": 0, "tag_activation_checkpoint": 0,
    "strict_mode": 0, "invoke_subgraph": 1,
}  # fmt: skip
# A loop's test is inlined twice, so each level may double the nodes.
_DEEPEST_NESTING = 16


class GraphWriter:
    def __init__(self, body: Body, all_records: Records, outer: GraphWriter | None = None) -> None:
        """`outer` writes the graph that this one is nested in."""
        self.body = body
        self._all_records = all_records
        self._operators: dict[tuple[str, str, int], Operator] = outer._operators if outer else {}
        self._depth: int = outer._depth if outer else 0
        self.autocast: str | None = outer.autocast if outer else None
        self.nodes: list[Node] = []
        self.records: dict[str, Recorded] = {}
        self.memory = Memory()
        self._newest: dict[str, str] = {}
        self._twins: dict[str, list[str]] = {}  # Each list is of values that may be one tensor object.
        # For a value, each twin that has changed shape since, with that twin's new name if it has one.
        self._reshapings: dict[str, list[list[str]]] = {}
        self._repeating: set[str] = set()  # Values in which several elements may lie at one address.
        # The names of the graph's own body that have yet to be defined. Any other name gives way to them.
        self._reserved = {*body.inputs, *[name for call in body.calls for name in (call.name, *call.outputs)]} - {""}
        self._names = Names()
        self._names.reserve(["", *self._reserved])
        if len(set(named := list(filter(None, body.inputs)))) < len(named):
            raise LoadError("two inputs of a graph have the same name")
        self.inputs = [self._define(name or "unused", body.records.get(name), own=bool(name)) for name in body.inputs]
        for name in self.inputs:
            self.memory.add(name, 0)

    def write(self) -> list[str]:
        """Add the body's nodes, and give its outputs, of which those that are None are left out."""
        return self._run(self.body, self.inputs, own=True)

    def graph(self, outputs: list[str]) -> Graph:
        graph = Graph([Input(name, Declared(None, None)) for name in self.inputs], outputs, self.nodes, {})
        self._all_records.attach(graph, self.records)
        return graph

    def _run(self, body: Body, operands: Sequence[str], *, own: bool = False) -> list[str]:
        if len(operands) != len(body.inputs):
            raise LoadError(f"a nested graph takes {len(body.inputs)} inputs, but is given {len(operands)}")
        self._depth += 1
        if self._depth > _DEEPEST_NESTING:
            raise LoadError(f"graphs nest more than {_DEEPEST_NESTING} deep")
        names = {name: operand for name, operand in zip(body.inputs, operands) if name}
        for call in body.calls:
            arguments = {key: self._renamed(value, names, call.name) for key, value in call.arguments.items()}
            outputs = [name and self._define(name, body.records.get(name), own=own) for name in call.outputs]
            label = outputs[0] if call.outputs[:1] == [call.name] else self._define(call.name, None, own=own)
            renamed = call._replace(arguments=arguments, outputs=outputs, name=label)
            if not call.target.startswith("higher_order.") or not self._add_higher_order(renamed):
                self._add_plain(renamed)
            names.update(filter(all, zip(call.outputs, outputs)))
        self._depth -= 1
        results = leaves(self._renamed(tuple(body.outputs), names, "output"))
        return self._values([result for result in results if isinstance(result, Ref | int | float)])

    def _add_plain(self, call: Call) -> None:
        inputs: list[str] = []

        def operand_ref(leaf: Any) -> Any:
            if not isinstance(leaf, Ref):
                return Tag("object", "graph") if isinstance(leaf, Body) else leaf
            inputs.append(self._current(leaf.name))
            return OperandRef(len(inputs) - 1, self._is_number(inputs[-1]))

        def tensors_in(keys: Iterable[str]) -> list[str]:
            refs = find_all(OperandRef, map(attributes.get, keys))
            return [inputs[each.position] for each in refs if not each.is_number]

        attributes = {key: map_leaves(value, operand_ref) for key, value in call.arguments.items()}
        attributes.pop(AUTOCAST, None)
        outputs = call.outputs
        if returns_nothing := not any(outputs):
            outputs, self.records[call.name] = [call.name], Recorded("bool", (), True)
        if self.autocast is not None:
            recorded = [self.records[name].dtype if name in self.records else None for name in outputs]
            attributes[AUTOCAST] = (self.autocast, *recorded)
        operator = self._operator(call.target, attributes, len(outputs))
        written, replaced, reshaped, shared, passed = map(tensors_in, effects_of(operator, call.writes))
        if any(name in self._twins.get(other, [other]) for name, other in combinations(reshaped, 2)):
            operator = self._operator(call.target, attributes | {OVERLAPS: "shapes"}, len(outputs))
        elif any(self._overlaps(name, inputs) for name in written):
            operator = self._operator(call.target, attributes | {OVERLAPS: "elements"}, len(outputs))
        operator.has_effect |= returns_nothing or bool(written or reshaped)
        self._append(Node(operator, inputs, outputs, call.name, call.source), shared)
        is_confined = len(written) == 1 and written == replaced and bool(call.outputs[:1] and call.outputs[0])
        for name in written:
            self.memory.write(name, len(self.nodes), next(filter(None, outputs)), is_confined and not reshaped)
        successors = {} if returns_nothing else dict(filter(all, zip(replaced, outputs)))
        self._newest.update(successors)
        if not replaced and passed:
            self._join([*passed, *filter(None, outputs)])
        for name in reshaped:
            # `x.contiguous().t_()` may transpose `x` too.
            for twin in [each for each in self._twins.get(name, [name]) if each not in self._newest]:
                self._reshapings.setdefault(twin, []).append([name, *filter(None, [successors.get(name)])])
        for pair in successors.items():
            self._join(pair)

    def _overlaps(self, written: str, operands: list[str]) -> bool:
        others = [name for name in operands if name != written]
        return written in self._repeating or any(self.memory.may_overlap(written, name) for name in others)

    def _join(self, names: Sequence[str]) -> None:
        """Take the values to be, perhaps, one tensor object."""
        groups = [self._twins.setdefault(name, [name]) for name in names]
        largest = max(groups, key=len)
        for name in [name for group in groups if group is not largest for name in group]:
            if self._twins[name] is not largest:
                self._twins[name] = largest
                largest.append(name)

    def _add_higher_order(self, call: Call) -> bool:
        """False for one that is not understood, which is left to the fallback."""
        name, arguments = call.target.partition(".")[2], list(call.arguments.values())
        if name in _WRAPPERS and (found := [at for at, each in enumerate(arguments) if isinstance(each, Body)]):
            positional = [value for key, value in call.arguments.items() if key.startswith("arg")]
            operands = tuple(positional[found[0] + 1 + _WRAPPERS[name] :])
            self._inline(call, arguments[found[0]], operands, self._autocast_in(name, arguments))
            return True
        match name, arguments:
            case "cond", [test, Body() as true, Body() as false, tuple(operands)]:
                return self._add_nested(call, {"true_graph": true, "false_graph": false}, (test, *operands))
            case "while_loop", [Body() as test, Body() as body, tuple(carried), tuple(fixed)]:
                return self._add_nested(call, {"body": body}, (*carried, *fixed), test, carried=len(carried))
            case "scan", [Body() as body, tuple(carried), tuple(scanned), tuple(fixed)]:
                operands = (*carried, *scanned, *fixed)
                return self._add_nested(call, {"body": body}, operands, carried=len(carried), scanned=len(scanned))
            case "map_impl", [Body() as body, tuple(scanned), tuple(fixed)]:
                return self._add_nested(call, {"body": body}, (*scanned, *fixed), carried=0, scanned=len(scanned))
        return False

    def _autocast_in(self, name: str, arguments: list[Any]) -> str | None:
        match name, arguments:
            case "wrap_with_autocast", [device, dtype, enabled, *_]:
                usual = "bfloat16" if device == "cpu" else "float16"
                return None if not enabled else dtype.name if isinstance(dtype, Tag) else usual
        return self.autocast

    def _inline(self, call: Call, body: Body, operands: tuple[Any, ...], autocast: str | None) -> None:
        outer, self.autocast = self.autocast, autocast
        results = self._run(body, self._values(leaves(operands)))
        self.autocast = outer
        outputs = list(filter(None, call.outputs))
        if len(results) < len(outputs):
            raise LoadError(f"{call.target} {call.name!r} has {len(outputs)} outputs, but its graph {len(results)}")
        for output, result in zip(outputs, results):
            self._add_plain(Call("operator.getitem", {"value": Ref(result)}, [output], output, call.source))

    def _add_nested(
        self, call: Call, bodies: dict[str, Body], operands: tuple[Any, ...], test: Body | None = None, **counts: int
    ) -> bool:
        """A loop's `test` is inlined before the loop and at the end of its body; it comes first in what both give."""
        graphs = {}
        for role, body in bodies.items():
            writer = GraphWriter(body, self._all_records, self)
            results = writer.write()
            if test is not None:
                results = [*writer._run(test, [*results, *writer.inputs[len(results) :]]), *results]
            if any(map(writer.memory.is_written, writer.inputs)):
                return False
            graphs[role] = writer.graph(results)
        inputs = self._values(leaves(operands))
        if test is not None:
            inputs = [*self._run(test, inputs), *inputs]
        outputs = list(filter(None, call.outputs))
        if not outputs:
            return False
        operator = Operator(call.target.partition(".")[2], "higher_order", 0, graphs | counts, len(outputs))
        shared = [name for name in inputs if not self._is_number(name)]
        self._append(Node(operator, inputs, outputs, call.name, call.source), shared)
        return True

    def _values(self, arguments: Iterable[Any]) -> list[str]:
        """A name for each argument, which takes a node if it is a literal."""
        names = []
        for argument in arguments:
            if not isinstance(argument, Ref):
                number = argument if isinstance(argument, int | float) else 0
                dtype = "bool" if isinstance(number, bool) else "int64" if isinstance(number, int) else "float64"
                argument = Ref(self._define("literal", Recorded(dtype, (), True)))
                self._add_plain(Call("symshape.literal", {"value": number}, [argument.name], argument.name, ""))
            names.append(self._current(argument.name))
        return names

    def _current(self, name: str) -> str:
        """The name of the value as it is now."""
        first = name
        while name in self._newest:
            name = self._newest[name]
        for twin in self._reshapings.pop(name, ()):
            name = self._supersede("reshaped", [name, *twin], first, None)
        if writes := self.memory.later_writes(name):
            is_confined = name not in self._repeating and all(write.is_confined for write in writes)
            writers = [write.writer for write in (writes if is_confined else writes[-1:])]
            name = self._supersede("mutated", [name, *writers], first, self.records.get(name), is_confined)
        if name != first:
            self._newest[first] = name
        return name

    def _supersede(
        self, how: str, inputs: list[str], stem: str, record: Recorded | None, is_confined: bool = False
    ) -> str:
        """A new name for the first input, which another node has changed. The rule `how` says what is left of it."""
        stale = inputs[0]
        name = self._newest[stale] = self._define(f"{stem}_{how}", record)
        refs = [OperandRef(at, False) for at in range(len(inputs))]
        arguments = {"arg0": refs[0], "parts": tuple(refs[1:])} if is_confined else {}
        operator = self._operator(f"symshape.{how}", arguments or {f"arg{at}": ref for at, ref in enumerate(refs)}, 1)
        self._append(Node(operator, inputs, [name], name), [stale])
        self._join([stale, name])
        return name

    def _append(self, node: Node, shared: list[str]) -> None:
        if aten_name(node.operator) in REPEATING_VIEWS or not self._repeating.isdisjoint(shared):
            self._repeating.update(filter(None, node.outputs))
        self.nodes.append(node)
        for name in filter(None, node.outputs):
            self.memory.add(name, len(self.nodes), shared)

    def _operator(self, target: str, attributes: dict[str, Any], outputs: int) -> Operator:
        # repr tells 1 from 1.0 and from True, which promote differently.
        numbers = [each.is_number for each in find_all(OperandRef, attributes.values())]
        key = target, repr((attributes, numbers)), outputs
        if key not in self._operators:
            domain, _, name = target.partition(".")
            self._operators[key] = Operator(name, domain, 0, attributes, outputs)
        return self._operators[key]

    def _define(self, wish: str, record: Recorded | None, *, own: bool = False) -> str:
        name = wish if own and wish in self._reserved else self._names.take(wish)
        self._reserved.discard(name)
        if record is not None:
            self.records[name] = record
        return name

    def _is_number(self, name: str) -> bool:
        return name in self.records and self.records[name].is_number

    @staticmethod
    def _renamed(argument: Any, names: dict[str, str], reader: str) -> Any:
        def rename(leaf: Any) -> Any:
            if isinstance(leaf, Ref) and leaf.name not in names:
                raise LoadError(f"node {reader!r} reads {leaf.name!r}, which nothing before it defines")
            return Ref(names[leaf.name]) if isinstance(leaf, Ref) else leaf

        return map_leaves(argument, rename)
