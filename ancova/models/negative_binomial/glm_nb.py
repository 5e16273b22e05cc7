"""glm_nb."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice, only_given, public
from ancova.core.errors import AncovaError, warn
from ancova.core.types import Coding, Data, RowValues, Vector
from ancova.design.building import build_rows
from ancova.design.rows import ModelFrame, Rows
from ancova.design.spec import ModelSpec, model_spec
from ancova.fit.comparison import comparable
from ancova.fit.likelihood import LogLik
from ancova.fit.neighbours import Candidate, Score, Scoring
from ancova.fit.simulation import Seed, simulated
from ancova.formula.expressions.syntax import Name
from ancova.formula.formula import FormulaLike
from ancova.models.glm.families import GlmControl, GlmFamily
from ancova.models.glm.fit import checked_start
from ancova.models.glm.glm import Glm, settings_of, showing
from ancova.models.glm.irls import IrlsControl
from ancova.models.glm.neighbours import GeneralizedCandidate
from ancova.models.glm.problem import Problem
from ancova.models.glm.response import Response
from ancova.models.negative_binomial.distribution import distribution_of, family_of
from ancova.models.negative_binomial.search import LINK_POWERS, Search
from ancova.models.negative_binomial.summary import NegativeBinomialSummary
from ancova.models.ratio_table import RatioTable, ratio_table
from ancova.models.stored_parts import STORED_PARTS, with_flags
from ancova.numerics.factored import Array
from ancova.numerics.links import LINKS
from ancova.selection.refitted import RefittedCandidate
from ancova.text.anova_table import AnovaTable
from ancova.text.rounding import signif

MAX_COUNT = 1e12
NB_ORDER = (
    "formula", "data", "weights", "subset", "na.action", "start", "control", "model", "x", "y", "contrasts", "offset",
    *IrlsControl._fields,
)  # fmt: skip


class ReestimatedCandidate(RefittedCandidate):
    """Each neighbour has its own theta."""

    def score(self, scoring: Scoring) -> Score:
        """As in R, theta is not counted here, since all the models have it."""
        return Score(self.fit.rank, scoring.k * self.fit.rank - 2 * self.fit.log_likelihood)


class NegativeBinomialCandidate(ReestimatedCandidate, GeneralizedCandidate):
    """The neighbours keep this model's theta, as those of a glm with its family."""

    def reestimating(self) -> Candidate:
        return ReestimatedCandidate(self.fit, self.formula)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NegativeBinomialFit(Glm):
    """A negative binomial regression, as `glm_nb` returns it: a glm whose family has the estimated `theta`."""

    theta: float
    SE_theta: float

    own_arguments = ("start", "control", *IrlsControl._fields, *STORED_PARTS, "init_theta", "link")

    @classmethod
    def estimated(
        cls, rows: Rows, link: str, control: IrlsControl, start: Any = None, init_theta: float | None = None
    ) -> Self:
        frame, chosen = rows.in_memory("glm_nb()"), LINKS[match_choice("link", link, LINK_POWERS)]
        if not (init_theta is None or (isinstance(init_theta, Real) and 0 < init_theta < math.inf)):
            raise AncovaError(f"init_theta must be a positive number, not {init_theta!r}.")
        start = None if start is None else checked_start(start, frame.design.names)
        response = Response.of(frame, GlmFamily("Negative Binomial", distribution_of(math.inf), chosen))
        label, survey = frame.spec.formula.response_label, response.survey
        if not (survey.weighted_sum and round(survey.highest)):
            raise AncovaError(f"{label} has no count above zero, so theta has no estimate.")
        if survey.highest > MAX_COUNT:
            raise AncovaError(f'{label} has counts beyond {MAX_COUNT:g}. For such sizes use glm() with Gamma("log").')
        beta, theta, error = Search(frame, response, control).optimum(start, init_theta)
        if math.isinf(theta):
            warn("theta is infinite: the counts vary no more than Poisson counts, so this is the Poisson fit")
        response = replace(response, family=family_of(theta, chosen))
        iterated = Problem(response).solve(frame, control, beta)
        return cls(frame, response, control, start, iterated, theta=theta, SE_theta=error)

    def refit(self, rows: Rows, **own_arguments: Any) -> Self:
        start = self.start if rows.design.names == self.design.names else None
        return self.estimated(rows, **{"link": self.link, "control": self.control, "start": start, **own_arguments})

    def updated(self, spec: ModelSpec, **own_arguments: Any) -> Self:
        link, init_theta = own_arguments.pop("link", self.link) or "log", own_arguments.pop("init_theta", None)
        settings = settings_of(own_arguments, self.control)
        return self.refit(build_rows(showing(spec, own_arguments)), link=link, init_theta=init_theta, **settings)

    @property
    def call(self) -> str:
        """R puts the estimate into the call, and the link after it unless that was given."""
        call = self.spec.showing(init_theta=signif(self.theta, 10)).call
        return (call if call.arguments.get("link") else call.changed({"link": Name(self.link)})).text

    @cached_property
    def log_likelihood(self) -> LogLik:
        return LogLik(super().log_likelihood, self.rank + 1, self.rows.n)

    @property
    def twologlik(self) -> float:
        """Twice the log-likelihood."""
        return 2 * self.log_likelihood

    def candidate(self) -> Candidate:
        return NegativeBinomialCandidate(self, self.formula, self.rows)

    @public
    def simulate(self, nsim: int = 1, seed: Seed = None) -> pd.DataFrame:
        """Draw new counts for the fitted rows. A weight counts cases, so it leaves a row's distribution as it is.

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

        def draw(frame: ModelFrame, generator: np.random.Generator) -> Array:
            means = self.means_of(frame)
            rates = means if math.isinf(self.theta) else generator.gamma(self.theta, means / self.theta)
            return generator.poisson(rates).astype(np.float64)

        return simulated(self, nsim, seed, draw)

    @public
    def summary(self, dispersion: float | None = None, correlation: bool = False) -> NegativeBinomialSummary:
        """Coefficients with Wald tests, the deviances, AIC, and theta with its standard error.

        Parameters
        ----------
        dispersion : float, optional
            A dispersion in place of 1.
        correlation : bool, default False
            Whether to print the correlations between the estimates.

        Returns
        -------
        NegativeBinomialSummary
            R's summary, with its parts as attributes.
        """
        parts = vars(super().summary(dispersion, correlation))
        return NegativeBinomialSummary(**parts, theta=self.theta, SE_theta=self.SE_theta, twologlik=self.twologlik)

    @public
    def anova(self, *others: NegativeBinomialFit, test: str = "Chisq") -> AnovaTable | RatioTable:  # type: ignore[override]
        """The sequential table of one fit at its own theta, or likelihood ratio tests between nested fits.

        Parameters
        ----------
        *others : NegativeBinomialFit
            Further fits to the same rows, each with its own theta.
        test : str, default "Chisq"
            For one fit, any test that a glm's `anova` has.

        Returns
        -------
        AnovaTable or RatioTable
            A row for each term, or for each fit from the smallest to the largest.
        """
        if not others:
            warn("tests made without re-estimating 'theta'")
            return super().anova(test=test)
        match_choice("test", test, ("Chisq", "LRT"))

        def described(fit: NegativeBinomialFit) -> dict[str, float]:
            return {"theta": fit.theta, "Resid. df": fit.df_residual, "   2 x log-lik.": fit.twologlik}

        fits = comparable(self, others, NegativeBinomialFit)
        return ratio_table("Negative Binomial Models", fits, described, "   df", tests=True)


@public
def glm_nb(
    formula: FormulaLike,
    data: Data | None = None,
    weights: RowValues | None = None,
    subset: RowValues | None = None,
    na_action: str | None = None,
    start: Vector | None = None,
    *,
    control: GlmControl | Mapping[str, float | bool] | None = None,
    model: bool | None = None,
    x: bool | None = None,
    y: bool | None = None,
    contrasts: Mapping[str, Coding] | None = None,
    offset: RowValues | None = None,
    epsilon: float | None = None,
    maxit: int | None = None,
    trace: bool | None = None,
    init_theta: float | None = None,
    link: str | None = None,
    data_name: str | None = None,
) -> NegativeBinomialFit:
    """Fit a negative binomial regression, for counts whose variance is mean + mean^2 / theta.

    Parameters
    ----------
    formula : str
        The model in R's notation. The response is a count.
    data : DataFrame or dict, optional
        The table in which the formula's names are looked up, before the caller's variables.
    weights : str or array-like, optional
        Prior weights: an R expression on the data, or a value for each row.
    subset : str or array-like, optional
        The rows to use: a condition such as "age > 30", booleans, or row numbers from 1.
    na_action : str, optional
        What to do with incomplete rows: "na.omit" (the default), "na.exclude" or "na.fail".
    start : array-like, optional
        A starting value for each coefficient.
    control : GlmControl or dict, optional
        As in `glm`, for the fits at the estimated theta. The search for it always goes on to the maximum.
    model, x, y : bool, optional
        In R, which parts the fit stores. Here they are always at hand, so these only show in the printed call.
    contrasts : dict, optional
        The coding of some factors, as in {"group": "contr.sum"}.
    offset : str or array-like, optional
        A known part of the linear predictor, for each row.
    epsilon, maxit, trace : float, optional
        Single settings of `glm_control`.
    init_theta : float, optional
        Where the search for theta begins.
    link : str, optional
        The link function: "log" (the default), "sqrt" or "identity".
    data_name : str, optional
        The data's name in the printed call; by default the caller's name for it.

    Returns
    -------
    NegativeBinomialFit
        It does all that a glm does, and has `theta`, which is infinite if the counts are not overdispersed.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> round(glm_nb("breaks ~ wool * tension", load_dataset("warpbreaks")).theta, 3)
    12.082
    """
    given = only_given(start=start, control=control, epsilon=epsilon, maxit=maxit, trace=trace)
    spec = model_spec(
        "glm.nb", NB_ORDER, formula, data, data_name,
        subset=subset, weights=weights, na_action=na_action, contrasts=contrasts, offset=offset,
    )  # fmt: skip
    spec = showing(with_flags(spec, model=model, x=x, y=y), given)
    if link is not None:
        spec = spec.showing(**only_given(init_theta=init_theta), link=link)
    settings = settings_of(given, IrlsControl())
    return NegativeBinomialFit.estimated(build_rows(spec), link or "log", init_theta=init_theta, **settings)
