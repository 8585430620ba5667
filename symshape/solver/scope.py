"""What is known about the symbols at one place in a graph, and the questions that rules ask of it."""

from __future__ import annotations

from math import inf

from symshape.expr import Atom, Condition, Dim, Expr, Pool, Predicate, Symbol, ne
from symshape.expr.conditions import divisors, form_of
from symshape.solver.bounds.clauses import least_by_clauses
from symshape.solver.index import EVERY_ITEM, Index
from symshape.solver.intervals import End, Interval, finite
from symshape.solver.proving.learning import absorb
from symshape.solver.proving.prover import BOUND_STEPS, PROOF_STEPS, Search
from symshape.solver.proving.ranges import interval_is_exact, interval_of
from symshape.solver.requirements.size_sets import SizeSet
from symshape.solver.simplifying.simplify import simplify_expr, simplify_predicate

# Case splits nest this deep at most; each level multiplies the work.
_DEEPEST_SUPPOSITION = len(PROOF_STEPS) - 1
_BRANCH_REACH = 32


class Scope:
    """Sound and quick, but not complete: "not proved" never means "false".

    `known` lists the conditions as they were given; with each symbol's own bounds and definition it is all there is to
    know. The other tables are derived from it.
    """

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.known: list[Predicate] = []
        self.feasible = True  # False once the conditions are seen to contradict each other.
        self.ranges: dict[Expr, Interval] = {}
        self.relations: dict[Atom, tuple[Expr, ...]] = {}  # Never negative; listed under each of their atoms.
        self.watchers: Index[Expr] = Index()  # The relations to propagate when a symbol's range narrows.
        self.mentions: Index[Predicate | Expr] = Index()  # The conditions of `known`, and the forms of `ranges`.
        self.clauses: dict[Predicate, None] = {}  # Disjunctions and disequalities.
        self.clauses_on: Index[Predicate] = Index()  # It keeps those that have left `clauses` for a shorter one.
        self.replacements: dict[Symbol, Dim] = {}
        self.zeros: Index[Expr] = Index()  # Equalities that solve for no symbol, under their youngest.
        self.residues: dict[Symbol, SizeSet] = {}  # What the conditions that repeat leave of each symbol.
        self.congruences: dict[Atom, tuple[int, int]] = {}
        self.suppositions = 0
        self.reach = EVERY_ITEM  # See `Index.near`.
        self.intervals: dict[Expr, Interval] = {}
        self.only_bounds: dict[tuple[Atom, int], Dim | float | None] = {}  # The prover's, by symbol and side.
        self._simplified: dict[Expr, Dim] = {}
        self._conditions: dict[Predicate, Condition] = {}
        self._proofs: dict[tuple[Expr, int], bool] = {}
        self._extents: dict[tuple[Expr, int], End] = {}
        self._cases: dict[tuple[Condition, bool], Scope] = {}

    def child(self) -> Scope:
        """A copy that can learn more and leave this scope as it is."""
        child = Scope(self.pool)
        child.known, child.feasible, child.zeros = self.known.copy(), self.feasible, Index(self.zeros)
        child.ranges, child.relations, child.clauses = self.ranges.copy(), self.relations.copy(), self.clauses.copy()
        child.replacements, child.residues = self.replacements.copy(), self.residues.copy()
        child.congruences, child.watchers = self.congruences.copy(), Index(self.watchers)
        child.mentions, child.clauses_on = Index(self.mentions), Index(self.clauses_on)
        child.suppositions, child.reach = self.suppositions, self.reach
        return child

    def branch(self) -> Scope:
        """A child for one of a graph's bodies. There may be many, so what it learns revisits only recent conditions."""
        child = self.child()
        child.reach = min(self.reach, _BRANCH_REACH)
        return child

    def bare(self) -> Scope:
        """A shared scope, for questions only, that knows just the symbols' own bounds. Supposing in it is cheap."""
        return self.pool.intern(Scope, self.pool)

    def supposing(self, condition: Condition, *, widely: bool = False) -> Scope:
        """A shared child, for questions only, in which the condition holds. Nested too deep, it is this scope.

        `widely` revisits as many conditions as a branch does, which is worth it for a case that many questions share.
        """
        if condition is True or self.suppositions >= _DEEPEST_SUPPOSITION:
            return self
        case = self._cases.get((condition, widely))
        if case is None:
            case = self.child()
            case.suppositions, case.reach = self.suppositions + 1, _BRANCH_REACH if widely else 0
            case.learn(condition)
            self._cases[condition, widely] = case
        return case

    def learn(self, condition: Condition, *, substituting: bool = True) -> bool:
        """Take the condition as true, and say whether the scope is still feasible.

        Without `substituting`, an equality relates its symbols but replaces none of them.
        """
        absorb(self, condition, substituting)
        if isinstance(condition, Predicate):
            self.known.append(condition)
            self.mentions.add(condition, condition.symbols)
        return self.feasible

    def clear_caches(self, *, keep_intervals: bool = False) -> None:
        """New knowledge may simplify anything further, and prove what could not be proved."""
        self.intervals, self._simplified, self._conditions = self.intervals if keep_intervals else {}, {}, {}
        self._proofs, self._extents, self._cases, self.only_bounds = {}, {}, {}, {}

    def decide(self, condition: Condition) -> bool | None:
        result = self.simplify_condition(condition)
        return result if isinstance(result, bool) else None

    def proves(self, condition: Condition) -> bool:
        return self.simplify_condition(condition) is True

    def equal(self, a: Dim, b: Dim) -> bool:
        """Whether the two are proved equal."""
        if a == b:
            return True
        gap = self.simplify(a - b)
        return self.at_least(gap, 0) and self.at_most(gap, 0)

    def is_defined(self, item: Dim | Condition) -> bool:
        """Whether the formula is proved not to divide by zero."""
        return all(self.proves(ne(divisor, 0)) for divisor in divisors(item))

    def at_least(self, dim: Dim, bound: int) -> bool:
        """Whether a simplified `dim` is proved never to be below `bound`."""
        if isinstance(dim, int):
            return dim >= bound
        low, high = self.interval(dim)
        if low >= bound or high < bound:
            return low >= bound
        proved = self._proofs.get((dim, bound))
        if proved is None:
            self._proofs[dim, bound] = False  # A proof must not depend on itself.
            search = Search(PROOF_STEPS[self.suppositions])
            proved = self._proofs[dim, bound] = search.least(self, dim, bound) >= bound
        return proved

    def at_most(self, dim: Dim, bound: int) -> bool:
        """Whether a simplified `dim` is proved never to be above `bound`."""
        low, high = self.interval(dim)
        if isinstance(dim, int) or high <= bound or low > bound:
            return high <= bound
        return not interval_is_exact(self, dim) and self.at_least(-dim, -bound)

    def simplify(self, dim: Dim) -> Dim:
        if isinstance(dim, int):
            return dim
        result = self._simplified.get(dim)
        if result is None:
            self._simplified[dim] = dim  # The answer to any question that simplifying it raises about itself.
            result = self._simplified[dim] = simplify_expr(self, dim)
        return result

    def simplify_condition(self, condition: Condition) -> Condition:
        if isinstance(condition, bool):
            return condition
        result = self._conditions.get(condition)
        if result is None:
            self._conditions[condition] = condition
            result = self._conditions[condition] = simplify_predicate(self, condition)
        return result

    def interval(self, dim: Dim) -> Interval:
        """By interval arithmetic alone: quick, and loose where a symbol appears twice."""
        if isinstance(dim, int):
            return dim, dim
        result = self.intervals.get(dim)
        if result is None:
            result = self.intervals[dim] = interval_of(self, dim)
        return result

    def extent(self, dim: Dim) -> tuple[int | None, int | None]:
        """The best lower and upper bound that elimination finds; None where there is none."""
        return self.least(dim), self.most(dim)

    def least(self, dim: Dim) -> int | None:
        return self._bound(dim, 1)

    def most(self, dim: Dim) -> int | None:
        return self._bound(dim, -1)

    def _bound(self, dim: Dim, sign: int) -> int | None:
        """The lower bound if `sign` is 1, and the upper if it is -1."""
        dim = self.simplify(dim)
        if isinstance(dim, int):
            return dim
        # Sizes that differ only by a factor, such as a count and the bytes of so many rows, share one search.
        form, scale = form_of(dim)
        side = 1 if scale * sign > 0 else -1
        least = self._extents.get((form, side))
        if least is None:
            if interval_is_exact(self, dim):
                return finite(self.interval(dim)[sign < 0])
            least = self._extents[form, side] = Search(BOUND_STEPS).least(self, form * side, inf)
            if self.clauses and form.size > len(form.symbols) and not self.suppositions:
                least = self._extents[form, side] = max([least, *least_by_clauses(self, form * side)])
        return dim.const + least * side * scale if isinstance(least, int) else None
