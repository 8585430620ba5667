"""The plan as a C header: `header.h` with its tables and checks filled in."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from importlib.resources import files
from string import Template

from symshape.errors import SymshapeError
from symshape.expr import Dim, symbols_of
from symshape.expr.evaluation import observed
from symshape.memory import c_code
from symshape.memory.c_graph import GraphTables
from symshape.memory.guards import Guard
from symshape.memory.layout import Layout, stacking_of
from symshape.memory.liveness import Block, Schedule
from symshape.memory.planner import Planner


def c_header(planner: Planner, layout: Layout, prefix: str) -> str:
    if not (isinstance(prefix, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", prefix)):
        raise SymshapeError(f"the prefix must be a C identifier that starts with a letter, not {prefix!r}")
    if layout.arena + planner.alignment > c_code.MOST:
        raise SymshapeError(f"the arena takes {layout.arena:,} bytes, which is more than 64 bits can count")
    template = Template(files("symshape.memory").joinpath("header.h").read_text(encoding="ascii"))
    return template.substitute(_Header(planner, layout, prefix).parts(), p=prefix, P=prefix.upper())


class _Header:
    def __init__(self, planner: Planner, layout: Layout, prefix: str) -> None:
        self.planner, self.layout, self.prefix = planner, layout, prefix
        self.stacking = stacking_of(planner.schedule, layout)
        self.workspace_of = dict(self._in_order(planner.schedule, None))
        self.index = {block: at for at, block in enumerate(self.workspace_of)}
        self.needs = {block: self._need(block) for block in self.index}
        self.guards: dict[tuple[str, bool], list[Guard]] = {}
        for guard in planner.guards:
            if guard.node is not None:
                self.guards.setdefault((guard.node, guard.each_iteration), []).append(guard)
        names = c_code.identifiers(node + "_iteration" * each for node, each in self.guards)
        self.guard_names = {key: f"{prefix}_guard_{name}" for key, name in zip(self.guards, names)}
        self.tables = GraphTables(planner.schedule, prefix, self.index, self.guard_names)
        used = symbols_of(*self.needs.values(), *[guard.condition for guard in planner.guards])
        # The fields that only dims need come last, so that the others keep their places.
        symbols = [*observed(used), *observed(symbols_of(*self.tables.formulas))]
        origins = {s: origin for frame in planner.schedule.frames for s, origin in frame.result.origins.items()}
        self.meanings = {symbol.name: origins[symbol].why for symbol in symbols}
        self.fields = dict(zip(self.meanings, c_code.identifiers(self.meanings, bare=True)))

    def parts(self) -> dict[str, object]:
        tables, tensors = self.tables, self.tables.tensors
        formulas, names = list(dict.fromkeys([0, *self.needs.values()])), c_code.identifiers(tensors)
        fields = [f"int64_t {self.fields[name]}; {c_code.comment(why)}" for name, why in self.meanings.items()]
        code = c_code.Statements(self.prefix, self.fields)
        needs = [f"    {code.dim(formula)}," for formula in formulas]
        rows, below = self._tables({formula: at for at, formula in enumerate(formulas)})
        return {
            "arena": self.layout.arena,
            "alignment": self.planner.alignment,
            "block_count": len(self.index),
            "tensor_count": len(tensors),
            "fields": _indented(fields or ["int64_t unused;"]),
            "indices": _indented(f"{self.prefix.upper()}_TENSOR_{n} = {at}," for n, at in zip(names, tensors.values())),
            "names": _indented(f"{{{c_code.string(name)}, {at}}}," for name, at in tensors.items()),
            "blocks": _indented(rows),
            "below": _numbers(below),
            "checks": "\n\n".join(self._checks()),
            "formulas": _indented([*code.lines, "const int64_t needs[] = {", *needs, "};"]),
            "value_count": len(tables.values),
            "node_count": len(tables.nodes),
            "graph_count": len(tables.graphs),
            "most_rank": max([1, *map(len, tables.first_dims)]),
            "values": _indented(tables.values),
            "dims": _indented(tables.dims),
            "nodes": _indented(tables.nodes),
            "graphs": _indented(tables.graphs),
            "operands": _numbers([*tables.operands, -1]),
            "dim_cases": _indented(self._dim_case(at, formula) for at, formula in enumerate(tables.formulas)),
        }

    def _dim_case(self, number: int, formula: Dim) -> str:
        code = c_code.Statements(self.prefix, self.fields)
        result = code.dim(formula)
        return " ".join([f"case {number}: {{", *code.lines, f"return {result}; }}"])

    def _in_order(self, graph: Schedule, workspace: Block | None) -> Iterator[tuple[Block, Block | None]]:
        for block in dict.fromkeys([*self.stacking[graph], *graph.blocks]):
            for body in block.bodies:
                yield from self._in_order(body, block)
            yield block, workspace

    def _need(self, block: Block) -> Dim:
        """A workspace starts empty, and grows to hold what is placed in it."""
        formula = self.planner.on_entry(block.size) if block.size else 0
        return self.layout.sizes[block] if formula is None else formula

    def _tables(self, formulas: dict[Dim, int]) -> tuple[list[str], list[int]]:
        under = {block: others for graph in self.stacking.values() for block, others in graph.items()}
        rows, below = [], list[int]()
        for block, workspace in self.workspace_of.items():
            place = f"{self.layout.offsets[block]}, {self.layout.sizes[block]}"
            within = -1 if workspace is None else self.index[workspace]
            value = self.tables.by_path.get((block.copy_of or block).name, -1) if block.size else -1
            remark = c_code.comment(block.name if block.size else f"the workspace of {block.name}")
            rows.append(f"{{{place}, {formulas[self.needs[block]]}, {within}, {len(below)}, {value}}}, {remark}")
            below += [self.index[other] for other in under.get(block, ())]
        return [*rows, f"{{0, 0, 0, -1, {len(below)}, -1}}"], [*below, -1]

    def _checks(self) -> Iterator[str]:
        yield self._check(f"{self.prefix}_admits", "Before the run.", self.planner.entry.checks)
        for (node, each), guards in self.guards.items():
            reads = dict.fromkeys(self.fields[s.name] for s in observed(symbols_of(*[g.condition for g in guards])))
            when = f"{'Before each iteration of' if each else 'At'} node {node}; reads {', '.join(reads)}."
            yield self._check(self.guard_names[node, each], when, guards)

    def _check(self, name: str, when: str, guards: list[Guard]) -> str:
        code, prefix = c_code.Statements(self.prefix, self.fields), self.prefix
        for guard in guards:
            test, why = code.condition(guard.condition), c_code.string(f"{guard.condition} ({guard.reason})"[:500])
            code.lines += [f"if ({test} != 1)", f"    return {prefix}_refuse(why, {why});"]
        body = _indented([*(code.lines or ["(void)sizes, (void)why;"]), "return 1;"])
        signature = f"static inline int {name}(const {prefix}_sizes *sizes, const char **why)"
        return f"{c_code.comment(when)}\n{signature} {{\n{body}\n}}"


def _numbers(numbers: list[int]) -> str:
    return _indented(", ".join(map(str, numbers[at : at + 16])) + "," for at in range(0, len(numbers), 16))


def _indented(lines: Iterable[str]) -> str:
    return "\n".join(f"    {line}" for line in lines)
