"""The two uses of torch's own shapes: a cross-check of ours, and a stand-in for an operator that has no rule."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial

from symshape.engine import Op
from symshape.errors import SymshapeError
from symshape.expr import Dim, Expr, eq, parse
from symshape.frontends.torch.formulas import translate
from symshape.frontends.torch.listing import Recorded
from symshape.ir import UNKNOWN, Declared, Graph, Tensor, Value


def relies_on_record(op: Op, why: str) -> bool:
    """List the assumption that a record is true; False under `strict`.

    No formula in sizes can say that of a rank or a dtype, so the condition is on a symbol that is 1 if it is so.
    """
    is_true = op.symbol("unknown", 0, 1, f"1 if {why}", "as_recorded")
    return op.assume(eq(is_true, 1), why, learn=False)


class Records:
    def __init__(self, symbols: dict[str, str]) -> None:
        self._by_graph: dict[Graph, dict[str, Recorded]] = {}
        self._translated = cache(partial(translate, names=symbols))

    def attach(self, graph: Graph, records: dict[str, Recorded]) -> None:
        self._by_graph[graph] = records
        graph.declared = lambda: {name: self._declared(record) for name, record in records.items()}

    def _declared(self, record: Recorded) -> Declared:
        return Declared(record.dtype, tuple([self._text(dim) for dim in record.dims]))

    def fallback(self, op: Op, operands: Sequence[Value | None]) -> list[Value]:
        run = op.frame.run
        # With other input shapes the main graph is a new one, and the records no longer apply.
        if run.binding(op.node) is not None or run.program.graph not in self._by_graph:
            return [UNKNOWN] * op.outputs
        records = self._by_graph[op.frame.graph]
        found = [records.get(name) for name in op.node.outputs]
        if not any(found):
            return [UNKNOWN] * op.outputs
        sizes: dict[int | str, Dim] = {}
        for name, x in zip(op.node.inputs, operands):
            if name in records and isinstance(x, Tensor):
                if self._casts_doubt(op, records[name], x):
                    op.note("not_inferred", f"torch's record is not used, since that of {name!r} is in doubt")
                    return [UNKNOWN] * op.outputs
                sizes.update(zip(records[name].dims, x.dims or ()))
                if (formula := records[name].formula) and x.data and isinstance(x.data[0], int | Expr):
                    sizes[formula] = x.data[0]
        if not relies_on_record(op, f"{op.node.operator} gives the shapes and dtypes that torch recorded"):
            return [UNKNOWN] * op.outputs
        op.note("recorded_shape", "its shape is the fallback: torch's own record, which may not hold at sizes 0 and 1")
        return [UNKNOWN if record is None else self._tensor(op, record, sizes) for record in found]

    def _casts_doubt(self, op: Op, record: Recorded, x: Tensor) -> bool:
        """Whether we derived no shape, or another, or one that data decides where the record has a formula."""
        if x.dtype not in (None, record.dtype) or x.dims is None or x.rank != len(record.dims):
            return True
        for text, ours in zip(record.dims, x.shape):
            if (theirs := self._formula(op, text)) is not None and not op.proves(eq(ours, theirs)):
                is_data = isinstance(ours, Expr) and any(symbol.kind == "data" for symbol in ours.symbols)
                if is_data or op.decide(eq(ours, theirs)) is False:
                    return True
        return False

    def _tensor(self, op: Op, record: Recorded, sizes: dict[int | str, Dim]) -> Tensor:
        for text in record.dims:
            if isinstance(text, str) and text not in sizes:
                why = f"there is no rule for {op.node.operator}, and torch records no formula"
                formula = self._formula(op, text)
                sizes[text] = op.unknown_size(why, label=len(sizes)) if formula is None else formula
        return Tensor(record.dtype, tuple([dim if isinstance(dim, int) else sizes[dim] for dim in record.dims]))

    def _formula(self, op: Op, dim: int | str) -> Dim | None:
        """A recorded dim in our symbols, if it follows from the inputs' sizes."""
        try:
            return parse(ours).dim(op.frame.run.pool.symbols) if isinstance(ours := self._text(dim), str) else ours
        except SymshapeError:
            return None

    def _text(self, dim: int | str) -> int | str | None:
        return dim if isinstance(dim, int) else self._translated(dim)
