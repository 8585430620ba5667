"""Writing bounds into the tensor specs from which ExecuTorch plans its arena.

The runtime lets a dynamic tensor take any shape with no more elements than the shape in its spec, and gives an error
for a larger one. It does not compare dim by dim. So under `B*S <= 512` a `[B, S]` may have the spec `[8, 64]`, though
`S` reaches 512. The planner allocates for that same shape, so no tensor can outgrow its room, whatever the input.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import gcd, prod
from typing import Any, NamedTuple

import sympy
import torch
from torch.utils._pytree import tree_leaves
from torch.utils._sympy.numbers import int_oo
from torch.utils._sympy.value_ranges import ValueRanges, bound_sympy

from symshape.errors import SymshapeError, listed
from symshape.expr import Dim, by_age
from symshape.frontends.torch.edge import input_sizes, readers
from symshape.ir import UNKNOWN, Tensor
from symshape.ir.values import size_at
from symshape.memory.sizes import most_bytes
from symshape.result import Frame, Result, settled
from symshape.result.advice import way_to_bound
from symshape.solver import Scope, needed_bounds

# For each operator with bodies: the role of each body that has a frame, and its position among the arguments.
_BODIES = {
    "cond": {"true_graph": 1, "false_graph": 2},
    "while_loop": {"body": 1},
    "map_impl": {"body": 0},
    "scan": {"body": 0},
}
# These write their results row by row, and read the size of a row from the spec.
_STACKING = ("map_impl", "scan")


class _Bound(NamedTuple):
    """None stands for no bound."""

    dims: Sequence[int | None]
    elements: int | None


def set_specs(module: Any, result: Result) -> None:
    """Give every dynamic spec a constant shape."""
    frames: dict[Any, list[Frame]] = {}
    for each, frame in _frames(module, result.root):
        frames.setdefault(each, []).append(frame)
    recorded = _RecordedBounds(module, result.root)
    shapes: dict[int, tuple[Any, list[int]]] = {}
    for each, node in _nodes(module):
        for name, spec in _dynamic_specs(node):
            if id(spec) not in shapes:
                tensors = [(frame, _tensor(frame, name, len(spec.shape))) for frame in frames.get(each, ())]
                bound = recorded.completed(spec, [x and _bound(frame.scope, x) for frame, x in tensors])
                if None in bound.dims and bound.elements is None:
                    raise SymshapeError(_unbounded(result, name, tensors))
                shapes[id(spec)] = spec, _shape(spec, _fitted(node, bound, shapes))
    # Nothing is changed until every tensor has a bound.
    for spec, shape in shapes.values():
        spec.shape, spec.stride = shape, _strides(shape, spec.dim_order)
    _fix_unbounded_examples(module)


def _nodes(module: Any) -> list[tuple[Any, Any]]:
    """Those of bodies too, each after the module whose graph it is in."""
    graphs = [each for each in module.modules() if isinstance(each, torch.fx.GraphModule)]
    return [(each, node) for each in graphs for node in each.graph.nodes]


def _frames(module: Any, frame: Frame) -> Iterator[tuple[Any, Frame]]:
    yield module, frame
    nodes = {node.name: node for node in module.graph.nodes}
    for child in frame.children:
        node = nodes.get(child.owner.node.name) if child.owner else None
        if node and (at := _BODIES.get(_operator_name(node), {}).get(child.role)) is not None:
            yield from _frames(module.get_submodule(node.args[at].target), child)


def _operator_name(node: Any) -> str:
    return node.target.name() if isinstance(node.target, torch._ops.HigherOrderOperator) else ""


def _dynamic_specs(node: Any) -> Iterator[tuple[str, Any]]:
    """Each with the name of its value, as the reader gives it."""
    specs = node.meta.get("spec") if node.op != "output" else None
    named = [(node.name, specs)]
    if isinstance(specs, tuple | list):
        names = {at: reader.name for at, reader in readers(node, len(specs)).items()}
        named = [(names.get(at, f"{node.name}_unused_{at}"), spec) for at, spec in enumerate(specs)]
    for name, held in named:
        for spec in tree_leaves(held):
            if any(isinstance(size, torch.SymInt) for size in getattr(spec, "shape", ())):
                yield name, spec


def _tensor(frame: Frame, name: str, rank: int) -> Tensor | None:
    value = frame.values.get(name)
    x = settled(frame.scope, value) if isinstance(value, Tensor) else None
    return x if x is not None and x.dims is not None and x.rank == rank else None


def _bound(scope: Scope, x: Tensor) -> _Bound:
    dims = [most and max(most, 0) for most in map(scope.most, x.shape)]
    return _Bound(dims, most_bytes(scope, Tensor("uint8", x.dims), x.size))


class _RecordedBounds:
    """torch's own formulas, bounded over our ranges of the input sizes, so that no guard narrows them."""

    def __init__(self, module: Any, root: Frame) -> None:
        self._ours: dict[Any, Any] = {}
        self._is_narrowed = False
        self._inputs: set[Any] = set()
        for name, axis, size in input_sizes(module):
            self._inputs |= size.expr.free_symbols
            if (ours := size_at(root.values.get(name, UNKNOWN), axis or 0, is_element=axis is None)) is not None:
                self._add(size, root.scope.extent(ours))

    def completed(self, spec: Any, bounds: list[_Bound | None]) -> _Bound:
        """Room for each use of the spec's graph. torch's record stands in for a bound that we lack.

        It also knows what `torch._check` asserted of a size from data, since lowering has removed those nodes. But it
        worked such a bound out from its own ranges, so that counts only if they cover ours.
        """
        known = [bound for bound in bounds if bound is not None] if None not in bounds else []
        dims = []
        for axis, size in enumerate(spec.shape):
            ours = _greatest([bound.dims[axis] for bound in known])
            if not isinstance(size, torch.SymInt):
                dims.append(size)
            elif ours is None or (not self._is_narrowed and size.node.expr.free_symbols - self._inputs):
                dims.append(_least([ours, self._most(size)]))
            else:
                dims.append(ours)
        return _Bound(dims, _greatest([bound.elements for bound in known]))

    def _add(self, size: Any, extent: tuple[int | None, int | None]) -> None:
        formula, (low, high) = size.expr, extent
        ours = ValueRanges(-int_oo if low is None else low, int_oo if high is None else high)
        self._is_narrowed |= bool(size.shape_env.bound_sympy(formula).upper < ours.upper)
        if formula.is_Symbol:
            self._ours[formula] = ours
        elif len(formula.free_symbols) == 1 and high is not None:
            # A derived Dim is `a*d + b`, with `a` at least 1.
            (root,) = formula.free_symbols
            offset, factor = formula.subs(root, 0), formula.subs(root, 1) - formula.subs(root, 0)
            self._ours.setdefault(root, ValueRanges(0, max((high - offset) // factor, 0)))

    def _most(self, size: Any) -> int | None:
        ranges = {**size.node.shape_env.var_to_range, **self._ours}
        most = bound_sympy(size.node.expr, {symbol: ranges[symbol] for symbol in size.node.expr.free_symbols}).upper
        return max(int(most), 0) if isinstance(most, sympy.Integer) else None


def _fitted(node: Any, bound: _Bound, shapes: dict[int, tuple[Any, list[int]]]) -> _Bound:
    if _operator_name(node) in _STACKING and None not in bound.dims:
        return bound._replace(elements=None)
    if getattr(node.target, "__module__", "") == "executorch.exir.memory":
        # A view lies in the room of its base, and a program is refused at loading if a spec says otherwise.
        base = node.args[0].meta["spec"]
        return bound._replace(elements=_least([bound.elements, prod(shapes.get(id(base), (base, base.shape))[1])]))
    return bound


def _shape(spec: Any, bound: _Bound) -> list[int]:
    """The bounds of the dims; or, where those cannot all be reached together, a shape with just enough elements."""
    shape = [1 if dim is None else dim for dim in bound.dims]
    if bound.elements is None or (None not in bound.dims and prod(shape) <= bound.elements):
        return shape
    *first, last = dynamic = [axis for axis, size in enumerate(spec.shape) if isinstance(size, torch.SymInt)]
    left = bound.elements // max(prod(size for axis, size in enumerate(shape) if axis not in dynamic), 1)
    for axis in first:
        shape[axis] = max(gcd(shape[axis], left), 1)
        left //= shape[axis]
    shape[last] = left
    return shape


def _strides(shape: list[int], dim_order: Sequence[int]) -> list[int]:
    order = list(dim_order)
    return [prod(max(shape[inner], 1) for inner in order[order.index(axis) + 1 :]) for axis in range(len(shape))]


def _fix_unbounded_examples(module: Any) -> None:
    """The next pass bounds each node's example value by torch's ranges, and stops at a size from data that has none."""

    def fixed(value: Any, spec: Any) -> Any:
        if isinstance(value, tuple | list):
            return type(value)(map(fixed, value, spec))
        sizes = [size.node for size in getattr(value, "shape", ()) if isinstance(size, torch.SymInt)]
        if all(size.has_hint() or size.shape_env.bound_sympy(size.expr).upper is not int_oo for size in sizes):
            return value
        with value.fake_mode:
            return value.new_empty(spec.shape)

    for _, node in _nodes(module):
        if node.op == "call_function" and node.meta.get("spec") is not None:
            node.meta["val"] = fixed(node.meta.get("val"), node.meta["spec"])


def _unbounded(result: Result, name: str, tensors: list[tuple[Frame, Tensor | None]]) -> str:
    dims: list[tuple[Frame, Dim]] = [(frame, dim) for frame, x in tensors if x for dim in x.shape]
    symbols = by_age({symbol for frame, dim in dims for symbol in needed_bounds(frame.scope, dim)})
    if not symbols:
        return (
            f"nothing bounds the size of {name!r}; give each dynamic input dim a max, and torch._check sizes from data"
        )
    causes = listed([f"{symbol} ({result.origins[symbol].why})" for symbol in symbols])
    remedy = way_to_bound(result.request, dict.fromkeys(symbols, 0))
    return f"nothing bounds {causes}, which sizes {name!r}; give UpperBoundsPass {remedy}"


def _greatest(bounds: list[int | None]) -> int | None:
    return None if None in bounds or not bounds else max(bound or 0 for bound in bounds)


def _least(bounds: list[int | None]) -> int | None:
    return min([bound for bound in bounds if bound is not None], default=None)
