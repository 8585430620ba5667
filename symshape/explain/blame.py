"""Which symbols keep the shapes from having a bound."""

from __future__ import annotations

from symshape.errors import listed
from symshape.explain.accepted import accepted_extent
from symshape.explain.wording import node_text
from symshape.expr import Expr, Symbol, by_age, symbols_of
from symshape.ir import Tensor
from symshape.ir.values import dims_in
from symshape.result import Frame, Place, Result
from symshape.result.advice import way_to_bound
from symshape.shapes.spans import span_of
from symshape.solver import needed_bounds

_LONGEST_TRAIL = 12


def culprits(result: Result) -> list[Symbol]:
    """Unbounded symbols, oldest first, such that bounding them bounds every dim of every value."""
    blamed: set[Symbol] = set()
    for frame in result.frames:
        dims = {dim for value in set(frame.values.values()) if value for dim in dims_in(value) if isinstance(dim, Expr)}
        for dim in sorted(dims, key=lambda dim: (dim.top.order, dim.fingerprint)):
            if not dim.symbols <= blamed and frame.scope.most(dim) is None:
                blamed.update(needed_bounds(frame.scope, frame.scope.simplify(dim), blamed))
    return by_age(blamed)


def unknown_symbols(result: Result) -> set[Symbol]:
    """Those that could not be inferred, and the names of formulas in them."""
    found: set[Symbol] = set()
    for symbol in result.origins:
        if symbol.kind == "unknown" or not found.isdisjoint(symbols_of(symbol.definition)):
            found.add(symbol)
    return found


def advice_for(result: Result, symbols: list[Symbol]) -> str:
    """What to pass to bound the symbols."""
    return way_to_bound(result.request, {symbol: _advised_least(result, symbol) for symbol in symbols})


def unbounded_trail(result: Result, symbol: Symbol) -> list[str]:
    """For an element that nothing bounds: the way back, through operands with no bound, to where that began."""
    origin = result.origins[symbol]
    if origin.place is None or not origin.element:
        return []
    trail, place = [origin.place], origin.place
    while len(trail) < _LONGEST_TRAIL:
        names = [name for name in dict.fromkeys(place.node.inputs) if _is_unbounded(place.frame, name)]
        home = place.frame.home_of(names[0]) if len(names) == 1 else None
        if home is None or (node := home.graph.producer(names[0])) is None:
            break
        trail.append(place := Place(home, node))
    steps = [each.node.operator.name for each in reversed(trail[:-1]) if not _is_view(each)]
    inputs = {each.name for each in result.program.graph.inputs}
    operands = [f"{'input ' * (name in inputs)}{name!r}" for name in place.node.inputs if name]
    through = f", through {listed(steps, _LONGEST_TRAIL)}" if steps else ""
    return [f"it comes from {node_text(place)} of {listed(operands, 3)}{through}"] if operands else []


def _advised_least(result: Result, symbol: Symbol) -> int:
    """The lower bound to suggest: at least 1 for an input, unless an output extends it, as it does a cache."""
    root = result.root
    sums = [dim for name in root.graph.outputs for dim in dims_in(root.values[name]) if isinstance(dim, Expr)]
    is_extended = any(len(dim.terms) > 1 and ((symbol,), 1) in dim.terms for dim in sums)
    return max(accepted_extent(result, symbol)[0] or 0, int(symbol.kind == "input" and not is_extended))


def _is_unbounded(frame: Frame, name: str) -> bool:
    x = frame.values[name]
    if not isinstance(x, Tensor) or name in frame.home_of(name).graph.constants:
        return False
    high = span_of(x).high
    return high is None or (isinstance(high, Expr) and any(symbol.kind != "input" for symbol in high.symbols))


def _is_view(place: Place) -> bool:
    rule = place.frame.rule(place.node)
    return rule is not None and rule.view
