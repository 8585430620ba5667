"""The forward pass: applies a front end's rules to a graph, and keeps what they find."""

from symshape.engine.binding import forwards_to
from symshape.engine.op import Op
from symshape.engine.registry import Floats, RuleTable, Strings
from symshape.ir import Ints, Program, Rule

__all__ = ["Floats", "Ints", "Op", "Program", "Rule", "RuleTable", "Strings", "forwards_to"]
