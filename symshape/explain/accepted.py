"""The sizes that a model accepts for one input symbol, in words."""

from __future__ import annotations

from math import inf

from symshape.errors import listed
from symshape.expr import Symbol, Within, all_of
from symshape.result import Claim, Result
from symshape.solver import SizeSet, TooIntricate, admitted_runs, finite, solutions


def accepted_text(result: Result, symbol: Symbol) -> str:
    """`1 to 512`, or `8, 16, 24, ... up to 1024`."""
    claims = _claims_on(result, symbol)
    least, most, is_solved = _solved(result, symbol, claims)
    text = admitted_runs(symbol, [claim.condition for claim in claims])
    if least is not None and least == most:
        text = f"only {most}"
    elif text is not None:
        text += f" up to {most}" if text.endswith("...") and most is not None else ""
    elif most is None:
        text = "any value" if least is None else f"{least} and up"
    else:
        text = f"up to {most}" if least is None else f"{least} to {most}"
    if not is_solved:
        return f"{text}, where the conditions on it hold"
    partners = sorted({other.name for claim in claims for other in claim.condition.symbols} - {symbol.name})
    return f"{text}, depending on {listed(partners, 3)}" if partners and least != most else text


def accepted_extent(result: Result, symbol: Symbol) -> tuple[int | None, int | None]:
    """The first and the last size of any run, even one that skips the nodes that feed no output."""
    return _solved(result, symbol, [claim for claim in _claims_on(result, symbol) if claim.learned])[:2]


def merging_text(result: Result, claim: Claim) -> str:
    """Requirements on one symbol are merged, and may then say more than the node that they are credited to needs."""
    if len(claim.condition.symbols) != 1:
        return ""
    stated = [c for c in result.root.claims if c.kind == "requirement" and c.place == claim.place]
    own = [c.condition for c in stated if c.condition.symbols == claim.condition.symbols]
    needed, said = (solutions(each, SizeSet.between(0, inf)) for each in (all_of(*own), claim.condition))
    try:
        if not own or needed is None or said is None or not needed & ~said:
            return ""
    except TooIntricate:
        return ""
    (symbol,), condition = claim.condition.symbols, claim.condition
    low = condition.low if isinstance(condition, Within) and condition.form is symbol.expr else None
    if low and not needed & SizeSet.between(low - 1, low - 1):
        return f"this is the first node to fail at {symbol}={low - 1}; smaller sizes may fail at others"
    return "this node and earlier ones need that together"


def _solved(result: Result, symbol: Symbol, claims: list[Claim]) -> tuple[int | None, int | None, bool]:
    """The least and the greatest size, and whether the conditions on the symbol alone could be solved."""
    least, most = result.frame_of(symbol).scope.extent(symbol.expr)
    own = all_of(*[c.condition for c in claims if len(c.condition.symbols) == 1])
    sizes = solutions(own, SizeSet.between(-inf if least is None else least, inf if most is None else most))
    if sizes is None or (first := sizes.first()) is None or (last := sizes.last()) is None:
        return least, most, sizes is not None
    return finite(first), finite(last), True


def _claims_on(result: Result, symbol: Symbol) -> list[Claim]:
    """The requirements and assumptions on the symbol, but not remote limits such as where floats stop being exact."""
    claims = (*[claim for claim in result.assumes if claim.learned], *result.requires)
    return [claim for claim in claims if symbol in claim.condition.symbols]
