"""simulate: new responses from a fitted model."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import pandas as pd

from ancova.core.arguments import check_count
from ancova.design.rows import ModelFrame
from ancova.fit.forwarding import forward
from ancova.fit.protocol import Fit
from ancova.numerics.factored import Array

Seed: TypeAlias = int | np.random.Generator | None


def simulate(object: Fit, nsim: int = 1, seed: Seed = None, **own: object) -> pd.DataFrame:
    """Draw new responses for a fit's rows, from the distribution that it estimates.

    Parameters
    ----------
    object : Fit
        An lm, aov or glm fit, or a mixed model.
    nsim : int
        How many to draw.
    seed : int or Generator, optional
        Makes the draws repeatable. They are numpy's, and not R's.
    **own
        The model's own arguments, such as `re_form=` for a mixed model. `help(object.simulate)` explains them.

    Returns
    -------
    DataFrame
        A column for each draw, on the data's index.

    Examples
    --------
    >>> from ancova import lmer, load_dataset
    >>> simulate(lmer("Yield ~ (1 | Batch)", load_dataset("Dyestuff")), 2, seed=1).columns.tolist()
    ['sim_1', 'sim_2']
    """
    return forward("simulate", object, nsim, seed, **own)


def generator_of(seed: Seed) -> np.random.Generator:
    return np.random.default_rng(seed if isinstance(seed, np.random.Generator | None) else check_count("seed", seed, 0))


def simulated(
    fit: Fit, nsim: int, seed: Seed, draw: Callable[[ModelFrame, np.random.Generator], Array]
) -> pd.DataFrame:
    """The result of a model's `simulate`, from what draws one response."""
    names = [f"sim_{number}" for number in range(1, check_count("nsim", nsim) + 1)]
    generator = generator_of(seed)
    return fit.rows.in_memory("simulate()").per_row(lambda frame: {name: draw(frame, generator) for name in names})


def normal_errors(frame: ModelFrame, sigma: float, generator: np.random.Generator) -> Array:
    """A row of zero weight has no finite variance, and gets NaN."""
    errors = generator.normal(0, sigma, frame.n)
    return errors if frame.weights is None else errors / np.sqrt(np.where(frame.weights > 0, frame.weights, np.nan))
