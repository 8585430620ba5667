"""Graphs as every front end reads them, and the abstract values that flow through them."""

from symshape.ir.graph import Constant, Declared, Graph, Input, Node, OperandRef, Operator
from symshape.ir.program import Batch, FrontEnd, Lookup, Program, Rule, Stated, deferred
from symshape.ir.values import (
    UNKNOWN,
    Axis,
    Element,
    Ints,
    Map,
    NotKnown,
    Optional,
    Real,
    Sequence,
    Shape,
    Span,
    Tensor,
    Value,
)

__all__ = [
    "UNKNOWN", "Axis", "Batch", "Constant", "Declared", "Element", "FrontEnd", "Graph", "Input", "Ints", "Lookup",
    "Map", "Node", "NotKnown", "OperandRef", "Operator", "Optional", "Program", "Real", "Rule", "Sequence", "Shape",
    "Span", "Stated", "Tensor", "Value", "deferred",
]  # fmt: skip
