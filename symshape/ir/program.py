"""A model that has been read, its format, and the rules that its operators have."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from symshape.expr import Formula
from symshape.files import DataFolder
from symshape.ir.graph import Graph, Operator
from symshape.ir.values import UNKNOWN, Value

if TYPE_CHECKING:
    from symshape.runtime.interface import Kernels, Runtime


class Lookup(NamedTuple):
    """One operand holds indices into another. Both are given by their positions."""

    indices: int = 1
    table: int = 0
    axis: int | str | None = None  # A number, the attribute that holds it (0 if absent), or None for any of them.


class Batch(NamedTuple):
    """The operator works along so many `axes` from `first` on, or along all the rest.

    It treats each place on another axis by itself, and its outputs have that axis at the same position.
    """

    first: int = 1
    axes: int | None = None
    attribute: str = ""  # If the node has this attribute, it holds the first axis.
    operands: tuple[int, ...] = (0,)  # Those that have the batch axes. The others are parameters.


class Rule(NamedTuple):
    """`function(op, *operands, **attributes)` gives one value, or a list with at least one for each output.

    The traits say what else is true of the operator, so that no other code has to know it by its name.
    """

    function: Callable[..., Any]
    since: int = 0  # The first version of the operator set that it is for.
    from_user: bool = False  # It came through `symshape.rule`, so what it says is validated.
    kernel: Callable[..., Any] | None = None  # A user's numpy implementation.

    view: bool = False  # The output is the first operand's elements, in place.
    aliases: bool = False  # An output may be the first operand itself, though the format does not declare that.
    identifies: bool = False  # Operands come with a `masks.Source`, so that their elements can be counted.
    random: bool = False  # Equal operands may give different elements. This does not cover a node's bodies.
    elementwise: bool = False  # An element depends only on the operands' elements at the same broadcast position.
    elementwise_in_first: bool = False  # That holds of the first operand; the others may be given for each channel.
    carries: Literal["", "first", "all"] = ""  # The operands whose elements the outputs hold, moved or cast.
    lookups: tuple[Lookup, ...] = ()
    calls_function: bool = False  # The operator is one of the model's own functions, whose body a runtime executes.
    batch: Batch | None = None
    skips_empty: bool = False  # If an operand is empty, the runtime may leave the outputs unwritten.
    lax_runtime: str = ""  # A runtime that does not always enforce the rule's requirements.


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
    names_outputs: bool = True  # Not so where callers take outputs by position, and the exporter makes names up.
    # `write(result, path, keep_declared)` saves the model with its shapes, and gives the data files that it missed.
    write: Callable[..., list[str]] | None = None


def deferred(package: str, function: str) -> Callable[..., Any]:
    """Such as "loading.read_file", imported when it is called, so that asking a front end about a model is quick."""
    module, _, name = function.rpartition(".")
    return lambda *arguments: getattr(import_module(f"{package}.{module}"), name)(*arguments)


class Stated(NamedTuple):
    """A condition on values, given by the formula's anchors. One that the user gave has no `reason`."""

    formula: Formula
    reason: str = ""
    learn: bool = True  # Shapes and bounds may rest on it.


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
    # For a format whose nodes are calls: `adapt(binding, node)` gives a binding that decodes the call's arguments.
    adapt: Callable[..., Any] | None = None
    reshaped: tuple[str, ...] = ()  # The inputs whose declared shapes the user replaced.
    stated: tuple[Stated, ...] = ()  # The conditions that a rewritten model rests on.
