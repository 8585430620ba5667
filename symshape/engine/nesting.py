"""Opening a frame for a body, and handing up what it found."""

from __future__ import annotations

from symshape.engine.frame import OpenFrame
from symshape.engine.op import Op
from symshape.expr import Condition, Expr, Predicate, implies, symbols_of
from symshape.ir import Graph
from symshape.ir.values import find_all
from symshape.result import Claim
from symshape.solver import with_ancestors

# Telling each of many bodies all that the later ones require would be quadratic.
_MOST_NEWS = 32


def open_frame(op: Op, graph: Graph, role: str, guard: Condition | None) -> OpenFrame:
    """A frame whose scope also knows `guard`. With None the body is sure to run, and shares its node's scope."""
    op.frame.postponed.state_all()
    scope = op.scope
    if guard is not None:
        scope = scope.branch()
    frame = OpenFrame(op.frame.run, graph, scope, op.place)
    if guard is None:
        frame.dead = op.is_dead
    else:
        scope.learn(guard)
    if role:
        frame.role, frame.path = role, f"{op.place.label}/{role}/"
    return frame


def close_frame(op: Op, frame: OpenFrame, guard: Condition = True) -> None:
    """Keep the frame. What its body needs is needed only if it runs, so conditions leave it as implications."""
    op.frame.adopt(op.node, frame)
    for claim in frame.claims:
        propagate_claim(op, frame, claim, guard)


def propagate_claim(op: Op, frame: OpenFrame, claim: Claim, guard: Condition) -> None:
    if frame.shares_scope:
        op.frame.claims.append(claim)
    elif claim.kind == "user" or claim.kind == "model":
        op.frame.claims.append(claim._replace(learned=False))
    elif frame.has_locals(claim.condition):
        condition = implies(guard, claim.condition) if frame.shows_outside(claim.condition) else claim.condition
        if not isinstance(condition, bool):
            op.frame.claims.append(claim._replace(condition=condition, learned=False))
    elif not op.proves(claim.condition):
        op.state(claim.kind, implies(guard, claim.condition), claim.why, learn=claim.learned, place=claim.place)


def settle(frame: OpenFrame) -> None:
    """Tell each body what was learned outside it afterwards, so that its values are reported as simply as the rest."""
    for child in frame.children:
        if child.shares_scope:
            child.scope = frame.scope
        elif child.reported and (news := frame.scope.known[child.inherited :]):
            wiser = child.scope.child()
            if all(map(wiser.learn, news if len(news) <= _MOST_NEWS else _bearing_on(child, news))):
                child.scope = wiser
        settle(child)


def _bearing_on(frame: OpenFrame, news: list[Predicate]) -> list[Predicate]:
    """Those on nothing but the symbols that the body uses, and the equalities that may replace one."""
    values = [value for each in frame.family() for value in each.values.values() if value is not None]
    sizes = find_all(Expr, values)
    used = with_ancestors(symbols_of(*sizes, *frame.scope.known[frame.inherited :]))
    outer = frame.scope_outside
    used |= symbols_of(*[outer.simplify(symbol.expr) for symbol in used])
    replaced = used & outer.replacements.keys()
    return [each for each in news if each.symbols <= used or not replaced.isdisjoint(each.symbols)]
