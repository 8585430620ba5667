"""Which input or output of one model is which of the other."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from symshape.ir import Program


class Matching(NamedTuple):
    pairs: list[tuple[str, str]]
    missing: list[str]  # Only the first model has these.
    added: list[str]


class Ports(NamedTuple):
    inputs: Matching
    outputs: Matching


def match_ports(old: Program, new: Program) -> Ports:
    """By name. Across formats, those that are left over pair up in order, if both models have equally many."""
    across = old.front_end.title != new.front_end.title
    inputs = [[each.name for each in program.graph.inputs] for program in (old, new)]
    weights = [{each.name for each in program.graph.inputs if each.default is not None} for program in (old, new)]
    matched = _by_name(*inputs)
    if across:
        matched = _rest_in_order(matched, *weights)
    if across or old.front_end.names_outputs:
        outputs = _by_name(old.graph.outputs, new.graph.outputs)
        return Ports(matched, _rest_in_order(outputs, set(), set()) if across else outputs)
    pairs = list(zip(old.graph.outputs, new.graph.outputs))
    rest = [program.graph.outputs[len(pairs) :] for program in (old, new)]
    return Ports(matched, Matching(pairs, rest[0], rest[1]))


def _by_name(old: Sequence[str], new: Sequence[str]) -> Matching:
    shared = set(old) & set(new)
    missing, added = ([name for name in names if name not in shared] for names in (old, new))
    return Matching([(name, name) for name in old if name in shared], missing, added)


def _rest_in_order(matched: Matching, old_defaults: set[str], new_defaults: set[str]) -> Matching:
    """An input with a default is most often a weight, so it has no place in the order."""
    old = [name for name in matched.missing if name not in old_defaults]
    new = [name for name in matched.added if name not in new_defaults]
    if len(old) != len(new):
        return matched
    missing = [name for name in matched.missing if name in old_defaults]
    return Matching([*matched.pairs, *zip(old, new)], missing, [name for name in matched.added if name in new_defaults])
