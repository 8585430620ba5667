"""Execution at concrete sizes, and the comparison of what ran with what was claimed."""
