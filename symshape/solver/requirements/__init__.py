"""Solving what a model requires of its sizes, and restating it for people to read."""
