"""Recipes: each adds a few nodes to a grower and gives the value that it made."""

from . import (
    control,
    counts,
    custom_domain,
    elements,
    extremes,
    functions,
    layers,
    layout,
    masks,
    optionals,
    randomness,
    ranges,
    rarer,
    reals,
    sequences,
    sizes,
    while_loops,
    windows,
)

FAMILIES = {
    family.__name__.rpartition(".")[2]: family.RECIPES
    for family in (
        sizes,
        layout,
        masks,
        counts,
        ranges,
        windows,
        custom_domain,
        control,
        while_loops,
        sequences,
        functions,
        randomness,
        optionals,
        extremes,
        reals,
        elements,
        rarer,
        layers,
    )
}
# Those that need no onnxruntime to generate, and are drawn from unless others are named.
COMMON = [name for name in FAMILIES if name not in ("rarer", "layers")]
