"""Rewriting ONNX models on the strength of their shapes, over onnx-ir.

A rewritten model gives the same results on every run that meets the listed conditions, and that the original ends
without error.
"""
