"""Building a graph operator by operator, with every shape known as soon as its operator is added."""

from symshape.builder.draft import GraphValue
from symshape.builder.graph import GraphBuilder

__all__ = ["GraphBuilder", "GraphValue"]
