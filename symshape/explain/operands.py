"""The operands and settings that bear on a size, as words to follow a node: ` of k with starts=[0], ends=[50]`."""

from __future__ import annotations

from collections.abc import Iterator

from symshape.errors import listed
from symshape.explain.wording import type_text
from symshape.expr import Dim, to_text
from symshape.ir import Element, Real, Tensor, Value
from symshape.result import Place
from symshape.result.provenance import Application, Site
from symshape.solver import Scope

_MOST_NUMBERS = 8
_GENERIC_NAMES = frozenset("abcwxy")  # Such a parameter tells a reader nothing, so its operand is shown without it.
# Settings that say nothing when every entry is this.
_NEUTRAL = {
    **dict.fromkeys(("pads", "padding", "output_padding", "pads_begin", "pads_end"), 0),
    **dict.fromkeys(("strides", "stride", "steps", "step", "dilations", "dilation", "groups"), 1),
}
_SENTINELS = {2**63 - 1: "INT64_MAX", -(2**63): "INT64_MIN", 1 - 2**63: "-INT64_MAX"}


def application_text(scope: Scope, site: Site, place: Place, sources: list[Site]) -> str:
    frame, node = place
    if node.operator.bodies:
        return ", from what its bodies give" if frame is site.frame else ", carried into its body"
    application = frame.result.provenance.application(place)
    parameters = application.parameters
    operands, settings = [], []
    for at, name in enumerate(node.inputs):
        value, parameter = frame.values[name], parameters[at] if 0 < at < len(parameters) else "x"
        own = [each for each in sources if each.name == name and not each.element]
        numbers = _numbers(scope, value, floats=site.element or "scale" in parameter)
        if numbers and not own and parameter not in _GENERIC_NAMES:
            settings += [f"{parameter}={numbers}"] * _is_not_neutral(parameter, value.data)
        elif len(own) == 1 and (size := own[0].size) is not None and own[0].at >= 0:
            operands.append(size_text(scope, size))
        elif name and (at == 0 or own or numbers or not sources or at in application.computed_with):
            operands.append(numbers if numbers and not own else type_text(scope, value))
    settings += _settings(application)
    of = f" of {listed(operands, _MOST_NUMBERS)}" if operands else ""
    return of + (f" with {', '.join(settings)}" if settings else "")


def size_text(scope: Scope, size: Dim | Real) -> str:
    if not isinstance(size, Real):
        simple = scope.simplify(size)
        return (isinstance(simple, int) and _SENTINELS.get(simple)) or to_text(simple)
    if size.factor is not None and not all(abs(end - 1) < 0.001 for end in size.factor):
        return "?"
    return str(size._replace(numerator=scope.simplify(size.numerator), denominator=scope.simplify(size.denominator)))


def _numbers(scope: Scope, value: Value | None, *, floats: bool) -> str:
    """The elements of a short list; nothing if they are not known, or are floats that are not wanted."""
    if not (isinstance(value, Tensor) and value.data and len(value.data) <= _MOST_NUMBERS and value.rank <= 1):
        return ""
    if all(e is None or (isinstance(e, float) and not floats) for e in value.data):
        return ""
    texts = [_element_text(scope, element) for element in value.data]
    return f"[{', '.join(texts)}]" if value.rank else texts[0]


def _element_text(scope: Scope, element: Element) -> str:
    return "?" if element is None else f"{element:g}" if isinstance(element, float) else size_text(scope, element)


def _is_not_neutral(name: str, entries: tuple[object, ...]) -> bool:
    return any(entry != _NEUTRAL.get(name) for entry in entries)


def _settings(application: Application) -> Iterator[str]:
    for name, value in application.settings.items():
        if type(value) is tuple and any(isinstance(item, int | float) for item in value):
            if _is_not_neutral(name, value):
                # An entry that is no number is one of the operands.
                shown = [str(item) if isinstance(item, int | float) else "_" for item in value[:_MOST_NUMBERS]]
                yield f"{name}=[{', '.join(shown)}{', ...' * (len(value) > _MOST_NUMBERS)}]"
        elif isinstance(value, int | float | str) and value != _NEUTRAL.get(name):
            yield f"{name}={value!r}"
