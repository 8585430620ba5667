"""Names for symbols born in the graph.

A name depends only on where its node stands in the file, never on which other symbols happened to be born, so it
stays the same under other assumptions and can be given to `--dim`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import count

from symshape.ir import Graph, Node
from symshape.ir.graph import walk

# These abbreviate a spelling, and are no trait of a rule: a name must not change when its operator gains a rule.
_SHORT = {
    **dict.fromkeys(("nonzero", "compress", "maskedselect"), "n"),
    **dict.fromkeys(("unique", "uniqueconsecutive", "uniquedim"), "u"),
    **dict.fromkeys(("nonmaxsuppression", "nms"), "k"),
}


class Namer:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._numbered = 0
        self._counters: dict[str, Iterator[int]] = defaultdict(count)  # By prefix.
        self._ordinals: dict[int, int] = {}

    def stem(self, node: Node) -> str:
        """`n` for the first NonZero, `n1` for the second, `reducemax2` for the third ReduceMax."""
        nodes = self._graph.nodes
        for each in walk(nodes[self._numbered :]):
            self._ordinals[id(each)] = next(self._counters[_prefix(each.operator.name)])
        self._numbered = len(nodes)
        return f"{_prefix(node.operator.name)}{self._ordinals.get(id(node)) or ''}"


@lru_cache(512)
def _prefix(operator: str) -> str:
    letters = "".join(filter(str.isalpha, operator.split(".")[0].lower()))[:24]
    return _SHORT.get(letters, letters if letters and letters.isascii() else "size")
