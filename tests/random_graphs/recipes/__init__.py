"""Recipes: each adds a few nodes to a grower and gives the value that it made."""

from . import control, founding, layout, masks, ranges, sequences, sizes, windows

FAMILIES = {
    family.__name__.rpartition(".")[2]: family.RECIPES
    for family in (sizes, layout, masks, ranges, windows, founding, control, sequences)
}
