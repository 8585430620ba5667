"""Following a size backward through the graph, past every node that only hands it on."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from symshape.engine.frame import Frame, Run
from symshape.engine.records import Place
from symshape.explain.probes import Dependence, Slot, dependences
from symshape.expr import Dim, Expr, Symbol, by_age, size_of, symbols_of
from symshape.ir import Real, Tensor, Value
from symshape.ir.values import dims_in

RANK = -1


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
            return element.numerator if element.denominator == 1 else element
        return None if isinstance(element, float) else element

    @property
    def symbols(self) -> frozenset[Symbol]:
        size, value = self.size, self.value
        if size is None and isinstance(value, Tensor):
            return symbols_of(*[part for condition, case in value.cases or () for part in (condition, *case.shape)])
        return symbols_of(size.numerator, size.denominator) if isinstance(size, Real) else symbols_of(size)

    @property
    def place(self) -> Place | None:
        """The node that made the value; for a body's input, the node that runs the body."""
        node = self.frame.graph.producer(self.name)
        if node is not None:
            return Place(self.frame, node)
        return None if self.name in self.frame.graph.constants else self.frame.owner


# Where a size came to be what it is.
Origin: TypeAlias = "Site | Symbol"


def sites_of(frame: Frame, name: str) -> list[Site]:
    """A value's dims, and then those of its elements that are sizes."""
    home = frame.home_of(name)
    value = home.values[name]
    if isinstance(value, Tensor) and value.dims is None:
        return [Site(home, name, False, RANK)]
    sites = [Site(home, name, False, at) for at, _ in enumerate(dims_in(value))]
    elements = value.data or () if isinstance(value, Tensor) else ()
    return sites + [Site(home, name, True, at) for at, e in enumerate(elements) if isinstance(e, int | Expr | Real)]


def operand_sites(place: Place) -> list[Site]:
    return [site for name in dict.fromkeys(place.node.inputs) if name for site in sites_of(place.frame, name)]


class Tracer:
    """It remembers what it has followed, so tracing every value of a graph takes linear time."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._origins: dict[Site, Origin] = {}
        self._sources: dict[Site, tuple[list[Site], bool]] = {}
        self._dependences: dict[Hashable, dict[Slot, Dependence]] = {}
        self._stored: dict[Frame, set[str]] = {}
        self._bodies: dict[Frame, dict[int, list[Frame]]] = {}

    def trace(self, starts: Iterable[Origin]) -> list[Origin]:
        """All that the starts come from, each before its own causes, and the input sizes last."""
        finished: dict[Origin, None] = {}
        seen: set[Origin] = set()
        stack = [(start, False) for start in starts]
        while stack:
            origin, is_finished = stack.pop()
            if is_finished:
                finished[origin] = None
            elif origin not in seen:
                seen.add(origin)
                stack += [(origin, True), *[(cause, False) for cause in self.causes(origin)]]
        latest_first = list(reversed(finished))
        return sorted(latest_first, key=_lateness)

    def origin(self, site: Site) -> Origin:
        chain: list[Site] = []
        while (found := self._origins.get(site) or self._own_symbol(site)) is None:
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
            self._origins[site] = found
        return found

    def causes(self, origin: Origin) -> list[Origin]:
        """Constants are left out: they are named by the step that reads them."""
        if isinstance(origin, Site):
            sources, symbols = self.sources(origin), origin.symbols
            if isinstance(size := origin.size, Expr):
                symbols |= symbols_of(origin.frame.scope.simplify(size))
        else:
            symbols, place = symbols_of(origin.lower, origin.upper, origin.definition), self.run.origins[origin].place
            sites = [] if place is None else operand_sites(place)
            sources = _unknown(sites) if origin.kind == "unknown" else [s for s in sites if s.symbols & symbols]
        found = [self.origin(site) for site in sources if not self.is_stored(site)]
        return [cause for cause in dict.fromkeys([*found, *by_age(symbols)]) if cause != origin]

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
        if isinstance(size, int):
            if (dependence := self._probed(site, place)) is not None and dependence.slots:
                return [site_of(place, slot) for slot in dependence.slots], dependence.copied
            if dependence is not None and size > 1:
                # No operand that varies has a say, so a constant or an attribute decides.
                candidates = [each for each in candidates if self.is_stored(each)]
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

    def _probed(self, site: Site, place: Place) -> Dependence | None:
        frame, node = place
        if frame is not site.frame or self.is_stored(site):
            return None
        varying = tuple([bool(name) and not self.is_constant(frame, name) for name in node.inputs])
        key = (node.operator, varying, *[frame.values[name] for name in node.inputs])
        if key not in self._dependences:
            self._dependences[key] = dependences(place, varying)
        return self._dependences[key].get(Slot(node.outputs.index(site.name), site.element, site.at))

    def _body_results(self, site: Site, place: Place) -> Iterator[Site]:
        """The outputs of the node's bodies. Bodies and their nodes list their outputs alike from the end."""
        frame, node = place
        if frame is not site.frame or not node.operator.bodies:
            return
        if frame not in self._bodies:
            self._bodies[frame] = {}
            for child in frame.children:
                if child.owner and child.role:
                    self._bodies[frame].setdefault(id(child.owner.node), []).append(child)
        from_end = len(node.outputs) - node.outputs.index(site.name)
        for body in self._bodies[frame].get(id(node), ()):
            for name in body.graph.outputs[-from_end:][:1]:
                yield from sites_of(body, name)


def site_of(place: Place, slot: Slot) -> Site:
    name = place.node.inputs[slot.operand]
    return Site(place.frame.home_of(name), name, slot.element, slot.at)


def _growth(site: Site, size: Expr) -> list[Site]:
    """For a size that a loop carries into its body: the longer one that the body gives back."""
    results = [each for name in site.frame.graph.outputs for each in sites_of(site.frame, name) if each[2:] == site[2:]]
    return [each for each in results if isinstance(later := each.size, Expr) and later.terms == size.terms]


def _lateness(origin: Origin) -> tuple[int, int]:
    if isinstance(origin, Symbol):
        return (2, origin.age) if origin.kind == "input" else (0, 0)
    return origin.place is None, 0


def _same(a: Dim | Real | None, b: Dim | Real) -> bool:
    return a[:2] == b[:2] if isinstance(a, Real) and isinstance(b, Real) else a == b


def _unknown(sites: list[Site]) -> list[Site]:
    return [site for site in sites if site.at == RANK or any(symbol.kind == "unknown" for symbol in site.symbols)]
