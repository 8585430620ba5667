"""Random formulas as Python text, so that Python itself can say what they mean."""

from functools import cache

from hypothesis import strategies as st

from symshape.expr import Pool, Symbol

NAMES = ("a", "b", "c")


def size_text(random, names=NAMES, depth=3, *, guarded=False):
    """With `guarded` it never divides by zero."""

    def inner():
        return size_text(random, names, depth - random.choice((1, 1, 2)), guarded=guarded)

    if depth <= 0:
        return random.choice(names) if names and random.random() < 0.7 else f"({random.randint(-3, 6)})"
    kind = random.choice(["+", "+", "-", "-", "*", "scale", "const", "const", "const", "divide", "guard", "pick", "if"])
    division = random.choice(("//", "//", "%"))
    if kind == "scale":
        return f"({random.choice((-2, -1, 2, 3, 4, 8))}*{inner()})"
    if kind == "const":
        return f"({inner()} {division} {random.choice((2, 2, 3, 4, 4, 6, 8, -2, -3))})"
    if kind == "divide":
        return f"({inner()} {division} {f'max({inner()}, 1)' if guarded else inner()})"
    if kind == "guard" and names:
        divisor, numerator = random.choice(names), inner()
        return f"({random.choice(('0', numerator))} if {divisor} == 0 else {numerator} {division} {divisor})"
    if kind in ("pick", "guard"):
        return f"{random.choice(('min', 'max'))}({inner()}, {inner()})"
    if kind == "if":
        return f"({inner()} if {condition_text(random, names, depth - 2, guarded=guarded)} else {inner()})"
    return f"({inner()} {kind} {inner()})"


def condition_text(random, names=NAMES, depth=2, *, guarded=False):
    kind = random.random()
    if depth > 0 and kind < 0.3:
        left, right = (condition_text(random, names, depth - 1, guarded=guarded) for _ in range(2))
        return f"(not {left})" if kind < 0.04 else f"({left} {'and' if kind < 0.14 else 'or'} {right})"
    left, right = (size_text(random, names, d, guarded=guarded) for d in (depth, random.randint(-1, max(depth, 0))))
    return f"({left} {random.choice(('==', '==', '!=', '<', '<=', '>', '>='))} {right})"


def python_value(text, sizes):
    """None where it divides by zero."""
    try:
        return eval(_compiled(text), {"min": min, "max": max}, sizes)
    except ZeroDivisionError:
        return None


def free_symbols():
    pool = Pool()
    return {name: Symbol(pool, name, None) for name in NAMES}


@cache
def _compiled(text):
    return compile(text, "<formula>", "eval")


_randoms = st.randoms(use_true_random=True)
size_texts = _randoms.map(size_text)
condition_texts = _randoms.map(condition_text)
points = st.lists(
    st.fixed_dictionaries({name: st.integers(-4, 4) | st.integers(-(2**70), 2**70) for name in NAMES}),
    min_size=1,
    max_size=3,
).map(lambda drawn: [*drawn, *({"a": a, "b": b, "c": c} for a in (-3, 0, 5) for b in (-1, 0, 2) for c in (0, 1, 7))])
