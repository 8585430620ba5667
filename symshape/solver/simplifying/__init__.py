"""Rewriting formulas and conditions with what a scope knows."""
