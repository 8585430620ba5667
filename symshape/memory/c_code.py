"""Formulas, names and text in C. Nothing from a model reaches the compiler as code."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import reduce

from symshape.expr import Atom, Symbol
from symshape.expr.emitter import Emitter

# The two lowest 64-bit integers stand for "overflowed" and "divided by zero"; see header.h.
LEAST, MOST = -(2**63) + 2, 2**63 - 1
_OPEN_ENDS = {LEAST: "INT64_MIN", MOST: "INT64_MAX"}
_LONGEST_NAME = 48
_RESERVED = re.compile(
    r"""alignas|alignof|and|and_eq|asm|auto|bitand|bitor|bool|break|case|catch|char|class|co_\w+|compl|complex|concept
    |const|const_cast|consteval|constexpr|constinit|continue|decltype|default|delete|do|double|dynamic_cast|else|enum
    |errno|explicit|export|extern|false|float|for|friend|goto|i386|if|inline|int|linux|long|mutable|namespace|new
    |noexcept|not|not_eq|nullptr|operator|or|or_eq|private|protected|public|register|reinterpret_cast|requires|restrict
    |return|short|signed|sizeof|static|static_assert|static_cast|struct|switch|template|this|thread_local|throw|true|try
    |typedef|typeid|typename|typeof|typeof_unqual|union|unix|unsigned|using|virtual|void|volatile|while|xor|xor_eq
    |NULL|\w+_t|\w+_(MAX|MIN|WIDTH|H|BYTES|BLOCKS|TENSORS|ALIGNMENT|OVERFLOW|UNDEFINED)|[0-9_]\w*|""",
    re.VERBOSE,
)


def identifiers(names: Iterable[str], *, bare: bool = False) -> list[str]:
    """A different identifier for each name. A `bare` one has no prefix before it, so it must avoid C's own words."""
    found: dict[str, None] = {}
    counts: dict[str, int] = {}
    for name in names:
        stem = re.sub(r"[^A-Za-z0-9]+", "_", name)[-_LONGEST_NAME:].strip("_")
        identifier = stem = f"s_{stem}_" if bare and _RESERVED.fullmatch(stem) else stem
        while identifier in found:
            counts[stem] = counts.get(stem, 1) + 1
            identifier = f"{stem}_{counts[stem]}"
        found[identifier] = None
    return list(found)


def string(text: str) -> str:
    """A literal. Question marks are escaped since they can form trigraphs."""
    data = text.encode(errors="surrogatepass")
    return '"' + "".join(chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in data) + '"'


def comment(text: str) -> str:
    plain = re.sub(r"[^ -~]|[\\?]", "_", text[:200])
    return f"/* {re.sub(r'(?<=[*])(?=/)|(?<=/)(?=[*])', ' ', plain)} */"


class Statements(Emitter[str]):
    """The statements of one function; none has a side effect. A condition is 1 or 0, or -1 if it overflowed."""

    def __init__(self, prefix: str, fields: Mapping[str, str]) -> None:
        super().__init__()
        self.lines: list[str] = []
        self._prefix = prefix
        self._fields = fields

    def number(self, value: int) -> str:
        return str(value) if LEAST <= value <= MOST else f"{self._prefix.upper()}_OVERFLOW"

    def symbol(self, symbol: Symbol) -> str:
        if symbol.definition is not None:
            return self.dim(symbol.definition)
        return self._call("given", f"sizes->{self._fields[symbol.name]}")

    def apply(self, operator: str, *operands: str) -> str:
        if operator == "select":
            return self._call(operator, *operands)
        # Compilers limit how deeply calls may nest.
        return reduce(lambda a, b: self._call(operator, self._named(a) if len(a) > 80 else a, b), operands)

    def within(self, value: str, low: int | None, high: int | None) -> str:
        low, high = LEAST if low is None else max(low, LEAST), MOST if high is None else min(high, MOST)
        ends = (1, 0) if low > high else (low, high)
        return self._call("within", value, *[_OPEN_ENDS.get(end, str(end)) for end in ends])

    def atom(self, atom: Atom) -> str:
        return self._named(super().atom(atom))

    def _named(self, expression: str) -> str:
        self.lines.append(f"const int64_t t{len(self.lines)} = {expression};")
        return f"t{len(self.lines) - 1}"

    def _call(self, function: str, *operands: str) -> str:
        return f"{self._prefix}_{function}({', '.join(operands)})"
