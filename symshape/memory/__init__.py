"""Memory planning: what is alive when, how much that can be, and where each tensor goes."""
