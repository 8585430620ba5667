"""Taking a formula apart by cases: min, max and a conditional each equal one of their arguments."""

from __future__ import annotations

from symshape.expr.atoms import Extremum, Select
from symshape.expr.conditions import Condition, all_of, ge, negate
from symshape.expr.division import FloorDiv
from symshape.expr.evaluation import map_atoms, map_operands
from symshape.expr.polynomial import Atom, Dim


def first_choice(dim: Dim) -> Extremum | Select | None:
    """An outermost min, max or conditional in the formula, looking inside divisions too."""
    for atom in () if isinstance(dim, int) else dim.atoms():
        if isinstance(atom, Extremum | Select):
            return atom
        if isinstance(atom, FloorDiv) and (found := first_choice(atom.numerator) or first_choice(atom.denominator)):
            return found
    return None


def cases_of(choice: Extremum | Select) -> list[tuple[Condition, Dim]]:
    """Each value that it may take, and when. The conditions leave nothing out."""
    if isinstance(choice, Select):
        return [(choice.condition, choice.then), (negate(choice.condition), choice.otherwise)]
    # A tie goes to the earliest argument.
    return [
        (all_of(*[ge((arg - other) * choice.sign, int(j < i)) for j, other in enumerate(choice.args)]), arg)
        for i, arg in enumerate(choice.args)
    ]


def replace_atom(dim: Dim, old: Atom, new: Dim) -> Dim:
    """The formula with `new` wherever `old` is, at any depth."""

    def change(atom: Atom) -> Dim:
        if atom.order > old.order and old.symbols <= atom.symbols:
            return map_operands(atom, lambda operand: replace_atom(operand, old, new))
        return new if atom is old else atom.expr

    return dim if isinstance(dim, int) else map_atoms(dim, change)
