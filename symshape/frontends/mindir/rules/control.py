"""Branches, loops and state. `mindir.control` makes these nodes out of the file's calls."""

from __future__ import annotations

from symshape.engine import Op
from symshape.engine.control import branch, truth
from symshape.engine.forward import run_graph
from symshape.engine.loops import Step, loop
from symshape.expr import Condition, Dim, all_of, ne
from symshape.frontends.mindir.rules.elementwise import same_type
from symshape.frontends.mindir.rules.table import Inert, rule
from symshape.ir import Graph, NotKnown, Tensor, Value


@rule("Switch")
def switch(op: Op, test: Tensor, *, then: Graph) -> list[Value]:
    return branch(op, test, ("then", "else"))


@rule("SwitchLayer")
def switch_layer(op: Op, index: Tensor, *, case: int, cases: int) -> Tensor:
    """Whether the index picks this one of the layers."""
    picked = index.data[0] if index.data else None
    return Tensor("bool", (), (int(picked % cases == case),) if isinstance(picked, int) else None)


@rule("While")
def while_(op: Op, starts: Tensor, *rest: Value, body: Graph, breaks: int) -> list[Value]:
    """With `breaks`, only whole iterations count, and a last output says whether one more was begun."""

    def goes_on(inner: Op, test: Value, label: str) -> Condition | None:
        holds = truth(test) if isinstance(test, Tensor) else None
        if holds is None or not breaks:
            return holds
        return all_of(
            holds, ne(inner.symbol("data", 0, 1, "whether the iteration runs to its end", label, element=True), 0)
        )

    def iterate(inner: Op, number: Dim, state: list[Value]) -> Step:
        again, *results = run_graph(inner.frame, state)
        return Step(goes_on(inner, again, "again"), results, ())

    carried = loop(op, "body", None, goes_on(op, starts, "starts"), rest, iterate).carried
    return [*carried, Tensor("bool", ())][: op.outputs]


@rule("Call", random=True)
def opaque_call(op: Op, *rest: Inert, reason: str) -> Tensor:
    raise NotKnown(f"the call is not followed: {reason}")


@rule("raise")
def raise_(op: Op, *rest: Inert) -> Tensor:
    op.fail("the program raises an exception")


@rule("Format", "JoinedStr")
def message(op: Op, *rest: Inert) -> Tensor:
    return Tensor("string", ())


@rule("Load", random=True, aliases=True)
def load(op: Op, x: Value) -> Value:
    """A read of a tensor that may have been overwritten."""
    return Tensor(x.dtype, x.dims) if isinstance(x, Tensor) else x


_OVERWRITE = (
    "Assign", "AssignAdd", "AssignSub", "IndexAdd",
    *[f"Inplace{name}" for name in (
        "AddExt", "AddsExt", "SubExt", "SubScalar", "Mul", "Muls", "Div", "Divs", "DivMod", "DivMods", "FloorDivide",
        "FloorDivides", "RemainderTensorTensor", "RemainderTensorScalar", "Copy", "FillScalar", "FillTensor", "Zero",
        "ClampScalar", "ClampTensor", "MaskedFillScalar", "MaskedFillTensor", "MaskedScatter", "IndexPut", "IndexCopy",
        "IndexAddExt", "IndexFillScalar", "IndexFillTensor", "ScatterAdd", "ScatterSrc", "ScatterSrcReduce",
        "ScatterValue", "ScatterValueReduce", "ReLU", "SiLU", "Sigmoid", "Tanh", "Elu", "Hardtanh", "Threshold", "Exp",
        "Log", "Floor", "Sign", "FillDiagonal", "Normal", "Uniform", "Random",
    )],
)  # fmt: skip


rule(*_OVERWRITE, random=True, aliases=True)(same_type)
