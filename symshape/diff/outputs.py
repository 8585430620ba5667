"""Whether two models give outputs of the same types and shapes, on the inputs that both accept."""

from __future__ import annotations

from itertools import combinations, product
from typing import Any, NamedTuple

from symshape.diff.findings import Finding, Findings
from symshape.diff.joint import Joint
from symshape.diff.sides import Bounds, Side
from symshape.errors import listed
from symshape.expr import Condition, Dim, all_of, any_of, eq, evaluate, ge, ne, symbols_of, to_text, within
from symshape.ir import Map, Optional, Sequence, Tensor, Value
from symshape.ir.values import map_dims
from symshape.result import possible_cases
from symshape.solver import Sizes, with_ancestors
from symshape.solver.search import tight_extent


class _Size(NamedTuple):
    """One size of an output, as each model has it, on the runs where `when` holds."""

    output: str
    what: str
    old: Dim
    new: Dim
    when: Condition


def compare_outputs(joint: Joint, found: Findings) -> None:
    matching = joint.ports.outputs
    for name in matching.missing:
        found.add(Finding("output_missing", name, f"NEW has no output {name!r}"))
    for name in matching.added:
        found.add(Finding("output_added", name, f"NEW has an output {name!r}, which OLD lacks"))
    comparer = _Comparer(joint, found)
    for name, other_name in matching.pairs:
        comparer.values(name, f"output {name!r}", joint.base.values[name], joint.other.values[other_name], True)
        if getattr(joint.base.values[name], "dtype", None) == "map":
            old, new = _declared_maps(joint.base, name), _declared_maps(joint.other, other_name)
            if old and new and old != new:
                found.add(Finding("output_dtype", name, f"each item of {name!r} is a {old} in OLD, and a {new} in NEW"))
    comparer.sharing()


def _declared_maps(side: Side, name: str) -> Map | None:
    """Inference does not follow what the maps in a sequence hold, but a runtime holds a file to its output's type."""
    kind = side.result.program.graph.declared().get(name)
    item = kind and kind.inner
    return Map(item.dtype, item.inner.dtype) if item and item.kind == "map" and item.inner else None


class _Comparer:
    def __init__(self, joint: Joint, found: Findings) -> None:
        self.joint, self.found = joint, found
        self.old, self.new = joint.base, joint.other
        self.has_sizes = joint.is_tied and joint.overlaps
        self.from_data: dict[tuple[Dim, Dim, Condition], list[_Size]] = {}  # Those whose bounds agree.

    def values(self, output: str, what: str, a: Value, b: Value, when: Condition) -> None:
        if type(a) is not type(b):
            is_known = not any(isinstance(x, Tensor) and x.dtype is None for x in (a, b))
            self._types_differ("output_type", output, what, a, b, when, is_known=is_known)
        elif isinstance(a, Optional) and isinstance(b, Optional):
            if a.present != b.present:
                words = {True: "present", False: "empty", None: "either"}
                message = f"optional {what} is {words[a.present]} in OLD, and {words[b.present]} in NEW"
                self._report("output_type", output, message, when, is_known=None not in (a.present, b.present))
            elif a.present is None:
                self.found.notes.append(Finding("data_dependent", output, f"whether {what} is present is not compared"))
            if False not in (a.present, b.present):
                self.values(output, what, a.value, b.value, when)
        elif isinstance(a, Map) and isinstance(b, Map):
            if a != b or None in a:
                self._types_differ("output_dtype", output, what, a, b, when, is_known=None not in (*a, *b))
        elif isinstance(a, Tensor | Sequence) and isinstance(b, Tensor | Sequence):
            if a.dtype != b.dtype or a.dtype is None:
                self._types_differ("output_dtype", output, what, a, b, when, is_known=None not in (a.dtype, b.dtype))
            if isinstance(a, Tensor) and isinstance(b, Tensor):
                self._tensors(output, what, a, b, when)
            elif isinstance(a, Sequence) and isinstance(b, Sequence):
                self._sequences(output, what, a, b, when)

    def _tensors(self, output: str, what: str, a: Tensor, b: Tensor, when: Condition) -> None:
        cases = (
            possible_cases(side.scope, x) if x.cases else [(True, x)] for side, x in ((self.old, a), (self.new, b))
        )
        for (old_case, x), (new_case, y) in product(*cases):
            both = all_of(when, self.joint.condition(old_case), self.joint.condition(new_case))
            if both is not True and not (self.has_sizes and self.joint.search(both).may_hold):
                continue
            if x.dims is None or y.dims is None or len(x.dims) != len(y.dims):
                self._types_differ("output_rank", output, what, x, y, both, is_known=None not in (x.dims, y.dims))
                continue
            for axis, dims in enumerate(zip(x.dims, y.dims)):
                self._size(_Size(output, f"axis {axis} of {what}", *dims, both))

    def _sequences(self, output: str, what: str, a: Sequence, b: Sequence, when: Condition) -> None:
        self._size(_Size(output, f"the length of {what}", a.length, b.length, when))
        if a.items is not None and b.items is not None:
            for at, items in enumerate(zip(a.items, b.items)):
                self._tensors(output, f"item {at} of {what}", *items, when)
            return
        when = all_of(when, *[ge(self.joint.dim(x.length), 1) for x in (a, b)])
        if "map" in (a.dtype, b.dtype) or not (self.has_sizes and self.joint.search(when).may_hold):
            return
        if a.axes is None or b.axes is None or len(a.axes) != len(b.axes):
            self._types_differ("output_rank", output, what, a, b, when, is_known=None not in (a.axes, b.axes))
            return
        for axis, (x, y) in enumerate(zip(a.axes, b.axes)):
            where = f"axis {axis} of the items of {what}"
            if x.uniform and y.uniform:
                self._size(_Size(output, where, x.low, y.low, when))
            elif all(self._are_equal(p, q, when) for p, q in zip(x, y)):
                self.found.notes.append(Finding("data_dependent", output, f"{where} varies; its range is the same"))
            else:
                self._types_differ("output_size", output, what, a, b, when, is_known=False)

    def _size(self, size: _Size) -> None:
        if not self.has_sizes:
            return
        size = size._replace(old=self.old.scope.simplify(size.old), new=self.new.scope.simplify(size.new))
        output, what, old, new, when = size
        message = f"{what} is {to_text(old)} in OLD, and {to_text(new)} in NEW"
        from_data = self.old.data_symbols(old) | self.new.data_symbols(new)
        if unknown := [side.label for side, dim in ((self.old, old), (self.new, new)) if side.unknown_symbols(dim)]:
            if from_data <= self.joint.twins and self._are_equal(old, new, when):
                return
            self.found.add(
                Finding("output_size", output, f"{what} is not known in {listed(unknown)}"), is_certain=False
            )
        elif from_data:
            if (old, new, when) in self.from_data or self._bounds_agree(size):
                self.from_data.setdefault((old, new, when), []).append(size)
        else:
            a, b = self.joint.dim(old), self.joint.dim(new)
            self._report("output_size", output, message, all_of(when, ne(a, b)), (a, b))

    def _bounds_agree(self, size: _Size) -> bool:
        joint, old, new = self.joint, self.old.bounds(size.old), self.new.bounds(size.new)
        apart = [
            (a is None) != (b is None) if a is None or b is None else ne(joint.dim(a), joint.dim(b))
            for a, b in zip(old, new)
        ]
        may_differ, sizes = joint.search(all_of(size.when, any_of(*apart)))
        if not may_differ:
            return True
        message = f"{size.what} lies in {_range_text(old)} in OLD, and in {_range_text(new)} in NEW"
        # A formula for a bound may be loose, so the ends are worked out again at the example.
        dims = ((self.old, size.old), (self.new, size.new))
        ends = [None if sizes is None else self._ends_at(side, dim, sizes) for side, dim in dims]
        is_certain = ends[0] is not None and ends[1] is not None and not _may_be_alike(ends[0], ends[1])
        # A bound that rests on an unknown size may be the very one that the other model has.
        is_certain &= all(symbol.kind != "unknown" for symbol in with_ancestors(symbols_of(size.old, size.new)))
        finding = Finding("output_bound", size.output, message, joint.example(sizes), *ends)
        self.found.add(finding, is_certain=is_certain and joint.follows_from_inputs(size.when))
        return False

    def _ends_at(self, side: Side, dim: Dim, sizes: Sizes) -> list[int | None] | None:
        scope = side.scope.child()
        for symbol in side.result.symbols:
            if symbol.kind == "input" and self.joint.follows_from_inputs(image := self.joint.dim(symbol.expr)):
                scope.learn(eq(symbol.expr, evaluate(image, sizes)))
        return list(tight_extent(scope, dim)) if scope.feasible else None

    def sharing(self) -> None:
        """Sizes that data decides must be related alike: equal in both models, or the same formulas of paired counts.

        A size that is related to no other needs only its bounds, provided that it has both.
        """
        sizes = [each[0] for each in self.from_data.values()]
        alike = {size: self._are_equal(size.old, size.new, size.when) for size in sizes}
        for size in sizes:
            if not alike[size] and None in self.old.bounds(size.old):
                message = f"{size.what} has no bound, and is {to_text(size.old)} in OLD but {to_text(size.new)} in NEW"
                self.found.add(Finding("output_size", size.output, message), is_certain=False)
        for x, y in combinations(sizes, 2):
            pairs = ((self.old, x.old, y.old), (self.new, x.new, y.new))
            if (alike[x] and alike[y]) or all(side.scope.equal(p, q) for side, p, q in pairs):
                continue
            if any(side.data_symbols(p) & side.data_symbols(q) for side, p, q in pairs):
                shown = [f"{to_text(p)} and {to_text(q)} in {side.label}" for side, p, q in pairs]
                message = f"{x.what} and {y.what} are {shown[0]}, but {shown[1]}; on some data they may differ"
                self.found.add(Finding("output_sharing", y.output, message), is_certain=False)
        for group in self.from_data.values():
            bounds = _range_text(self.old.bounds(group[0].old))
            for size in group:
                message = f"data decides {size.what}: it lies in {bounds} in both, but is not shown to be equal"
                self.found.notes.append(Finding("data_dependent", size.output, message))

    def _are_equal(self, old: Dim | None, new: Dim | None, when: Condition) -> bool:
        if old is None or new is None:
            return old is new
        return not self.joint.search(all_of(when, ne(self.joint.dim(old), self.joint.dim(new)))).may_hold

    def _types_differ(
        self, code: str, output: str, what: str, a: Value, b: Value, when: Condition, *, is_known: bool
    ) -> None:
        old, new = map_dims(a, self.old.scope.simplify), map_dims(b, self.new.scope.simplify)
        self._report(code, output, f"{what} is {old} in OLD, and {new} in NEW", when, is_known=is_known)

    def _report(
        self,
        code: str,
        output: str,
        message: str,
        when: Condition,
        dims: tuple[Dim, ...] = (),
        *,
        is_known: bool = True,
    ) -> None:
        """Report what is so where `when` holds, unless it never does."""
        may_hold, sizes = self.joint.search(when) if self.has_sizes else (True, None)
        if not may_hold:
            return
        is_shown = sizes is not None and self.joint.follows_from_inputs(when, *dims)
        seen: list[Any] = [evaluate(dim, sizes) for dim in dims] if is_shown and sizes is not None else []
        if is_known and not is_shown and when is not True:
            message += "; whether any input shows a difference could not be decided"
        finding = Finding(code, output, message, self.joint.example(sizes) if is_known else None, *seen)
        self.found.add(finding, is_certain=is_known and (is_shown or when is True))


def _range_text(bounds: Bounds) -> str:
    low, high = (None if end is None else to_text(end) for end in bounds)
    return f"[{low or 'no bound'}, {high or 'no bound'}]"


def _may_be_alike(a: list[int | None], b: list[int | None]) -> bool:
    """Beside a size that one model fixes, the other's range may only be what its analysis could not pin down."""
    for (size, most), (low, high) in ((a, b), (b, a)):
        if size is not None and size == most and within(size, low, high):
            return True
    return a == b
