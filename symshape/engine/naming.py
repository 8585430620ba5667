"""Names for symbols born in the graph.

A name depends only on where its node stands in the file, never on which other symbols happened to be born, so it
stays the same under other assumptions and can be given to `--dim`.
"""

from __future__ import annotations

from collections import Counter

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
        self._counts: Counter[str] = Counter()
        self._prefixes: dict[str, str] = {}
        self._ordinals: dict[int, int] = {}

    def stem(self, node: Node) -> str:
        """`n` for the first NonZero, `n1` for the second, `reducemax2` for the third ReduceMax."""
        nodes = self._graph.nodes
        for each in walk(nodes[self._numbered :]):
            prefix = self._prefixes.get(each.operator.name) or self._prefix(each.operator.name)
            self._ordinals[id(each)] = self._counts[prefix]
            self._counts[prefix] += 1
        self._numbered = len(nodes)
        return f"{self._prefix(node.operator.name)}{self._ordinals.get(id(node)) or ''}"

    def _prefix(self, operator: str) -> str:
        letters = "".join(filter(str.isalpha, operator.split(".")[0].lower()))[:24]
        prefix = self._prefixes[operator] = _SHORT.get(letters, letters if letters and letters.isascii() else "size")
        return prefix
