"""One set of coefficients from the fits in all error strata.

Each coefficient is taken from the lowest stratum that has it, and the intercept from the grand mean. What a stratum
estimates is that coefficient plus some share of those that it cannot tell from it: with groups of 3 and 9 subjects, the
grand mean is the intercept less half the first group's effect. Those shares are known, and are taken out again.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from ancova.core.errors import AncovaError
from ancova.models.lm.fit import LinearFit
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import solve

USE_LMER = 'Fit a mixed model, as in lmer("y ~ a * b + (1 | subject)", data).'


class Combined(NamedTuple):
    """The strata are independent. Each that is used has a root of its part of the covariance, and its df.

    `is_plain` says that no share had to be taken out.
    """

    beta: Array
    roots: list[Array]
    dfs: Array
    is_plain: bool

    def df_of(self, functions: Array) -> Array:
        """Satterthwaite's, for an estimate that draws on several strata."""
        shares = np.array([np.square(functions @ root).sum(axis=1) for root in self.roots])
        with np.errstate(all="ignore"):
            return 1 / ((1 / self.dfs) @ np.square(shares / shares.sum(axis=0)))


def combined(strata: Mapping[str, LinearFit], pooled: LinearFit, centres: Array) -> Combined:
    """`strata` run from the highest down. `centres` are the means of the columns, and of the response."""
    width = len(pooled.beta)
    estimates, shares, is_found = np.zeros(width), np.eye(width), np.arange(width) == 0
    roots, dfs = [], []
    for position, (name, fit) in reversed(list(enumerate(strata.items()))):
        is_new = ~is_found[fit.kept]
        if position and not is_new.any():
            continue
        if not fit.df_residual:
            raise AncovaError(f"The stratum {name} has no residual df, and so gives no standard errors. {USE_LMER}")
        own, root, reduced = fit.kept[is_new], np.zeros((width, fit.rank + 1)), fit.solved.reduced
        if len(own):
            estimates[own], root[own, 1:], is_found[own] = fit.beta[own], fit.covariance_root[own], True
            shares[own] = solve(reduced[:, fit.kept], reduced[:, :-1])[is_new]
        if not position:
            estimates[0], root[0, 0], shares[0] = centres[-1], fit.sigma / math.sqrt(pooled.nobs), centres[:-1]
        roots.append(root)
        dfs.append(fit.df_residual)
    if not is_found[pooled.kept].all():
        raise AncovaError(f"Some effects can be told apart only by pooling the error strata. {USE_LMER}")
    # A column is aliased with earlier ones alone, so the shares are triangular.
    beta, *roots = (solve_triangular(shares, each, unit_diagonal=True) for each in (estimates, *roots))
    return Combined(beta, roots, np.array(dfs, dtype=np.float64), np.allclose(shares, np.eye(width)))
