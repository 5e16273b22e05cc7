"""What linear and generalized mixed models share: random effects, their variances, and their conditional modes."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.errors import warn
from ancova.design.rows import ModelFrame, Rows
from ancova.design.spec import ModelSpec
from ancova.fit.likelihood import LikelihoodFit
from ancova.fit.protocol import require_kind
from ancova.formula.expressions.syntax import Expression
from ancova.models.mixed.solver.elimination import Solver
from ancova.models.mixed.solver.spreads import Spreads
from ancova.models.mixed.structure import RandomEffects
from ancova.models.mixed.terms import with_single_bars
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import LeastSquares, NullSpace

SINGULAR_TOL = 1e-4
SINGULAR_MESSAGE = "boundary (singular) fit: see help('isSingular')"


@dataclass(frozen=True, eq=False, repr=False)
class MixedFit(LikelihoodFit):
    """`spreads`, `solver` and `modes` are about the solver's columns of Z, and the rest about the user's."""

    rows: Rows
    random: RandomEffects
    solved: LeastSquares  # without the random effects, which tells the aliased columns
    spreads: Spreads  # the random effects' covariance, over sigma squared
    solver: Solver  # at `spreads`
    modes: Sequence[Array]  # for each factor, its effects by column and level
    unscaled_root: Array  # F such that F @ F.T is the inverse of X' H^-1 X
    effects_of_fixed: Sequence[Array]  # for each factor, the effects that the columns of X F predict: G Z' H^-1 X F

    fewer_digits: ClassVar[int] = 3
    has_sigma: ClassVar[bool]  # whether it is estimated
    instead: ClassVar[Mapping[str, str]] = {
        "step": "Test the fixed terms with drop1(), and compare random ones with anova() of two fits.",
        "TukeyHSD": 'Use emmeans(fit, "pairwise ~ group"), or glht().',
    }

    @abstractmethod
    def drawn(self, frame: ModelFrame, predictor: Array, generator: np.random.Generator) -> Array:
        """New responses for the fitted rows, at these values of the linear predictor."""

    @property
    def sigma(self) -> float:
        """The residual standard deviation, or 1 where the family fixes it."""
        return 1.0

    @property
    def kept(self) -> Array:
        return self.solved.kept

    @property
    def null_space(self) -> NullSpace:
        return self.solved.null_space

    @property
    @abstractmethod
    def residual_variance(self) -> float:
        """Of a typical row about its linear predictor, on that scale."""

    @property
    def mean_weight(self) -> float:
        """The size of the weights, against which a variance counts as small."""
        return 1.0

    @property
    def is_restricted(self) -> bool:
        """Whether the likelihood is REML's."""
        return False

    @property
    def expanded_formula(self) -> Expression:
        """What R's formula() gives, in which || has become single bars."""
        return with_single_bars(self.formula.expression, self.formula, self.design.shapes)

    @property
    def called_formula(self) -> Expression:
        """The formula in R's call, which lmerTest keeps as it was typed and lme4 does not."""
        return self.formula.expression

    def by_maximum_likelihood(self) -> Self:
        return self

    @property
    def parameter_count(self) -> int:
        return self.rank + self.random.layout.count + self.has_sigma

    @property
    def df_residual(self) -> int:
        return self.nobs - self.parameter_count

    @property
    def df_coeftest(self) -> float:
        return np.inf

    @cached_property
    def random_root(self) -> Array:
        """The root of the covariance of one level's effects in every factor, in the order of the layout."""
        return self.random.scaling @ self.spreads.root * self.sigma

    @public
    def vcov(self, complete: bool = False) -> pd.DataFrame:
        """The covariance of the fixed effects.

        Parameters
        ----------
        complete : bool
            Keep the rows and columns of the aliased ones, as NaN.

        Returns
        -------
        DataFrame
        """
        return super().vcov(complete)

    def is_singular(self, tol: float = SINGULAR_TOL) -> bool:
        return bool(self.spreads.deviations.min() * self.mean_weight**0.5 < tol)

    @property
    def aliasing_message(self) -> str | None:
        if not (count := len(self.beta) - self.rank):
            return None
        dropped = "1 column / coefficient" if count == 1 else f"{count} columns / coefficients"
        return f"fixed-effect model matrix is rank deficient so dropping {dropped}"

    def announced(self) -> Self:
        """The fit, after what lme4 says when it has fitted such a model."""
        if self.aliasing_message:
            warn(self.aliasing_message)
        if self.is_singular():
            warn(SINGULAR_MESSAGE)
        return self

    def updated(self, spec: ModelSpec, **own_arguments: Any) -> Self:
        return super().updated(spec, **own_arguments).announced()


def require_mixed(function: str, object: object) -> MixedFit:
    return require_kind(function, object, MixedFit, "random effects, as from lmer() or glmer()")
