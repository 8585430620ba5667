"""The domain `symshape`: the operators that ONNX lacks, or has in a narrower form."""

from __future__ import annotations

from functools import partial

from symshape.engine import Op
from symshape.frontends.onnx.rules.table import RULES
from symshape.ir import Lookup, Tensor
from symshape.shapes import creation, elementwise, indexing, selection, views

rule = partial(RULES.register, domain="symshape")

_NO_AXIS = 1000  # As MindSpore's graphs spell it.
_COMBINERS = {
    "Update": None, "Add": elementwise.ADD, "Sub": elementwise.SUB, "Mul": elementwise.MUL, "Div": elementwise.DIV,
    "Min": elementwise.MIN, "Max": elementwise.MAX,
}  # fmt: skip

rule("Shape")(creation.shape_of)


@rule("NonZero", identifies=True)
def nonzero(op: Op, x: Tensor, *, output_type: str = "int64") -> Tensor:
    return selection.nonzero(op, x, op.choice("output_type", output_type, "int64", "int32"))


@rule("UniqueConsecutive", identifies=True)
def unique_consecutive(
    op: Op, x: Tensor, *, axis: int = _NO_AXIS, return_idx: int = 0, return_counts: int = 0, allow_empty: int = 1
) -> list[Tensor]:
    if not allow_empty:
        selection.require_nonempty(op, x, "allow_empty is 0")
    groups = selection.unique(op, x, None if axis == _NO_AXIS else axis, consecutive=True)
    idx = views.view(groups.inverse, x.dims) if axis == _NO_AXIS and x.dims is not None else groups.inverse
    switched_off = creation.vector(())
    return [groups.values, idx if return_idx else switched_off, groups.counts if return_counts else switched_off]


@rule(
    *[f"Scatter{form}{combiner}" for form in ("", "Elements") for combiner in _COMBINERS],
    identifies=True,
    lookups=(Lookup(),),
)
def scatter(
    op: Op, x: Tensor, indices: Tensor, updates: Tensor, axis_input: Tensor | None = None, *, axis: int = 0
) -> Tensor:
    if indices.dtype is not None and "int" not in indices.dtype:
        op.fail("indices must be integers")
    given = axis if axis_input is None else op.scalar(axis_input) if axis_input.data is not None else None
    if not isinstance(given, int):
        return Tensor(x.dtype, x.dims)
    name = op.node.operator.name.removeprefix("Scatter")
    form = indexing.scatter_elements if name.startswith("Elements") else indexing.scatter
    return form(op, x, indices, updates, given, _COMBINERS[name.removeprefix("Elements")])
