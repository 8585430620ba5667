"""The XML of an IR file, and the plain values written in it."""

from __future__ import annotations

import re
from typing import Any, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from symshape.errors import LoadError

_VERSIONS = ("10", "11")
_INTEGER = re.compile(r"[-+]?[0-9]{1,20}")
_NUMBER = re.compile(r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|inf|nan)")
# These are always lists, though the text of one entry looks like a number and that of none is empty.
_LISTS = frozenset({
    "axes", "begin_mask", "dilations", "ellipsis_mask", "end_mask", "keep_top_k", "kernel", "new_axis_mask",
    "output_padding", "output_roi", "output_size", "pads_begin", "pads_end", "rates",
    "shrink_axis_mask", "sizes", "strides",
})  # fmt: skip
# OpenVINO reads any other text in these as false, even a 2, which its writer can hardly have meant.
_FLAGS = frozenset({
    "allow_axis_skip", "causal", "center", "exclusive", "keep_dims", "m_pythondiv", "reverse", "sorted",
    "special_zero", "transpose_a", "transpose_b", "transpose_frames", "use_init_val",
})  # fmt: skip
# OpenVINO reads these in any case.
_CHOICES = frozenset({"auto_broadcast", "auto_pad", "direction", "mode", "pad_mode", "reduction", "rounding_type",
                      "shape_calculation_mode"})  # fmt: skip


def parse(xml: bytes, path: str) -> Element:
    """The `<net>` element. A DOCTYPE is refused, because only there can entities be declared."""

    def refuse_doctype(*_: object) -> NoReturn:
        raise LoadError(f"{path!r} has a DOCTYPE, which OpenVINO IR never does; entities are not expanded")

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = refuse_doctype
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(xml, True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise LoadError(f"{path!r} is not well-formed XML: {error}") from None
    net = builder.close()
    if net.tag.lower() != "net":
        raise LoadError(f"{path!r} is not OpenVINO IR: its root element is {net.tag[:40]!r}, not 'net'")
    if (version := net.get("version", "").strip()) not in _VERSIONS:
        raise LoadError(f"{path!r} has IR version {version[:20]!r}; versions 10 and 11 are read, so convert it again")
    return net


def integer(element: Element, key: str, default: int | None = None) -> int:
    text = element.get(key)
    if text is None and default is not None:
        return default
    if text is None or not _INTEGER.fullmatch(text.strip()):
        found = "missing" if text is None else repr(text[:40])
        raise LoadError(f"the {key!r} of a <{element.tag}> element must be an integer, but is {found}")
    return int(text)


def attribute(key: str, text: str) -> Any:
    """XML has only text, so an attribute is whatever it looks like: a flag, a number, a list of numbers or text."""
    if key in _CHOICES:
        return text.lower()
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if key in _FLAGS and text not in ("0", "1"):
        return text
    items = [item.strip() for item in text.split(",")] if text.strip() else []
    if not all(map(_NUMBER.fullmatch, items)) or not (items or key in _LISTS):
        return text
    numbers = tuple([int(item) if _INTEGER.fullmatch(item) else float(item) for item in items])
    return numbers if key in _LISTS or len(numbers) > 1 else numbers[0]
