"""New responses from a generalized linear model."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import optimize, special

from ancova.core.arguments import public
from ancova.core.errors import AncovaError
from ancova.design.values import Factor
from ancova.fit.simulation import Seed, simulated
from ancova.models.glm.distributions import Outcome
from ancova.models.glm.fit import GeneralizedFit
from ancova.numerics.factored import Array

Draw = Callable[[np.random.Generator], Array]


@public
def simulate(fit: GeneralizedFit, nsim: int = 1, seed: Seed = None) -> pd.DataFrame:
    """Draw new responses for the fitted rows, from the family's distribution.

    Parameters
    ----------
    nsim : int
        How many to draw.
    seed : int or Generator, optional
        Makes the draws repeatable. They are numpy's, and not R's.

    Returns
    -------
    DataFrame
        A column for each draw, on the data's index. For `cbind(successes, failures)` it has the successes.
    """
    frame = fit.rows.in_memory("simulate()")
    outcome = fit.outcome_of(frame)
    weights = np.ones(frame.n) if outcome.weights is None else outcome.weights
    draw, has_weight = _sampler(fit, outcome, fit.means_of(frame), np.where(weights > 0, weights, 1)), weights > 0
    is_known = has_weight if outcome.trials is None else has_weight | (outcome.trials == 0)
    draws = simulated(fit, nsim, seed, lambda _, generator: np.where(is_known, draw(generator), np.nan))
    if isinstance(frame.response, Factor) and len(levels := frame.response.used_levels()) == 2 and weights.max() == 1:
        return draws.apply(lambda column: pd.Categorical.from_codes(column.fillna(-1).astype(int), pd.Index(levels)))
    return draws


def _sampler(fit: GeneralizedFit, outcome: Outcome, means: Array, weights: Array) -> Draw:
    """A row of weight w is the mean of w observations."""
    family = fit.family.name
    if not (fit.family.has_fixed_dispersion or fit.dispersion > 0):
        raise AncovaError("The fit leaves nothing to estimate the dispersion from. Leave out a term.")
    if family == "gaussian":
        return lambda generator: generator.normal(means, np.sqrt(fit.dispersion / weights))
    if family == "poisson":
        return lambda generator: generator.poisson(means * weights) / weights
    if family == "inverse.gaussian":
        return lambda generator: generator.wald(means, weights / fit.dispersion)
    if family == "Gamma":
        shapes = weights * _gamma_shape(fit, weights if outcome.weights is None else weights[outcome.weights > 0])
        return lambda generator: generator.gamma(shapes, means / shapes)
    if family != "binomial":
        raise AncovaError(f"The {family} family has no distribution to draw from. Fit one that has, such as poisson.")
    trials = weights if outcome.trials is None else outcome.trials
    if (trials % 1).any():
        raise AncovaError("The weights or counts of trials are not whole numbers, so there is no binomial to draw.")
    divisor = weights if outcome.trials is None else 1
    return lambda generator: generator.binomial(trials.astype(np.int64), means) / divisor


def _gamma_shape(fit: GeneralizedFit, weights: Array) -> float:
    """By maximum likelihood. As 1/(2x) < log(x) - digamma(x) < 1/x, it lies between n / deviance and twice that."""

    def score(shape: float) -> float:
        return weights @ (np.log(weights * shape) - special.digamma(weights * shape)) - fit.deviance / 2

    least = len(weights) / fit.deviance
    return optimize.brentq(score, least / 2, 4 * least)
