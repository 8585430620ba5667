"""Holds a JSON report against the values of one run."""

from collections import Counter
from collections.abc import Set
from dataclasses import dataclass
from itertools import chain

from .formulas import Formula, formula

# Where a symbol that no value shows directly is looked for.
SEARCHED = [*range(40), *range(-1, -40, -1), *range(40, 3001)]


@dataclass(frozen=True)
class Condition:
    kind: str
    formula: Formula


@dataclass(frozen=True)
class Violation:
    kind: str
    message: str
    symbols: Set[str] = frozenset()


@dataclass
class Verdict:
    """`admitted` is false when the run breaks an assumption, so that nothing is promised of it."""

    admitted: bool
    violations: list[Violation]
    sizes: dict[str, int]


@dataclass(frozen=True)
class ElementRange:
    """Formulas that bound every element but NaN, and how often any one value occurs."""

    low: str | None
    high: str | None
    attained: bool = False
    repeats: str | None = None

    def faults(self, array, sizes):
        """(A claim that `array` breaks, its symbols) for each."""
        if not (numbers := [x for x in array.ravel().tolist() if x == x]):
            return
        claims = [("least", self.low, min(numbers), -1), ("greatest", self.high, max(numbers), 1)]
        if self.repeats is not None:
            claims.append(("commonest", self.repeats, max(Counter(numbers).values()), 1))
        for which, text, seen, side in claims:
            if text is not None and (claim := formula(text)).symbols <= sizes.keys():
                limit, is_exact = claim(sizes), self.attained and which != "commonest"
                if limit is None or seen * side > limit * side or (is_exact and seen != limit):
                    yield f"the {which} element gives {seen}, against {text}", claim.symbols


class Oracle:
    def __init__(self, report, ranges=None):
        self.report, self.entries, self.ranges = report, report["values"], ranges or {}
        self.definitions = {
            name: formula(symbol["equals"]) for name, symbol in report["symbols"].items() if symbol.get("equals")
        }
        self.conditions = [
            Condition(kind, formula(entry["condition"]))
            for key, kind in (("assumes", "assumption"), ("requires", "requirement"), ("facts", "fact"))
            for entry in report[key]
        ]
        for name, symbol in report["symbols"].items():
            for key, relation in (("lower", ">="), ("upper", "<="), ("max", "<="), ("equals", "==")):
                if symbol.get(key) is not None:
                    self.conditions.append(Condition("bound", formula(f"{name} {relation} ({symbol[key]})")))

    def judge(self, frame, outer_sizes=None):
        """Judge one execution of a graph, and those of the bodies inside it."""
        outer_sizes = outer_sizes or {}
        violations, equations = [], []
        values = {frame.path + name: value for name, value in frame.values.items()}
        for name, value in values.items():
            if name in self.entries:
                self.compare(name, self.entries[name], value, violations, equations)
        sizes = self.bind(dict(outer_sizes), equations)
        for name, value in values.items():
            for case in self.entries.get(name, {}).get("cases", ()):
                if (condition := formula(case["condition"])).symbols <= sizes.keys() and condition(sizes):
                    self.compare(name, case, value, violations, equations)
        for kind, name, claim, seen in equations:
            if claim.symbols <= sizes.keys() and claim(sizes) != seen:
                violations.append(Violation(kind, f"{name}: {claim.text} is not {seen} at {sizes}"))
        for name in filter(self.ranges.__contains__, values):
            for message, symbols in self.ranges[name].faults(values[name], sizes):
                violations.append(Violation("range", f"{name}: {message} at {sizes}", symbols))
        for condition in self.conditions:
            symbols = condition.formula.symbols
            is_new = not outer_sizes or not symbols <= outer_sizes.keys()
            if is_new and symbols <= sizes.keys() and not condition.formula(sizes):
                if condition.kind == "assumption":
                    return Verdict(False, [], sizes)
                violations.append(Violation(condition.kind, f"{condition.formula.text} is false at {sizes}", symbols))
        # A hidden symbol that breaks a requirement was given just one of the sizes that fit.
        shown = {claim.text for _, _, claim, _ in equations}.union(outer_sizes)
        doubtful = {name for each in violations if each.kind == "requirement" for name in each.symbols} - shown
        for child in frame.children:
            verdict = self.judge(child, {name: size for name, size in sizes.items() if name not in doubtful})
            if not verdict.admitted:
                return verdict
            violations += verdict.violations
        return Verdict(True, violations, sizes)

    def compare(self, name, entry, value, violations, equations):
        """Check what needs no symbol, and list each formula with the number that it must equal."""
        if claims := entry.get("optional"):
            if claims["present"] not in (None, value is not None):
                violations.append(Violation("presence", f"{name}: present is not {claims['present']}"))
            entry = claims["value"]
        if value is None:
            if not claims and entry.get("dtype"):
                violations.append(Violation("presence", f"{name}: it is no tensor, but an empty optional"))
            return
        if isinstance(value, list):
            if claims := entry.get("sequence"):
                equations.append(("shape", name, formula(claims["length"]), len(value)))
                if claims["max_length"] is not None and len(value) > claims["max_length"]:
                    violations.append(Violation("bound", f"{name}: {len(value)} items exceed {claims['max_length']}"))
                each = {"dtype": claims["dtype"], "shape": claims["item_shape"], "max_shape": claims["max_item_shape"]}
                for item in value:
                    self.compare(name, each, item, violations, equations)
            return
        if entry.get("dtype") not in (None, value.dtype.name):
            violations.append(Violation("dtype", f"{name}: {entry['dtype']} is not {value.dtype}"))
        for kind, seen in (("shape", value.shape), ("data", value.ravel().tolist() if "data" in entry else ())):
            claims = entry.get(kind)
            if claims is not None and len(claims) != len(seen):
                violations.append(Violation(kind, f"{name}: {claims} is not {list(seen)}"))
            elif claims is not None:
                equations += [(kind, name, formula(text), x) for text, x in zip(claims, seen) if text is not None]
        if any(top is not None and dim > top for top, dim in zip(entry.get("max_shape") or (), value.shape)):
            violations.append(Violation("bound", f"{name}: {value.shape} exceeds {entry['max_shape']}"))

    def bind(self, sizes, equations):
        """Give each symbol the size that the run shows; a hidden one gets a size that explains the run, if any does."""
        for _, _, claim, seen in equations:
            if claim.text in claim.symbols and claim.text not in self.definitions:
                sizes.setdefault(claim.text, int(seen))
        while True:
            for name, definition in self.definitions.items():
                if name not in sizes and definition.symbols <= sizes.keys() and definition(sizes) is not None:
                    sizes[name] = definition(sizes)
            lone = {}
            for _, _, claim, seen in equations:
                if len(missing := claim.symbols - sizes.keys()) == 1:
                    lone.setdefault(missing.pop(), []).append((claim, seen))
            if not any(self.solve(name, claims, sizes) for name, claims in lone.items()):
                return sizes

    def solve(self, name, claims, sizes):
        """Bind `name` unless several sizes explain the run. Where none does, bind one that shows the violation."""
        known = {*sizes, name}
        checks = [c for c in self.conditions if name in c.formula.symbols and c.formula.symbols <= known]
        trial, fitting, admitted = dict(sizes), [], []
        # A remainder or a clamp may take the same value again far away; a plain polynomial does not.
        is_plain = any(set(claim.text).isdisjoint("%/(") and " if " not in claim.text for claim, _ in claims)
        lower = formula(self.report["symbols"].get(name, {}).get("lower") or "0")
        least = (lower(sizes) or 0) if lower.symbols <= sizes.keys() else 0
        for size in chain(SEARCHED, range(least, least + SEARCHED[-1]) if least > SEARCHED[-1] else ()):
            trial[name] = size
            if size == 40 and admitted and is_plain:
                break
            if all(claim(trial) == seen for claim, seen in claims):
                fitting.append(size)
                if all(check.formula(trial) for check in checks):
                    admitted.append(size)
                    if len(admitted) > 1:
                        return False
        if not admitted and any(abs(seen) > SEARCHED[-1] // 4 or seen < -10 for _, seen in claims):
            return False
        # A run that fails may break a requirement at every size that fits. That is no reason to break a bound too.
        certain = [check.formula for check in checks if check.kind != "requirement"]
        possible = (size for size in fitting if all(check({**sizes, name: size}) for check in certain))
        sizes[name] = next(chain(admitted, possible, fitting), 0)
        return True

    def born_at(self, nodes):
        """The symbols born at these nodes of the main graph, or in their bodies."""
        return {
            name for name, symbol in self.report["symbols"].items() if symbol.get("node", "").split("/")[0] in nodes
        }

    def explains_failure(self, verdict):
        """Whether a requirement is broken, or cannot be evaluated because the run ended early."""
        requirements = (c.formula for c in self.conditions if c.kind == "requirement")
        return any(not r.symbols <= verdict.sizes.keys() or not r(verdict.sizes) for r in requirements)

    def precision(self, names):
        """How many of the tensors `names` are exact, related or unknown."""
        counts = Counter()
        for name in names:
            shape = self.entries.get(name, {}).get("shape")
            if shape is None or None in shape:
                counts["unknown"] += 1
                continue
            kinds = {kind for text in shape for kind in self.kinds_in(formula(text))}
            counts["unknown" if "unknown" in kinds else "related" if "data" in kinds else "exact"] += 1
        return counts

    def kinds_in(self, claim):
        for name in claim.symbols:
            if name in self.definitions:
                yield from self.kinds_in(self.definitions[name])
            else:
                yield self.report["symbols"][name]["kind"]

    def unexplained(self, nodes):
        """The tensors of unknown rank or dtype that no note leads to. A node is (its name, inputs, outputs)."""
        noted = {
            note.get("node", "").split("/")[0] for note in self.report.get("notes", ()) if note["kind"] == "unknown"
        }
        explained = set()
        for node, inputs, outputs in nodes:
            if node in noted or not explained.isdisjoint(inputs):
                explained.update(outputs)
                continue
            for name in outputs:
                entry = self.entries.get(name, {})
                if "shape" in entry and (not entry["dtype"] or (entry["shape"] is None and "cases" not in entry)):
                    yield name

    def undeclared_symbols(self):
        texts = [text for entry in self.entries.values() for key in ("shape", "data") for text in entry.get(key) or ()]
        claims = [formula(text) for text in texts if text is not None] + [c.formula for c in self.conditions]
        return set().union(*(claim.symbols for claim in claims)) - self.report["symbols"].keys()
