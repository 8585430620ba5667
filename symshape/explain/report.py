"""The JSON report. Its format is a promise: add keys, and never change the meaning of one."""

from __future__ import annotations

from typing import Any

from symshape.expr import Dim, Expr, Symbol, to_text
from symshape.ir import Map, Optional, Sequence, Shape, Tensor, Value
from symshape.result import Claim, Frame, Place, Result, possible_cases
from symshape.result.reported import reported_element, symbol_bounds

FORMAT = 1
_BY = {"user": "user", "model": "model", "assumption": "symshape"}


def report(result: Result) -> dict[str, Any]:
    notes = [{"kind": n.kind, "code": n.code, "message": n.message, **_node(n.place)} for n in result.notes]
    return report_without_notes(result) | {"notes": notes}


def report_without_notes(result: Result) -> dict[str, Any]:
    """Finding the notes takes a look at every type that the file declares."""
    graph = result.program.graph
    return {
        "format": FORMAT,
        "inputs": [value.name for value in graph.inputs],
        "outputs": list(graph.outputs),
        "symbols": {symbol.name: _symbol(result, symbol) for symbol in result.symbols},
        "assumes": [_claim(claim) | {"by": _BY[claim.kind]} for claim in result.assumes],
        "requires": [_claim(claim) for claim in result.requires],
        "facts": [_claim(claim) for claim in result.facts],
        "values": _values(result),
    }


def _symbol(result: Result, symbol: Symbol) -> dict[str, Any]:
    origin, scope = result.origins[symbol], result.frame_of(symbol).scope
    low, high = (None if end is None else to_text(end) for end in symbol_bounds(scope, symbol))
    entry = {"kind": symbol.kind, "lower": low, "upper": high, "max": scope.most(symbol.expr), **_node(origin.place)}
    entry["reason"] = origin.why
    if symbol.definition is not None:
        entry["equals"] = to_text(symbol.definition)
    if origin.declared is not None:
        entry["declared"] = origin.declared
    return entry


def _claim(claim: Claim) -> dict[str, str]:
    reason = {"reason": claim.why} if claim.kind != "user" and claim.why else {}
    return {"condition": to_text(claim.condition), **_node(claim.place), **reason}


def _node(place: Place | None) -> dict[str, str]:
    return {} if place is None else {"node": place.label}


def _values(result: Result) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for frame in result.frames:
        describer, path, constants = _Describer(frame), frame.path, frame.graph.constants
        described: dict[int, dict[str, Any]] = {}  # Repeated layers share their values, which are slow to hash.
        for name, value in frame.values.items():
            if name in constants or value is None:
                continue
            entry = described.get(id(value))
            if entry is None:
                entries[path + name] = described[id(value)] = describer.entry(value)
                continue
            # Each value gets lists of its own, so that a reader who edits one does not edit many.
            entries[path + name] = own = entry.copy()
            if (shape := entry.get("shape")) is not None:
                own["shape"], own["max_shape"] = shape.copy(), entry["max_shape"].copy()
                if "data" in entry:
                    own["data"] = entry["data"].copy()
    root = result.root
    as_declared = _Describer(root, simplified=False)
    for name in root.graph.outputs:
        if name not in entries:
            entries[name] = as_declared.entry(root.values[name])
    entries.update({value.name: as_declared.entry(root.values[value.name]) for value in root.graph.inputs})
    return entries


class _Describer:
    def __init__(self, frame: Frame, *, simplified: bool = True) -> None:
        self.frame, self.scope = frame, frame.scope
        self.simplified = simplified
        self.dims: dict[Dim, tuple[str, int | None]] = {}
        self.elements: dict[Expr, str | None] = {}
        self.shapes: dict[Shape, tuple[list[str], list[int | None]]] = {}

    def entry(self, value: Value) -> dict[str, Any]:
        if isinstance(value, Tensor):
            return self._tensor(value)
        if isinstance(value, Sequence):
            return {"sequence": self._sequence(value)}
        if isinstance(value, Optional):
            return {"optional": {"present": value.present, "value": self.entry(value.value)}}
        assert isinstance(value, Map)
        return {"map": {"key": value.key, "value": value.dtype}}

    def _tensor(self, x: Tensor) -> dict[str, Any]:
        if x.dims is None:
            entry: dict[str, Any] = {"dtype": x.dtype, "shape": None, "max_shape": None}
            cases = possible_cases(self.scope, x)
            if len(cases) == 1:
                return self._tensor(cases[0][1])
            if cases:
                entry["cases"] = [{"condition": to_text(condition), **self._tensor(case)} for condition, case in cases]
            return entry
        shape = self.shapes.get(x.dims)
        if shape is None:
            shape = self.shapes[x.dims] = [], []
            for dim in x.dims:
                text, most = self.dims.get(dim) or self._dim(dim)
                shape[0].append(text)
                shape[1].append(most)
        entry = {"dtype": x.dtype, "shape": shape[0].copy(), "max_shape": shape[1].copy()}
        if x.data and x.dtype is not None and "float" not in x.dtype:
            data = [str(e) if isinstance(e, int) else self._element(e) if isinstance(e, Expr) else None for e in x.data]
            if any(data):
                entry["data"] = data
        return entry

    def _sequence(self, sequence: Sequence) -> dict[str, Any]:
        length, most = self._dim(sequence.length)
        entry: dict[str, Any] = {"dtype": sequence.dtype, "length": length, "max_length": most}
        if sequence.axes is None:
            return entry | {"item_shape": None, "max_item_shape": None}
        highs = [(None, None) if axis.high is None else self._dim(axis.high) for axis in sequence.axes]
        shape = [text if axis.uniform else None for axis, (text, _) in zip(sequence.axes, highs)]
        return entry | {"item_shape": shape, "max_item_shape": [most for _, most in highs]}

    def _dim(self, dim: Dim) -> tuple[str, int | None]:
        if isinstance(dim, int):
            self.dims[dim] = str(dim), dim
        else:
            self.dims[dim] = to_text(self.scope.simplify(dim) if self.simplified else dim), self.scope.most(dim)
        return self.dims[dim]

    def _element(self, element: Expr) -> str | None:
        if element not in self.elements:
            shown = reported_element(self.frame, element, self.frame.result.listed, simplified=self.simplified)
            self.elements[element] = None if shown is None else to_text(shown)
        return self.elements[element]
