"""Applying the user's shapes and assumptions to both models, in whichever model's names they are written."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from symshape.diff.joint import Joint
from symshape.diff.ports import match_ports
from symshape.diff.sides import Side
from symshape.driver import result_of
from symshape.errors import ShapeError, SymshapeError, suggestion
from symshape.expr import Dim, Formula, symbols_of
from symshape.input_shapes import with_input_shapes
from symshape.ir import Program
from symshape.request import assumptions
from symshape.result import Request, Result

Shapes = Mapping[str, Sequence[object] | None]


@contextmanager
def blamed_on(label: str) -> Iterator[None]:
    """An error inside says which model it is about."""
    try:
        yield
    except SymshapeError as error:
        error.args = (f"{label} cannot run: {error}" if isinstance(error, ShapeError) else f"{label}: {error}",)
        raise


def analyse_both(old: Request, new: Request, shapes: Shapes, assume: Sequence[object]) -> tuple[Result, Result]:
    """A name means what it does in OLD, or in NEW if OLD has no such name."""
    requests = {"OLD": old, "NEW": new}
    for label, replaced in zip(requests, _shapes_for_each(old.program, new.program, shapes) if shapes else ()):
        with blamed_on(label):
            requests[label] = requests[label]._replace(program=with_input_shapes(requests[label].program, replaced))
    free = [Side(label, _inferred(label, request)) for label, request in requests.items()]
    formulas = assumptions(None, assume, requests["OLD"].program)
    if not formulas:
        return free[0].result, free[1].result
    bounded = []
    for joint in (Joint(free[0], free[1]), Joint(free[1], free[0])):
        translated = (_in_names_of_base(joint, formula) for formula in formulas)
        bounded.append(joint.base.result.request._replace(assumptions=tuple(filter(None, translated))))
    old_result, new_result = _inferred("OLD", bounded[0]), free[1].result
    with suppress(ShapeError):  # That NEW refuses all those sizes is a difference, which the comparison shows.
        new_result = _inferred("NEW", bounded[1])
    return old_result, new_result


def _inferred(label: str, request: Request) -> Result:
    with blamed_on(label):
        return result_of(request)


def _shapes_for_each(old: Program, new: Program, shapes: Shapes) -> list[Shapes]:
    """A dim that one model names is given the other model's name for that dim there."""
    inputs = match_ports(old, new).inputs
    declared = [{each.name: each.type.dims or () for each in program.graph.inputs} for program in (old, new)]
    dim_pairs = [pair for a, b in inputs.pairs for pair in zip(declared[0][a], declared[1][b])]
    named = [(a, b) for a, b in dim_pairs if isinstance(a, str) and isinstance(b, str)]
    input_pairs: list[tuple[str | None, str | None]] = [*inputs.pairs]
    input_pairs += [(a, None) for a in inputs.missing]
    input_pairs += [(None, b) for b in inputs.added]
    found: list[dict[str, Sequence[object] | None]] = [{}, {}]
    for name, shape in shapes.items():
        if (names := _pair_with(name, input_pairs)) is None:
            raise SymshapeError(
                f"neither model has an input {name!r}{suggestion(name, {**declared[0], **declared[1]})}"
            )
        for side, own in enumerate(names):
            if own in found[side]:
                raise SymshapeError(f"--shape gives the input {own!r} twice, under its name in each model")
            if own is not None:
                found[side][own] = shape and [(_pair_with(dim, named) or (dim, dim))[side] for dim in shape]
    return [*found]


def _pair_with(name: object, pairs: Sequence[tuple[str | None, str | None]]) -> tuple[str | None, str | None] | None:
    return next((pair for side in (0, 1) for pair in pairs if pair[side] == name), None)


def _in_names_of_base(joint: Joint, formula: Formula) -> Formula | None:
    """None if it speaks of an input, an output or a count that the base lacks."""
    base, other = joint.base, joint.other
    old, new = (base, other) if base.label == "OLD" else (other, base)
    ports = {theirs: ours for matching in joint.ports for ours, theirs in matching.pairs}
    sizes: dict[str, Dim] = {}
    anchors = []
    for anchor in formula.anchors:
        owner = old if anchor.value in old.result.by_path or anchor.value not in new.result.by_path else new
        if owner is other and anchor.value in ports:
            anchor = anchor._replace(value=ports[anchor.value])
        elif owner is other and anchor.value not in base.result.by_path:
            if anchor.value in (*joint.ports.inputs.added, *joint.ports.outputs.added):
                return None
            raise SymshapeError(f"{base.label} has no value {anchor.value!r} (in {formula.text!r}); name an output")
        anchors.append(anchor)
    for name in sorted(formula.names - {anchor.name for anchor in anchors}):
        owner = old if name in old.result.pool.symbols else new
        if (symbol := owner.result.pool.symbols.get(name)) is None:
            known = dict.fromkeys(str(symbol) for side in (old, new) for symbol in side.result.symbols)
            raise SymshapeError(f"neither model has a symbol {name!r} (in {formula.text!r}){suggestion(name, known)}")
        if owner is other:
            sizes[name] = size = joint.dim(symbol.expr)
            if not all(each.name in base.result.pool.symbols for each in symbols_of(size)):
                if symbol.kind == "input" or set(base.counts) <= set(joint.partners.values()):
                    return None
                raise SymshapeError(
                    f"cannot tell which size of {base.label} is {other.label}'s {name!r} (in {formula.text!r}); "
                    "bound an axis of an output instead, as in --dim 'boxes[0]=0..100'"
                )
    return formula.with_sizes(sizes)._replace(anchors=tuple(anchors))
