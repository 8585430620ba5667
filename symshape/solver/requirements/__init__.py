"""Restating what a model requires of its sizes, for people to read."""
