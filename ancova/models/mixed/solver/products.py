"""Z'Z in the form that suits how the factors meet."""

from collections.abc import Sequence

from ancova.models.mixed.solver.cells import Cells
from ancova.models.mixed.solver.crossed import CrossedProducts
from ancova.models.mixed.solver.enclosed import EnclosedProducts, Enclosure
from ancova.models.mixed.solver.nested import NestedProducts, parents_of
from ancova.models.mixed.solver.spreads import Layout

Products = NestedProducts | EnclosedProducts | CrossedProducts
"""`products.factored(spreads)` is a `Solver`."""


def products_of(layout: Layout, cells: Cells, counts: Sequence[int]) -> Products:
    """The factors come in order of falling `counts` of levels, and each level is in some cell."""
    parents = parents_of(cells.codes, counts)
    if parents is not None:
        return NestedProducts(layout, cells, counts, parents)
    if enclosure := Enclosure.of(layout, cells.codes, counts):
        return EnclosedProducts(layout, cells, counts, enclosure)
    return CrossedProducts(layout, cells, counts)
