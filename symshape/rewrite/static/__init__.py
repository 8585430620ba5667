"""Making every shape a constant.

Each dim that data decides becomes its bound, and a scalar holds its true size. What lies beyond the true size is
padding, and may be anything: an operator that would fail on it, or let it into a result, resets it first.
"""
