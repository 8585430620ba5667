"""A small compiler front end: it lowers a toy program with an if and a loop, and chooses code from what is proved."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import symshape
from symshape import GraphValue

VECTOR_WIDTH = 8


@dataclass
class Assign:
    """`target = operator(*operands)`, where text names a variable."""

    target: str
    operator: str
    operands: list[object]
    attributes: dict[str, Any] = field(default_factory=dict)


@dataclass
class IfLonger:
    """`if len(target) > limit: body`, where the body updates the target."""

    target: str
    limit: int
    body: list[Statement]


@dataclass
class ForEachRow:
    """`for index in range(len(over)): body`, where the body updates the target."""

    target: str
    index: str
    over: str
    body: list[Statement]


Statement = Assign | IfLonger | ForEachRow

# Keep the marked tokens, at most 64 of them, and append each to a cache.
PROGRAM: list[Statement] = [
    Assign("kept", "Compress", ["tokens", "marked"], {"axis": 0}),
    IfLonger("kept", 64, [Assign("kept", "Slice", ["kept", [-64], [2**63 - 1]])]),
    ForEachRow(
        "cache",
        "i",
        "kept",
        [
            Assign("row", "Gather", ["kept", "i"]),
            Assign("row", "Unsqueeze", ["row", [0]]),
            Assign("cache", "Concat", ["cache", "row"], {"axis": 0}),
        ],
    ),
    Assign("totals", "ReduceSum", ["cache", [1]], {"keepdims": 0}),
]


def lower(g: symshape.GraphBuilder, block: list[Statement], outer: dict[str, GraphValue]) -> dict[str, GraphValue]:
    """The variables after the block."""
    variables = dict(outer)
    for statement in block:
        variables[statement.target] = lower_statement(g, statement, variables)
    return variables


def lower_statement(g: symshape.GraphBuilder, statement: Statement, variables: dict[str, GraphValue]) -> GraphValue:
    match statement:
        case Assign(_, operator, operands, attributes):
            inputs = [variables[each] if isinstance(each, str) else each for each in operands]
            return g.op(operator, *inputs, outputs=1, **attributes)
        case IfLonger(target, limit, body):
            before = variables[target]
            return g.cond(dims(before)[0] > limit, lambda: lower(g, body, variables)[target], lambda: before)
        case ForEachRow(target, index, over, body):

            def trip(i: GraphValue, carried: GraphValue) -> GraphValue:
                return lower(g, body, variables | {index: i, target: carried})[target]

            return g.loop(dims(variables[over])[0], [variables[target]], trip)[0]


def dims(value: GraphValue) -> tuple[Any, ...]:
    if value.shape is None:
        raise ValueError(f"the rank of {value.name} is not known")
    return value.shape


def choose_code(g: symshape.GraphBuilder, value: GraphValue) -> str:
    size = math.prod(dims(value))
    most = g.interval(size)[1]
    buffer = "on the heap" if most is None else f"{4 * most} bytes"
    # Only True is a proof. None means "depends, or not known", and gets the careful code.
    tail = "no tail loop" if g.decide(size % VECTOR_WIDTH <= 0) else "with a tail loop"
    return f"{value.shape}, {buffer}, {tail}"


def main() -> None:
    g = symshape.GraphBuilder(dims={"T": (0, 4096), "past": (0, 1024)})
    parameters = {
        "tokens": g.input("tokens", "float32", ["T", 16]),
        "marked": g.input("marked", "bool", ["T"]),
        "cache": g.input("cache", "float32", ["past", 16]),
    }
    variables = lower(g, PROGRAM, parameters)
    g.output(variables["totals"])
    for name in ("kept", "cache", "totals"):
        print(f"{name}: {choose_code(g, variables[name])}")
    with g.assuming(dims(parameters["tokens"])[0] <= 1):
        print(f"cache, when decoding one token: {choose_code(g, variables['cache'])}")

    tokens = np.ones((100, 16), np.float32)
    result = symshape.infer(g).check({"tokens": tokens, "marked": np.arange(100) % 4 > 0, "cache": tokens[:5]})
    print("a run agrees:", result.ok)


if __name__ == "__main__":
    main()
