"""Adjusted means under their older name."""

from dataclasses import replace
from typing import Any

from ancova.core.arguments import public
from ancova.fit.protocol import Fit
from ancova.means.arguments import MeansSpecs, Names
from ancova.means.lists import EmmList
from ancova.means.marginal import emmeans
from ancova.means.results import EmmGrid


@public
def lsmeans(
    model: Fit | EmmGrid | EmmList, specs: MeansSpecs, by: Names = None, **arguments: object
) -> EmmGrid | EmmList:
    """Least-squares means: `emmeans`, with "lsmean" in its headings.

    Parameters
    ----------
    model : Fit, EmmGrid or EmmList
        A fitted model, or a grid.
    specs : str, list or dict
        Which means, as in `emmeans`.
    by : str or list of str, optional
        The variables within whose levels they are shown and compared.
    **arguments
        Any others of `emmeans`.

    Returns
    -------
    EmmGrid or EmmList
        As from `emmeans`.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> lsmeans(lm("weight ~ group", load_dataset("PlantGrowth")), "group").lsmean.round(2).tolist()
    [5.03, 4.66, 5.53]
    """
    handed_on: dict[str, Any] = arguments
    means = emmeans(model, specs, by, **handed_on)
    if isinstance(means, EmmGrid):
        return _renamed(means)
    return EmmList({title.replace("emmeans", "lsmeans"): _renamed(part) for title, part in means.parts.items()})


def _renamed(grid: Any) -> EmmGrid:
    return replace(grid, estimate_name="lsmean") if grid.estimate_name == "emmean" else grid
