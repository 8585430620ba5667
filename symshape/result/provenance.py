"""What each size came from, followed backward past every node that only hands it on.

A formula shows its sources by its symbols. A plain number does not, and equal numbers prove nothing: a convolution may
take 64 channels and give 64 rows. So the engine infers once more with every number traced, and records an `Application`
for each node.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from symshape.expr import Dim, Expr, Symbol, by_age, size_of, symbols_of
from symshape.ir import Real, Tensor, Value
from symshape.ir.values import dims_in
from symshape.result.frames import Frame
from symshape.result.records import Place

if TYPE_CHECKING:
    from symshape.result.outcome import Result

RANK = -1


class Position(NamedTuple):
    """One dim or one element of one of a node's operands, or of one of its outputs."""

    value: int
    element: bool
    at: int


class Application(NamedTuple):
    """What one node's rule did with the numbers among its operands."""

    parameters: tuple[str, ...] = ()  # The rule's names for the operands.
    settings: Mapping[str, Any] = {}  # The attributes that the rule reads, but for those at their defaults.
    sources: Mapping[Position, frozenset[Position]] = {}  # For each number among the outputs.
    computed_with: frozenset[int] = frozenset()  # The operands whose numbers went into arithmetic.
    required: Mapping[str, frozenset[Position]] = {}  # The numbers in its requirements, by each symbol beside them.
    clashing: frozenset[Position] = frozenset()  # If it cannot run, the numbers that it compared last.


# By the path of the node's frame, and the node's `id`.
Applications: TypeAlias = "Mapping[tuple[str, int], Application]"


class Site(NamedTuple):
    """One dim or element of one value; or, at `RANK`, a rank that is not a plain number."""

    frame: Frame
    name: str
    element: bool
    at: int

    @property
    def value(self) -> Value:
        value: Value = self.frame.values[self.name]
        return value

    @property
    def size(self) -> Dim | Real | None:
        value = self.value
        if not self.element:
            return None if self.at == RANK else list(dims_in(value))[self.at]
        element = value.data[self.at] if isinstance(value, Tensor) and value.data else None
        if isinstance(element, Real):
            return element.numerator if element.denominator == 1 and element.factor is None else element
        return None if isinstance(element, float) else element

    @property
    def symbols(self) -> frozenset[Symbol]:
        size, value = self.size, self.value
        if size is None and isinstance(value, Tensor):
            return symbols_of(*[part for condition, case in value.cases or () for part in (condition, *case.shape)])
        return symbols_of(size.numerator, size.denominator) if isinstance(size, Real) else symbols_of(size)

    @property
    def place(self) -> Place | None:
        return self.frame.place_of(self.name)


# Where a size came to be what it is.
Cause: TypeAlias = "Site | Symbol"


def sites_of(frame: Frame, name: str) -> list[Site]:
    """A value's dims, and then those of its elements that are sizes."""
    home = frame.home_of(name)
    value = home.values[name]
    if isinstance(value, Tensor) and value.dims is None:
        return [Site(home, name, False, RANK)]
    sites = [Site(home, name, False, at) for at, _ in enumerate(dims_in(value))]
    elements = value.data or () if isinstance(value, Tensor) else ()
    return sites + [Site(home, name, True, at) for at, e in enumerate(elements) if isinstance(e, int | Expr | Real)]


def operand_sites(place: Place, positions: Iterable[Position] | None = None) -> list[Site]:
    """The sites of all the node's operands, or those at the given positions."""
    frame, names = place.frame, place.node.inputs
    sites = [site for name in dict.fromkeys(names) if name for site in sites_of(frame, name)]
    if positions is None:
        return sites
    wanted = {(names[operand], element, at) for operand, element, at in positions}
    return [site for site in sites if site[1:] in wanted]


class Provenance:
    """It remembers what it has followed, so tracing every value of a graph takes linear time."""

    def __init__(self, result: Result, traced_rerun: Callable[[], Applications]) -> None:
        self._origins = result.origins
        self._applications = cache(traced_rerun)
        self._causes: dict[Site, Cause] = {}
        self._sources: dict[Site, tuple[list[Site], bool]] = {}
        self._stored: dict[Frame, set[str]] = {}

    def application(self, place: Place) -> Application:
        return self._applications().get((place.frame.path, id(place.node))) or Application()

    def trace(self, starts: Iterable[Cause]) -> list[Cause]:
        """All that the starts come from, each before its own causes, and the input sizes last."""
        finished: dict[Cause, None] = {}
        seen: set[Cause] = set()
        stack = [(start, False) for start in starts]
        while stack:
            cause, is_finished = stack.pop()
            if is_finished:
                finished[cause] = None
            elif cause not in seen:
                seen.add(cause)
                stack += [(cause, True), *[(earlier, False) for earlier in self.earlier_causes(cause)]]
        latest_first = list(reversed(finished))
        return sorted(latest_first, key=_lateness)

    def cause(self, site: Site) -> Cause:
        """The last place where the size was computed, and not just copied."""
        chain: list[Site] = []
        while (found := self._causes.get(site) or self._own_symbol(site)) is None:
            sources, copied = self._sources_of(site)
            if not copied:
                found = site
                break
            chain.append(site)
            site = sources[0]
        for site in reversed(chain):
            # The node that takes a size from a constant, or makes a dim of a computed element, has a part in it.
            if isinstance(found, Site) and (
                (found.element and not site.element) or (self.is_stored(found) and not self.is_stored(site))
            ):
                found = site
            self._causes[site] = found
        return found

    def earlier_causes(self, cause: Cause) -> list[Cause]:
        """Constants are left out: they are named by the step that reads them."""
        if isinstance(cause, Site):
            sources, symbols = self.sources(cause), cause.symbols
            if isinstance(size := cause.size, Expr):
                symbols |= symbols_of(cause.frame.scope.simplify(size))
        else:
            symbols, place = symbols_of(cause.lower, cause.upper, cause.definition), self._origins[cause].place
            sites = [] if place is None else operand_sites(place)
            sources = _unknown(sites) if cause.kind == "unknown" else [s for s in sites if s.symbols & symbols]
        found = [self.cause(site) for site in sources if not self.is_stored(site)]
        return [each for each in dict.fromkeys([*found, *by_age(symbols)]) if each != cause]

    def sources(self, site: Site) -> list[Site]:
        """The sizes among its node's operands that this one was made from."""
        return self._sources_of(site)[0]

    def is_stored(self, site: Site) -> bool:
        """Whether constants alone decide the value."""
        return self.is_constant(site.frame, site.name)

    def is_constant(self, frame: Frame, name: str) -> bool:
        home = frame.home_of(name)
        if home not in self._stored:
            outer = {each for each in home.graph.captures if each not in home.values and self.is_constant(home, each)}
            stored = self._stored[home] = {"", *home.graph.constants, *outer}
            for node in home.graph.nodes:
                if stored.issuperset(node.reads):
                    stored.update(node.outputs)
        return name in self._stored[home]

    def _own_symbol(self, site: Site) -> Symbol | None:
        """An input's symbol is followed all the way, since a size may have been halved and doubled since."""
        size = site.size
        if isinstance(size, Expr) and isinstance(size.atom, Symbol) and (size.atom.kind != "input" or not site.place):
            return size.atom
        return None

    def _sources_of(self, site: Site) -> tuple[list[Site], bool]:
        """Its sources, and whether it is a plain copy of the first."""
        if site not in self._sources:
            place = site.place
            self._sources[site] = ([], False) if place is None else self._find_sources(site, place)
        return self._sources[site]

    def _find_sources(self, site: Site, place: Place) -> tuple[list[Site], bool]:
        size, scope = site.size, site.frame.scope
        candidates = [*self._body_results(site, place), *operand_sites(place)]
        if size is None:
            alike = [each for each in candidates if each.at == RANK]
            has_note = any(note.place == place for note in place.frame.notes)
            return (alike[:1], True) if alike and not has_note else (_unknown(candidates), False)
        if isinstance(size, int) and not place.node.operator.bodies:
            position = Position(place.node.outputs.index(site.name), site.element, site.at)
            if numbers := operand_sites(place, self.application(place).sources.get(position, ())):
                numbers = [each for each in numbers if not self.is_stored(each)] or numbers
                return numbers, len(numbers) == 1 and numbers[0].size == size
            # It came from none of the operands' numbers, but one of their formulas may have come to equal it.
            candidates = [each for each in candidates if not isinstance(each.size, int)]
        equal = [each for each in candidates if _same(each.size, size)]
        if not equal and not isinstance(size, Real):
            # What was learned in between may have simplified it on the way.
            longer = [(each, s) for each in candidates if isinstance(s := each.size, Expr) and s.size >= size_of(size)]
            equal = [each for each, other in longer if scope.simplify(other) == scope.simplify(size)]
        if equal:
            return [min(equal, key=lambda each: (each.element != site.element, each.at != site.at))], True
        symbols = site.symbols
        related = [each for each in candidates if each.symbols & symbols]
        if place.node.operator.bodies and isinstance(size, Expr):
            growth = [] if place.frame is site.frame else _growth(site, size)
            return [*growth, *[each for each in related if each.element == site.element]], False
        return [each for each in related if each.symbols <= symbols] or related, False

    def _body_results(self, site: Site, place: Place) -> Iterator[Site]:
        """The outputs of the node's bodies. Bodies and their nodes list their outputs alike from the end."""
        frame, node = place
        if frame is not site.frame or not node.operator.bodies:
            return
        from_end = len(node.outputs) - node.outputs.index(site.name)
        for body in frame.children_of(node):
            for name in body.graph.outputs[-from_end:][:1] if body.role else ():
                yield from sites_of(body, name)


def _growth(site: Site, size: Expr) -> list[Site]:
    """For a size that a loop carries into its body: the longer one that the body gives back."""
    results = [each for name in site.frame.graph.outputs for each in sites_of(site.frame, name) if each[2:] == site[2:]]
    return [each for each in results if isinstance(later := each.size, Expr) and later.terms == size.terms]


def _lateness(cause: Cause) -> tuple[int, int]:
    if isinstance(cause, Symbol):
        return (2, cause.age) if cause.kind == "input" else (0, 0)
    return cause.place is None, 0


def _same(a: Dim | Real | None, b: Dim | Real) -> bool:
    return a[:2] == b[:2] if isinstance(a, Real) and isinstance(b, Real) else a == b


def _unknown(sites: list[Site]) -> list[Site]:
    return [site for site in sites if site.at == RANK or any(symbol.kind == "unknown" for symbol in site.symbols)]
