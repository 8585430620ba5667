"""symshape as an ExecuTorch pass."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from torch.fx.passes.infra.pass_base import PassBase, PassResult

from symshape.driver import result_of
from symshape.engine.registry import USER_RULES
from symshape.errors import SymshapeError, listed
from symshape.expr import Formula, Pool, Symbol
from symshape.frontends.torch.edge import fixed_dims
from symshape.frontends.torch.edge_specs import set_specs
from symshape.frontends.torch.live import read_lowered, replaced_dims
from symshape.frontends.torch.loading import program_of
from symshape.ir import Program
from symshape.request import as_list, assumptions
from symshape.result import Request
from symshape.solver import Scope

__all__ = ["UpperBoundsPass"]


class UpperBoundsPass(PassBase):  # type: ignore[misc]
    """A `sym_shape_eval_pass` for `ExecutorchBackendConfig`, which sizes each tensor by symshape's bounds.

    `dims` and `assume` are those of `infer`, except that a bound on one input dim replaces the one that it was
    exported with. Raises `SymshapeError` if some tensor has no bound.
    """

    def __init__(self, dims: Mapping[Any, Any] | None = None, assume: Iterable[object] = ()) -> None:
        super().__init__()
        self._dims = dims
        self._assume = as_list(assume)

    def call(self, graph_module: Any) -> Any:
        if fixed := list(fixed_dims(graph_module)):
            # The graph may have that size built in, so it is not safe to make room for others.
            warnings.warn(f"lowering has fixed {listed(fixed)}; the program takes no other size", stacklevel=2)
        replaced = replaced_dims(graph_module)
        if tied := [f"{name} == {formula}" for name, formula in replaced.items() if not formula.isdecimal()]:
            warnings.warn(f"lowering has tied {listed(tied)}; the program takes no other sizes", stacklevel=2)
        program = program_of(read_lowered(graph_module), None)
        given = assumptions(self._dims, self._assume, program)
        if gone := next((name for formula in given for name in formula.names if name in replaced), None):
            raise SymshapeError(
                f"a guard from lowering has replaced {gone} with {replaced[gone]}, so it cannot be bounded; leave it "
                "out, or avoid the guard: EdgeCompileConfig(_check_ir_validity=False) turns off those of the verifier"
            )
        request = Request(_without_replaced_ranges(program, given), tuple(given), user_rules=dict(USER_RULES))
        set_specs(graph_module, result_of(request))
        return PassResult(graph_module, True)


def _without_replaced_ranges(program: Program, given: Sequence[Formula]) -> Program:
    shapes = {each.name: each.type.dims or () for each in program.graph.inputs}
    replaced = set()
    for formula in given:
        if len(formula.names) == 1:
            (name,) = formula.names
            scope = Scope(Pool())
            symbol = Symbol(scope.pool, name, None)
            scope.learn(formula.condition({name: symbol}))
            for _, value, axis, _ in formula.anchors:
                name = str(dims[axis]) if -len(dims := shapes.get(value, ())) <= axis < len(dims) else name
            replaced |= {(name, side) for side, end in zip((">=", "<="), scope.extent(symbol.expr)) if end is not None}

    def is_replaced(text: str) -> bool:
        match = re.fullmatch(r"(\w+) ([<>]=) -?\d+", text)
        return match is not None and match.groups() in replaced

    return program._replace(assumptions=tuple([text for text in program.assumptions if not is_replaced(text)]))
