"""A model that has been read, its format, and the rules that its operators have."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from symshape.files import DataFolder
from symshape.ir.graph import Graph, Operator
from symshape.ir.values import UNKNOWN, Value

if TYPE_CHECKING:
    from symshape.runtime.interface import Kernels, Runtime


class Rule(NamedTuple):
    """`function(op, *operands, **attributes)` gives one value, or a list with at least one for each output."""

    function: Callable[..., Any]
    since: int = 0  # The first version of the operator set that it is for.
    view: bool = False  # The output is the first operand's elements, in place.
    identifies: bool = False  # Operands come with a `masks.Source`, so that their elements can be counted.
    random: bool = False  # The same operands may give different elements.
    kernel: Callable[..., Any] | None = None  # A user's numpy implementation.


def _all_unknown(op: Any, operands: object) -> list[Value]:
    return [UNKNOWN] * op.outputs


class FrontEnd(NamedTuple):
    """All that the rest of symshape knows of a format. Its folder's `__init__.py` has one, called `FRONT_END`."""

    title: str
    suffixes: tuple[str, ...]
    read_file: Callable[[str], Program]
    # `open(program, kernels)` for each runtime, under the name of the package that it needs. The first is the default.
    runtimes: Mapping[str, Callable[[Program, Kernels], Runtime]]
    magic: Mapping[bytes, str] = {}  # How its files start, and what to call such a file that has another suffix.
    packages: tuple[str, ...] = ()  # Where the classes of its live models come from.
    objects: tuple[str, ...] = ()  # What messages call those, such as "an openvino.Model".
    read_object: Callable[[Any], Program] | None = None
    read_for_command: Callable[[str], Program] | None = None  # A `read_file` with shortcuts unfit for a library.
    referee: str = ""  # The runtime that settles what the format requires, where the others are laxer.
    interpreter: str = ""  # The runtime that shows the undefined results which the others keep to themselves.
    own_reading: str = ""  # The runtime that departs from the spec, which `Request.follows_runtime` follows.
    # `write(result, path, keep_declared)` saves the model with its shapes, and gives the data files that it missed.
    write: Callable[..., list[str]] | None = None


def deferred(package: str, function: str) -> Callable[..., Any]:
    """Such as "loading.read_file", imported when it is called, so that asking a front end about a model is quick."""
    module, _, name = function.rpartition(".")
    return lambda *arguments: getattr(import_module(f"{package}.{module}"), name)(*arguments)


class Program(NamedTuple):
    """A model that has been read. Nothing in it changes when the user's object or file does."""

    front_end: FrontEnd
    graph: Graph
    find_rule: Callable[[Operator], Rule | None]
    reread: Callable[[], Program]  # Builds it again from the front end's copy of the model. This is what is pickled.
    # The outputs of a node that has no rule, or whose rule lacked what it needed.
    fallback: Callable[..., list[Value]] = _all_unknown
    assumptions: tuple[str, ...] = ()  # Conditions on input sizes that the file itself states.
    source: Any = None  # The front end's own object, for a runtime to execute.
    path: str | None = None
    folder: DataFolder | None = None  # Where its external data lies.
    data_files: Callable[[], Iterable[str]] = tuple  # The other files that the model names, whether they exist or not.
    reshaped: tuple[str, ...] = ()  # The inputs whose declared shapes the user replaced.
