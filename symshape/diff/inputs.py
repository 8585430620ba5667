"""Whether the other model declares its inputs so that it takes all that the base does."""

from __future__ import annotations

from symshape.diff.findings import Finding, Findings
from symshape.diff.joint import Joint
from symshape.expr import Condition, Dim, all_of, any_of, eq, evaluate, ge, ne, negate, symbols_of
from symshape.ir import Map, Optional, Sequence, Tensor
from symshape.ir.values import dims_in, size_at, unwrapped


def compare_inputs(joint: Joint, found: Findings) -> None:
    base, other, matching = joint.base, joint.other, joint.ports.inputs
    for name in matching.missing:
        code = "input_missing" if base.inputs[name].default is None else "input_default_missing"
        found.add(Finding(code, name, f"{other.label} has no input {name!r}"))
    for name in matching.added:
        if other.inputs[name].default is None and not isinstance(other.values[name], Optional):
            found.add(Finding("input_added", name, f"{other.label} needs an input {name!r}, which {base.label} lacks"))
            joint.is_tied = False
    comparable = [names for names in matching.pairs if _compare_types(joint, *names, found)]
    joint.is_tied &= len(comparable) == len(matching.pairs)
    for name in matching.added if joint.is_tied else ():
        _check_left_out(joint, name, found)
    for names in comparable if joint.is_tied else ():
        _compare_dims(joint, *names, found)
        _compare_defaults(joint, *names, found)


def _check_left_out(joint: Joint, name: str, found: Findings) -> None:
    """The base's callers never give this input, but the other's analysis supposes that it is given as declared."""
    other, root = joint.other, joint.other.result.root
    if (default := other.inputs[name].default) is not None:
        dims = zip(default.tensor.dims or (), dims_in(other.values[name]))
        if joint.search(any_of(*[ne(size, joint.dim(declared)) for size, declared in dims])).may_hold:
            message = f"the default of {other.label}'s input {name!r} may lack the shape that is declared for it"
            found.add(Finding("input_default", name, message), is_certain=False)
        return
    # A node that passes on the elements of an optional needs it to be present.
    rules = [root.rule(node) for node in root.graph.nodes if name in node.inputs and root.graph.feeds_output(node)]
    if any(rule and rule.carries for rule in rules):
        found.add(Finding("input_added", name, f"{other.label} fails without its optional input {name!r}"))


def _compare_types(joint: Joint, name: str, other_name: str, found: Findings) -> bool:
    """Says whether the two have dims that correspond."""
    base, other = joint.base, joint.other
    ours, theirs = base.values[name], other.values[other_name]

    def differ(code: str, message: str = "", *, is_certain: bool = True) -> None:
        message = message or f"input {name!r} is {ours} in {base.label}, and {theirs} in {other.label}"
        found.add(Finding(code, name, message, joint.example(joint.search().sizes)), is_certain=is_certain)

    may_omit, may_omit_other = (
        isinstance(side.values[each], Optional) or side.inputs[each].default is not None
        for side, each in ((base, name), (other, other_name))
    )
    if may_omit and not may_omit_other:
        differ("input_needed", f"input {name!r} can be left out in {base.label}, but not in {other.label}")
    a, b = unwrapped(ours), unwrapped(theirs)
    if type(a) is not type(b) or isinstance(a, Optional) or isinstance(b, Optional):
        differ("input_type", is_certain=type(a) is not type(b))
        return False
    if a.dtype != b.dtype or (isinstance(a, Map) and a != b):
        differ("input_dtype", is_certain=None not in (a.dtype, b.dtype))
    if isinstance(a, Map) or isinstance(b, Map):
        return True
    shape, other_shape = (x.dims if isinstance(x, Tensor) else x.axes for x in (a, b))
    if other_shape is not None and (shape is None or len(shape) != len(other_shape)):
        differ("input_rank", is_certain=shape is not None)
        return False
    return True


def _compare_dims(joint: Joint, name: str, other_name: str, found: Findings) -> None:
    a, b = unwrapped(joint.base.values[name]), unwrapped(joint.other.values[other_name])
    if isinstance(a, Tensor) and isinstance(b, Tensor):
        for axis, (ours, theirs) in enumerate(zip(a.dims or (), b.dims or ())):
            _compare_dim(joint, name, axis, joint.dim(ours), theirs, True, found)
    elif isinstance(a, Sequence) and isinstance(b, Sequence):
        for axis, (own, wanted) in enumerate(zip(a.axes or (), b.axes or ())):
            if wanted.uniform:
                size = joint.dim(own.low) if own.uniform else joint.input_size(f"{name}_{axis}")
                _compare_dim(joint, name, axis, size, wanted.low, ge(joint.dim(a.length), 1), found)


def _compare_dim(joint: Joint, name: str, axis: int, size: Dim, wanted: Dim, where: Condition, found: Findings) -> None:
    if not joint.overlaps:
        return
    base, other = joint.base, joint.other
    broken = all_of(where, negate(eq(size, joint.dim(wanted))))
    may_hold, sizes = joint.search(broken)
    if not may_hold:
        return
    if isinstance(wanted, int):
        demand = f"takes only {wanted}"
    else:
        sources = (f"{symbol} is {other.result.origins[symbol].why}" for symbol in sorted(wanted.symbols, key=str))
        demand = f"ties it to {wanted}, where {' and '.join(sources)}"
    message = f"axis {axis} of input {name!r} is {size} in {base.label}, but {other.label} {demand}"
    if (example := joint.example(sizes)) is not None and sizes is not None:
        # An input that may be left out is not in the example yet.
        example.setdefault(name, {"shape": list(dims_in(base.values[name]))} if where is True else {})
        example[name]["shape"][axis] = evaluate(size, sizes)
    is_certain = sizes is not None and (base.is_fully_known or isinstance(size, int))
    found.add(Finding("input_size", name, message, example), is_certain=is_certain)
    joint.narrow(negate(broken))


def _compare_defaults(joint: Joint, name: str, other_name: str, found: Findings) -> None:
    """All else compares runs that are given the input, which covers leaving it out if the two defaults are alike."""
    described, matters = [], False
    for side, each in ((joint.base, name), (joint.other, other_name)):
        default, value = side.inputs[each].default, side.values[each]
        described.append(default and default.tensor)
        elements = [size_at(value, at, is_element=True) for at in range(len(getattr(value, "data", None) or ()))]
        matters |= not side.result.listed.isdisjoint(symbols_of(*elements))
    a, b = described
    if a is None or b is None:
        differs = isinstance(joint.base.values[name], Optional) and b is not None
        differs |= a is not None and isinstance(joint.other.values[other_name], Optional)
    else:
        is_dynamic = bool(symbols_of(*dims_in(joint.base.values[name])))
        differs = (is_dynamic and a.dims != b.dims) or (matters and (a.data is None or a.data != b.data))
    if differs:
        message = f"the default of input {name!r} is not known to be the same in both, and sizes may depend on it"
        found.add(Finding("input_default", name, message), is_certain=False)
