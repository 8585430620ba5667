"""The summary of an analysis: two screens, however large the model."""

from __future__ import annotations

from collections.abc import Iterable

from symshape.errors import counted, listed
from symshape.explain.accepted import accepted_text, merging_text
from symshape.explain.blame import advice_for, culprits, unbounded_trail, unknown_symbols
from symshape.explain.constants import limit_text
from symshape.explain.document import Row, Section, as_text
from symshape.explain.escaping import printable
from symshape.explain.wording import (
    Audience,
    bytes_text,
    credit,
    holder_text,
    joined_text,
    node_text,
    origin_text,
    range_text,
    source_remarks,
    value_row,
)
from symshape.expr import Symbol, by_age, symbols_of
from symshape.expr.readable import readable
from symshape.ir import Tensor
from symshape.ir.graph import walk
from symshape.result import Claim, Note, Place, Result

# How many rows a section shows before it folds.
_VALUES, _SIZES, _CONDITIONS, _NOTES = 6, 8, 6, 4


def summary(result: Result, audience: Audience, *, shapes_only: bool = False) -> list[Section]:
    """A heading, and then the sections that have something to say."""
    writer, graph, folded = _Summary(result, audience), result.program.graph, audience.folded
    at = f", and at {', '.join(f'{n}={size}' for n, size in audience.sizes.items())}" if audience.sizes else ""
    given = [symbol for symbol in result.symbols if symbol.kind == "input"]
    born = sorted([symbol for symbol in result.symbols if symbol.kind != "input"], key=lambda s: s.kind != "data")
    # What a caller can do something about comes first.
    required = sorted(result.requires, key=lambda claim: any(s.kind != "input" for s in claim.condition.symbols))
    sections = [
        Section(f"Inputs{at}", folded([each.name for each in graph.inputs], _VALUES, writer.value), "list"),
        Section(f"Outputs{at}", folded(graph.outputs, _VALUES, writer.value), "list"),
        Section("Input sizes that it accepts", folded(given, _SIZES, writer.input_size)),
        Section("Sizes born in the graph", folded(born, _SIZES, writer.born_size)),
        Section("Requires", folded(required, _CONDITIONS, writer.requirement)),
        Section("Assumes", folded(writer.assumptions(), _CONDITIONS)),
        Section("Facts", folded(result.facts, _NOTES, writer.claim)),
        Section("Unknown", writer.notes(("unknown", "internal")), "warning"),
        Section("Warnings", writer.notes(("warning", "info")), "warning"),
    ]
    if shapes_only:
        return [section for section in sections if section.rows]
    blamed = culprits(result)
    sections.append(Section("Unbounded", writer.unbounded(blamed), "warning"))
    sections.append(Section("Memory", [*([] if blamed else writer.peak()), *writer.peak_at_sizes()]))
    return [Section(heading(result), []), *[section for section in sections if section.rows]]


def summary_text(result: Result) -> str:
    return as_text(summary(result, Audience()))


def heading(result: Result) -> str:
    program = result.program
    nodes = sum(1 for _ in walk(program.graph.nodes))
    values = [value for _, _, value in result.values()]
    symbols = unknown_symbols(result)
    vague = {value for value in set(values) if isinstance(value, Tensor) and _is_partly_unknown(value, symbols)}
    unknown = sum(value in vague for value in values) if vague else 0
    state = f"{unknown:,} of {len(values):,} shapes not fully known" if unknown else "every shape known"
    return f"{printable(program.path or 'graph')}: {program.front_end.title}, {counted(nodes, 'node')}, {state}"


def every_value(result: Result, audience: Audience) -> Section:
    return Section("Values", [value_row(audience, *each) for each in result.values()], "list")


def _is_partly_unknown(x: Tensor, unknown: set[Symbol]) -> bool:
    return not x.cases if x.dims is None else not unknown.isdisjoint(symbols_of(*x.dims))


class _Summary:
    def __init__(self, result: Result, audience: Audience) -> None:
        self.result = result
        self.audience = audience
        self.origins = result.origins
        self.root = result.root

    def value(self, name: str) -> Row:
        return value_row(self.audience, name, self.root, self.root.values[name])

    def input_size(self, symbol: Symbol) -> Row:
        return Row(symbol.name, f"{accepted_text(self.result, symbol)}  ({origin_text(symbol, self.origins[symbol])})")

    def born_size(self, symbol: Symbol) -> Row:
        origin, clipped = self.origins[symbol], self.audience.clipped
        bounds = range_text(self.result.frame_of(symbol).scope, symbol)
        where = f"{node_text(origin.place)}: " if origin.place else ""
        return Row(clipped(bounds), where + clipped(origin_text(symbol, origin)), source_remarks(origin.place))

    def claim(self, claim: Claim, prefix: str = "") -> Row:
        parts = (claim.place and node_text(claim.place), self.audience.clipped(claim.why))
        return Row(self._conditions([claim]), prefix + ": ".join(filter(None, parts)))

    def requirement(self, claim: Claim) -> Row:
        remarks = (limit_text(self.result.provenance, claim), self.audience.clipped(merging_text(self.result, claim)))
        return self.claim(claim)._replace(details=(*source_remarks(claim.place), *filter(None, remarks)))

    def assumptions(self) -> list[Row]:
        given: dict[str, list[Claim]] = {}
        for claim in self.result.assumes:
            if claim.place is None:
                given.setdefault(credit(self.result, claim), []).append(claim)
        rows = [Row(self._conditions(claims), source, self._holders(claims)) for source, claims in given.items()]
        ours = [self.claim(claim, "by symshape, at ") for claim in self.result.assumes if claim.place]
        return ours + rows

    def notes(self, kinds: Iterable[str]) -> list[Row]:
        alike: dict[str, list[Note]] = {}
        for note in self.result.notes:
            if note.kind in kinds:
                # Notes that differ only in the value that they name fold into one.
                topic = note.message if self.audience.everything else note.cause or note.message
                alike.setdefault(topic, []).append(note)
        # One with a remedy is a cause, and the others mostly follow from it.
        groups = sorted(alike.values(), key=lambda notes: not self._remedy(notes[0]))
        remedies = [self._remedy(notes[0]) for notes in groups]
        rows = [
            self._note(notes, "" if remedy in remedies[:at] else remedy)
            for at, (notes, remedy) in enumerate(zip(groups, remedies))
        ]
        return self.audience.folded(rows, _SIZES if any(remedies) else _NOTES)

    def unbounded(self, blamed: list[Symbol]) -> list[Row]:
        sizes = [symbol for symbol in blamed if symbol.kind == "input" and not self.origins[symbol].element]
        unknown = unknown_symbols(self.result)
        rows = [self._culprit(symbol) for symbol in blamed if symbol not in sizes and symbol not in unknown]
        if sizes:
            shown = sizes if self.audience.everything else sizes[:_SIZES]
            advice = advice_for(self.result, shown) + " ..." * (len(shown) < len(sizes))
            rows.insert(0, Row(listed([symbol.name for symbol in sizes]), f"no upper bound is given; pass {advice}"))
        if names := [symbol.name for symbol in blamed if symbol in unknown]:
            rows.append(Row(listed(names, 3), "not known, so not bounded"))
        return self.audience.folded(rows, _NOTES)

    def peak(self) -> list[Row]:
        from symshape.memory.peak import peak_of

        # Under a relation such as `H + W <= 100` the prover's bound can be several times too high, so there the
        # planner's search is worth its time. Elsewhere it gains little, and may load z3.
        if any(claim.kind == "user" and len(claim.condition.symbols) > 1 for claim in self.result.assumes):
            from symshape.memory.planner import Planner

            peak = Planner(self.result).peak
        else:
            peak = peak_of(self.result)
        if peak.bytes is None or peak.node is None:
            return []
        formula = peak.formula_at_node
        details = [] if isinstance(formula, int) else [f"there it is {readable(formula)} bytes"]
        planner = "symshape plan" if self.audience.command_line else "plan()"
        details.append(f"that leaves out inputs and weights; {planner} lays out an arena")
        where = f"at most {bytes_text(peak.bytes)}, at {node_text(Place(self.root, peak.node))}"
        return [Row("peak", where, tuple(map(self.audience.clipped, details)))]

    def peak_at_sizes(self) -> list[Row]:
        if not self.audience.sizes:
            return []
        from symshape.memory.plan import Plan
        from symshape.memory.planner import Planner

        most = Plan(Planner(self.result)).at(self.audience.sizes).peak_bytes
        return [] if most is None else [Row("peak at those sizes", f"at most {bytes_text(most)}")]

    def _holders(self, claims: list[Claim]) -> tuple[str, ...]:
        """Which value each bounded symbol sizes. An edit to the graph can move a name such as `n` to another."""
        symbols = by_age(symbols_of(*[claim.condition for claim in claims]))
        return tuple(filter(None, [holder_text(self.result, symbol) for symbol in symbols[:_SIZES]]))

    def _conditions(self, claims: list[Claim]) -> str:
        return self.audience.clipped(joined_text(claims))

    def _note(self, notes: list[Note], remedy: str) -> Row:
        first = notes[0]
        more = f"and {len(notes) - 1:,} more" if len(notes) > 1 else ""
        where = f"at {node_text(first.place)} {more}".rstrip() if first.place else more and f"{more} like it"
        text = f"{first.message}, {where}" if where else first.message
        return Row("", text, (*source_remarks(first.place), *filter(None, [remedy])))

    def _remedy(self, note: Note) -> str:
        if note.kind == "internal":
            return "if the node is valid, this is a bug in symshape"
        if note.code == "no_rule":
            return "write one with @symshape.rule" + ", and pass its file with --rules" * self.audience.command_line
        return "put that file beside the model" if note.code == "missing_data" else ""

    def _culprit(self, symbol: Symbol) -> Row:
        origin = self.origins[symbol]
        where = f", at {node_text(origin.place)}" if origin.place else ""
        advice = f"pass {advice_for(self.result, [symbol])}"
        return Row(symbol.name, f"nothing bounds {origin.why}{where}", (*unbounded_trail(self.result, symbol), advice))
