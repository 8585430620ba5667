"""The text of flags. Each is read as it was meant, or refused."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import accumulate, pairwise

from symshape.errors import SymshapeError
from symshape.expr import Formula, parse
from symshape.request import Bound

# An equals sign that is no part of a comparison.
_EQUALS = re.compile(r"(?<![<>!=])=(?![<>=])")
# `1-8` and `1-N` are ranges to a person and differences to Python.
_DASHED_RANGE = re.compile(r"\d+ *[-:][^A-Za-z]*|[01] *-.*")
_SIZES_JOINED_BY_X = re.compile(r"(?:\d+|\?|-1)(?: *[xX\N{MULTIPLICATION SIGN}] *(?:\d+|\?|-1))+")


def bounds(text: str) -> list[Bound | Formula]:
    """`--dim batch=1..8,seq=128`, or with comparisons, `--dim 'seq<=512'`."""
    return [_bound(part) for part in split_list(text) or [text]]


def _bound(text: str) -> Bound | Formula:
    label = f"--dim {text}"
    if not _EQUALS.search(text) and re.search(r"[<>]|[!=]=", text):
        return parse(text)._replace(text=label)
    name, value = _split_pair("--dim", text, "batch=1..8")
    low, dots, high = (part.strip() for part in value.partition(".."))
    if not (low or high) or (not dots and _DASHED_RANGE.fullmatch(value)):
        raise SymshapeError(f"cannot read --dim {text!r}; write it as --dim {name}=1..8 or --dim {name}=8")
    return Bound(name, (low or None, high or None) if dots else low, label)


def shape(text: str) -> list[str] | None:
    """`B,3,H,W`, perhaps in brackets and with quoted names as Python prints it, or `1x3x8`. `...` is any rank."""
    text = text.strip()
    if text[:1] + text[-1:] == "[]" or (text[:1] + text[-1:] == "()" and 0 not in _depths(text)[:-1]):
        text = text[1:-1].strip()
    if text == "...":
        return None
    if _SIZES_JOINED_BY_X.fullmatch(text):
        return re.findall(r"-?\d+|\?", text)
    if re.search(r"(?:^|,)\s*,", text):
        raise SymshapeError(f"the shape {text!r} has an empty dim; write ? for a dim with no name")
    return [dim[1:-1] if dim[0] + dim[-1] in ("''", '""') and len(dim) > 1 else dim for dim in split_list(text)]


def sizes(texts: Iterable[str]) -> dict[str, int]:
    """`--at B=2,S=7`."""
    given = settings("--at", split_list(",".join(texts)), "B=2,S=7")
    for name, size in given.items():
        if not re.fullmatch(r"[-+]?[0-9]+(_[0-9]+)*", size) or len(size) > 100:
            raise SymshapeError(f"--at: the size of {name} must be a whole number, not {size!r}")
    return {name: int(size) for name, size in given.items()}


def settings(flag: str, texts: Iterable[str], example: str) -> dict[str, str]:
    """Each `NAME=VALUE`. A name cannot have two values."""
    found: dict[str, str] = {}
    for name, value in (_split_pair(flag, text, example) for text in texts):
        if found.setdefault(name, value) != value:
            raise SymshapeError(f"{flag} gives {name!r} twice, as {found[name]!r} and as {value!r}")
    return found


def split_list(text: str) -> list[str]:
    """At commas that are not inside parentheses."""
    commas = [at for at, depth in enumerate(_depths(text)) if text[at] == "," and depth == 0]
    parts = [text[start + 1 : end].strip() for start, end in pairwise([-1, *commas, len(text)])]
    return list(filter(None, parts))


def _split_pair(flag: str, text: str, example: str) -> tuple[str, str]:
    at = max((match.start() for match in _EQUALS.finditer(text)), default=0)
    if not text[:at].strip():
        raise SymshapeError(f"cannot read {flag} {text!r}; write it as {flag} {example}")
    return text[:at].strip(), text[at + 1 :].strip()


def _depths(text: str) -> list[int]:
    """How many parentheses are open after each character."""
    return list(accumulate((character == "(") - (character == ")") for character in text))
