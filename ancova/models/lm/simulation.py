"""New responses from a linear model."""

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.errors import AncovaError
from ancova.design.rows import ModelFrame
from ancova.fit.protocol import linear_predictor
from ancova.fit.simulation import Seed, normal_errors, simulated
from ancova.models.lm.fit import LinearFit
from ancova.numerics.factored import Array


@public
def simulate(fit: LinearFit, nsim: int = 1, seed: Seed = None) -> pd.DataFrame:
    """Draw new responses for the fitted rows: the fitted values, with normal errors.

    Parameters
    ----------
    nsim : int
        How many to draw.
    seed : int or Generator, optional
        Makes the draws repeatable. They are numpy's, and not R's.

    Returns
    -------
    DataFrame
        A column for each draw, on the data's index.
    """
    if not fit.df_residual:
        raise AncovaError("residual df = 0, so the errors' variance is unknown. Leave out a term.")

    def draw(frame: ModelFrame, generator: np.random.Generator) -> Array:
        return linear_predictor(frame, fit.beta) + normal_errors(frame, fit.sigma, generator)

    return simulated(fit, nsim, seed, draw)
