"""ATen's schemas, from a generated table, so that a file can be read without torch.

A line of the table names some overloads, and then the arguments that they all have, each as `name=default` in JSON:

    *name   an `out=` argument, which is resized to fit
    name&   a result may be a view of it
    name!   it is written to
    name^   it is written to, and given back as the next result
    name~   it is given back with another shape or other strides, and its memory is left alone
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from symshape.frontends.torch.listing import Tag
from symshape.ir import Operator

TABLE = Path(__file__).with_name("schemas.txt")
# An `out=` overload has no need of these, since its `out` has them.
_OPTIONS = ("dtype", "layout", "device", "pin_memory")
_AUGMENTED = frozenset({"__iand__", "__ior__", "__ixor__", "__ilshift__", "__irshift__"})
# These may also give what they write to another shape, which no schema can say.
RESIZE = frozenset({"addbmm_", "_fused_moving_avg_obs_fq_helper", "fused_moving_avg_obs_fake_quant", "set_data"})


class Schema(NamedTuple):
    """Each tuple holds names of arguments, in their order."""

    arguments: tuple[str, ...]
    defaults: Mapping[str, Any]
    outs: tuple[str, ...]
    viewed: tuple[str, ...]
    written: tuple[str, ...]
    returned: tuple[str, ...]
    relabelled: tuple[str, ...]

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple([name for name in self.arguments if name not in self.outs])


def schema_of(name: str) -> Schema | None:
    """For a name such as "add.Tensor", or "relu" for a default overload. None if the table's torch lacks it."""
    signature = _signatures().get(name.partition(".")[0], {}).get(name)
    return None if signature is None else _parsed(signature)


def schema_for(operator: Operator) -> Schema | None:
    return schema_of(operator.name) if operator.domain == "aten" else None


def out_of_place(name: str) -> str | None:
    """For the name of an in-place operator, without its overload, that of its plain form."""
    if name in _AUGMENTED:
        return name.replace("__i", "__")
    return name[:-1] if name.endswith("_") and not name.endswith("__") else None


def without_out(name: str) -> str | None:
    """The overload that takes the same inputs as this `out=` one. Names are no guide: `max.out` is `max.other`."""
    signatures = _signatures()[name.partition(".")[0]]
    inputs = _parsed(signatures[name]).inputs
    for other, signature in signatures.items():
        schema = _parsed(signature)
        if not schema.outs and inputs == tuple(
            [key for key in schema.arguments if key in inputs or key not in _OPTIONS]
        ):
            return other
    return None


@cache
def _signatures() -> dict[str, dict[str, str]]:
    """The text of each overload's arguments, by operator."""
    found: dict[str, dict[str, str]] = {}
    for line in TABLE.read_text(encoding="ascii").splitlines()[1:]:
        names, _, signature = line.partition(":")
        for name in names.split():
            found.setdefault(name.partition(".")[0], {})[name] = signature
    return found


@cache
def _parsed(signature: str) -> Schema:
    words, defaults = {}, {}
    for argument in signature.split():
        word, _, default = argument.partition("=")
        words[name := word.strip("*&!^~")] = word
        if default:
            value = json.loads(default, object_pairs_hook=lambda pairs: Tag(*pairs[0]))
            defaults[name] = tuple(value) if isinstance(value, list) else value

    def marked(marks: str) -> tuple[str, ...]:
        return tuple([name for name, word in words.items() if any(mark in word for mark in marks)])

    return Schema(tuple(words), defaults, marked("*"), marked("&"), marked("!^"), marked("^~"), marked("~"))
