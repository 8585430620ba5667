"""Bounds that are formulas, such as `n <= B*S`, and the symbols that they need."""
