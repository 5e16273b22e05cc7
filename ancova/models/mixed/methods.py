"""The methods that the fits of lmer and glmer share."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from ancova.anova_tables.requests import TestsHypotheses, TestsTerms
from ancova.core.arguments import check_level, match_choice, public
from ancova.core.errors import quietly
from ancova.core.types import Data
from ancova.design.rows import ModelFrame
from ancova.fit.augmented import AugmentableFit, RowColumns
from ancova.fit.coefficients import Parm, interval_frame
from ancova.fit.influence import InfluenceFit
from ancova.fit.neighbours import SelectableFit
from ancova.fit.units import UnitsFit
from ancova.models.methods import FitMethods
from ancova.models.mixed import effects, prediction, tidying, units, variances
from ancova.models.mixed.base import MixedFit
from ancova.models.mixed.influence import MixedInfluence
from ancova.models.mixed.intervals import Profiles, chosen_parameters, wald_bounds
from ancova.numerics.distributions import t_critical


class MixedMethods(
    FitMethods, MixedFit, SelectableFit, InfluenceFit, AugmentableFit, UnitsFit, TestsTerms, TestsHypotheses
):
    coef = effects.coef  # type: ignore[assignment]  # as in lme4, it is by level
    VarCorr = variances.VarCorr
    tidy = tidying.tidy
    glance = tidying.glance
    paper_statistics = tidying.paper_statistics
    predict = prediction.predict
    simulate = prediction.simulate
    units = units.units

    @abstractmethod
    def cases(self, frame: ModelFrame) -> MixedInfluence: ...

    @abstractmethod
    def profiles(self, critical: float) -> Profiles:
        """Of the likelihood, for intervals that end at this normal quantile."""

    def augmented(self, newdata: Data | None, se_fit: bool, **options: Any) -> RowColumns:
        predicted = self.predict(newdata, se_fit=se_fit, **options)
        columns = {".fitted": predicted.fit, ".se.fit": predicted.se_fit} if se_fit else {".fitted": predicted}
        if newdata is not None:
            return columns
        table = self.rows.per_row(quietly(lambda frame: self.cases(frame).augmented()))
        return columns | {name: table[name] for name in table.columns}

    @public
    def confint(
        self, parm: Parm = None, level: float = 0.95, method: str = "profile", *, signames: bool = True
    ) -> pd.DataFrame:
        """Confidence intervals for the standard deviations, the correlations, any sigma and the fixed effects.

        Parameters
        ----------
        parm : str, int or list, optional
            The parameters, by name or by number from 1; "theta_" means those of the variances, and "beta_" the fixed
            effects. By default all.
        level : float
            The confidence level.
        method : {"profile", "Wald"}
            Profiles are of the likelihood itself, also for a REML fit. Wald intervals are normal, and for the fixed
            effects alone.
        signames : bool
            Name the variance parameters .sig01, .sig02 and so on. False spells them out, as in "sd_Days|Subject".

        Returns
        -------
        DataFrame
        """
        critical = float(t_critical((1 - check_level("level", level)) / 2, np.inf))
        names, chosen = chosen_parameters(self, parm, signames)
        if match_choice("method", method, ("profile", "Wald")) == "Wald":
            return interval_frame(names, wald_bounds(self, critical)[chosen], level)
        profiles = self.profiles(critical)
        return interval_frame(names, np.array([profiles.bounds(k) for k in chosen]).reshape(-1, 2), level)
