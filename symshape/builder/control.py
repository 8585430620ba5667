"""If and Loop, from Python functions.

A function is called once, in a scope of its own that is then thrown away. The finished node is inferred like one from a
file, so what the builder says of its outputs is what `infer` says.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from onnx import GraphProto, NodeProto, ValueInfoProto, helper, numpy_helper

from symshape import ir
from symshape.builder.draft import Draft, GraphValue
from symshape.builder.dtypes import exact_array, type_name, widest
from symshape.builder.operands import Numbers, as_value, read_operand
from symshape.builder.sizes import SizeNodes
from symshape.builder.steps import Body, Step, graph_of, nodes_in, type_of
from symshape.errors import ShapeError, SymshapeError


class _Result(NamedTuple):
    """A value that a function returned, as it was known inside."""

    name: str
    value: ir.Value


class _Built(NamedTuple):
    steps: list[Step]
    values: dict[str, GraphValue]
    results: list[_Result | Numbers]  # Numbers wait for the dtype of their counterpart.
    is_single: bool
    never_runs: bool


def cond(
    draft: Draft, predicate: object, then: Callable[[], object], otherwise: Callable[[], object]
) -> GraphValue | tuple[GraphValue, ...]:
    if isinstance(predicate, bool):
        raise SymshapeError(
            f"the predicate is Python's {predicate}: == and != on sympy expressions compare their spelling. Write it "
            "as text, such as 'n == 4', or with sympy.Eq; for a choice that is made already, use Python's if"
        )
    test = as_value(draft, read_operand(draft, predicate))
    if test.dtype not in ("bool", None):
        raise ShapeError(f"a predicate is a bool value or a condition such as 'n > 0', not {test.dtype}")
    owner = helper.make_node("If", [test.name], ["?"], draft.node_name("If"))
    first = _build(draft, Body(owner, "then_branch"), then)
    second = _build(draft, Body(owner, "else_branch", earlier=nodes_in(first.steps)), otherwise)
    if len(first.results) != len(second.results):
        raise ShapeError(f"the branches of {owner.name!r} return {len(first.results)} and {len(second.results)} values")
    what = f"result {{}} of {owner.name!r} is {{}} in one branch and {{}} in the other"
    dtypes = [_common_type(at, pair, what) for at, pair in enumerate(zip(first.results, second.results))]
    draft.values |= first.values | second.values
    bodies = {
        role: _graph(draft, f"{owner.name}_{role}", built, dtypes)
        for role, built in (("then_branch", first), ("else_branch", second))
    }
    outputs = draft.node("If", [test], bodies, len(dtypes), name=owner.name)
    return outputs[0] if first.is_single else outputs


def loop(draft: Draft, trips: object, carried: Sequence[object], body: Callable[..., object]) -> tuple[GraphValue, ...]:
    if not isinstance(carried, list | tuple) or not carried:
        raise SymshapeError(f"carried is a list of one or more initial values, not {carried!r}")
    sizes, count = SizeNodes(draft), as_value(draft, read_operand(draft, trips))
    if "int" not in (count.dtype or "int"):
        raise ShapeError(f"trips is an integer value, an int or a dim, not {count.dtype}")
    initial = [as_value(draft, read_operand(draft, each)) for each in carried]
    operands = [sizes.reshaped(sizes.cast(count, "int64"), ()), sizes.constant(True), *initial]
    owner = helper.make_node("Loop", [x.name for x in operands], ["?"], draft.node_name("Loop"))
    names = [
        draft.fresh(f"{owner.name}_{part}") for part in ("index", "going", *map("in{}".format, range(len(initial))))
    ]
    index, going, *state = names
    built = _build(draft, Body(owner, "body", names), lambda: body(*map(draft.find, (index, *state))), initial)
    if len(built.results) != len(initial):
        raise ShapeError(f"{owner.name!r} carries {len(initial)} values, but its body returns {len(built.results)}")
    entering = [_Result(name, x._value) for name, x in zip(names, operands)]
    what = f"carried value {{}} of {owner.name!r} starts as {{}}, but its body returns {{}}"
    dtypes = [_common_type(at, pair, what) for at, pair in enumerate(zip(entering[2:], built.results))]
    for at, (before, after) in enumerate(zip(entering[2:], built.results)):
        # The body was built for the first rank, so each trip must hand that rank on.
        if _rank(before) not in (None, _rank(after)) and not built.never_runs:
            ranks = (f"rank {_rank(each)}".replace("None", "unknown") for each in (before, after))
            raise ShapeError(f"{what.format(at, *ranks)}; a carried value keeps its rank, so Reshape it")
    draft.values |= built.values
    graph = _graph(draft, f"{owner.name}_body", built._replace(results=[entering[1], *built.results]), [None, *dtypes])
    graph.input.extend(
        ValueInfoProto(name=name, type=type_of(value, ranked=name in (index, going))) for name, value in entering
    )
    return draft.node("Loop", operands, {"body": graph}, len(initial), name=owner.name)


def _build(draft: Draft, body: Body, function: Callable[[], object], initial: Sequence[GraphValue] = ()) -> _Built:
    with draft.body(body) as (steps, values):
        returned = function()
        several = returned if isinstance(returned, tuple | list) else [returned]
        if not several or any(each is None for each in several):
            raise SymshapeError(f"the {body.role} of {body.owner.name!r} must return a value or a tuple: {returned!r}")
        results: list[_Result | Numbers] = []
        for at, each in enumerate(several):
            operand = read_operand(draft, each)
            if not isinstance(operand, Numbers):
                operand = as_value(draft, operand, type_name(initial[at]._value) if at < len(initial) else None)
            results.append(operand if isinstance(operand, Numbers) else _Result(operand.name, operand._value))
        never_runs = draft.inference.never_runs
    return _Built(steps, values, results, several is not returned, never_runs)


def _common_type(position: int, pair: Sequence[_Result | Numbers], complaint: str) -> str | None:
    known = list(dict.fromkeys(filter(None, (type_name(each.value) for each in pair if isinstance(each, _Result)))))
    if len(known) > 1:
        raise ShapeError(f"{complaint.format(position, *known)}; add a Cast")
    natural = [each.natural for each in pair if isinstance(each, Numbers)]
    return known[0] if known else widest(natural) if natural else None


def _rank(result: _Result | Numbers) -> int | None:
    if isinstance(result, Numbers):
        return result.array.ndim
    return result.value.rank if isinstance(result.value, ir.Tensor) and result.value.dims is not None else None


def _graph(draft: Draft, name: str, built: _Built, dtypes: Sequence[str | None]) -> GraphProto:
    """ONNX wants each output of a body to be a different output of one of its own nodes."""
    unused = {output for node in nodes_in(built.steps) for output in node.output}
    added: list[NodeProto] = []
    outputs = []
    for at, (result, dtype) in enumerate(zip(built.results, dtypes)):
        output = draft.fresh(f"{name}_{at}")
        if isinstance(result, Numbers):
            tensor = numpy_helper.from_array(exact_array(result.array, dtype or result.natural))
            added.append(helper.make_node("Constant", [], [output], output, value=tensor))
            result = _Result(output, ir.Tensor(dtype, None))
        elif result.name in unused:
            unused.remove(output := result.name)
        else:
            added.append(helper.make_node("Identity", [result.name], [output], output))
        outputs.append(ValueInfoProto(name=output, type=type_of(result.value)))
    return graph_of(name, [*built.steps, *added], outputs)
