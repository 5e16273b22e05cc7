"""broom.mixed's tables of a mixed model."""

import contextlib
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ancova.core.arguments import as_items, check_level, match_choice, public
from ancova.core.errors import AncovaError
from ancova.design.design import INTERCEPT
from ancova.fit.coefficients import tidy_frame, wald_intervals, wald_table
from ancova.fit.measures import AIC, BIC
from ancova.models.mixed.base import MixedFit
from ancova.models.mixed.effects import ByLevel, coef, random_effects
from ancova.models.mixed.shares import shares_of
from ancova.models.mixed.variances import VarCorr
from ancova.numerics.distributions import t_critical

EFFECTS = ("fixed", "ran_pars", "ran_vals", "ran_coefs")
LABELS = ("effect", "group", "level", "term")
NUMBERS = ("estimate", "std.error", "statistic", "df", "p.value", "conf.low", "conf.high")
BY_LEVEL = {"grpvar": "group", "grp": "level", "condval": "estimate", "condsd": "std.error"}


@public
def tidy(
    fit: MixedFit,
    conf_int: bool = False,
    conf_level: float = 0.95,
    exponentiate: bool = False,
    *,
    effects: str | Sequence[str] = ("ran_pars", "fixed"),
    conf_method: str = "Wald",
) -> pd.DataFrame:
    """One row for each fixed effect and each variance parameter, with broom.mixed's column names.

    Parameters
    ----------
    conf_int : bool
        Add confidence intervals.
    conf_level : float
        Their level.
    exponentiate : bool
        Give the fixed effects and their intervals as ratios, with standard errors on that scale.
    effects : str or list of str
        Any of "fixed"; "ran_pars", the standard deviations and correlations; "ran_vals", each level's random effects;
        and "ran_coefs", each level's coefficients.
    conf_method : {"Wald", "profile"}
        Wald intervals have the degrees of freedom of the tests. Only profiles give any for "ran_pars".

    Returns
    -------
    DataFrame
    """
    wanted = {match_choice("effects", effect, EFFECTS) for effect in as_items(effects) or [None]}
    level = check_level("conf_level", conf_level) if conf_int else None
    is_profiled = match_choice("conf_method", conf_method, ("Wald", "profile")) == "profile"
    makers = {
        "fixed": lambda: _fixed(fit, level, is_profiled, exponentiate),
        "ran_pars": lambda: _variances(fit, level, is_profiled),
        "ran_vals": lambda: _values(fit, level),
        "ran_coefs": lambda: coef(fit).to_frame().rename(columns=BY_LEVEL),
    }
    parts = [make().assign(effect=name) for name, make in makers.items() if name in wanted]
    return pd.concat(parts, ignore_index=True).filter([*LABELS, *NUMBERS])


def _fixed(fit: MixedFit, level: float | None, is_profiled: bool, exponentiate: bool) -> pd.DataFrame:
    parts = fit.beta[fit.kept], fit.standard_errors[fit.kept], fit.coefficient_dfs[fit.kept]
    intervals = None
    if level:
        intervals = fit.confint("beta_", level) if is_profiled else wald_intervals(fit.kept_names, *parts, None, level)
    table = tidy_frame(fit.kept_names, wald_table(*parts), intervals, exponentiate)
    if exponentiate:
        table["std.error"] *= table["estimate"]
    return table.assign(df=parts[2]) if np.isfinite(fit.df_test) else table


def _variances(fit: MixedFit, level: float | None, is_profiled: bool) -> pd.DataFrame:
    rows = VarCorr(fit).to_frame()
    names = zip(rows["var1"].fillna("Observation"), rows["var2"].fillna(""))
    terms = [f"cor__{first}.{second}" if second else f"sd__{first}" for first, second in names]
    table = pd.DataFrame({"group": rows["grp"], "term": terms, "estimate": rows["sdcor"]})
    if level:
        table[["conf.low", "conf.high"]] = fit.confint("theta_", level).to_numpy() if is_profiled else np.nan
    return table


def _values(fit: MixedFit, level: float | None) -> pd.DataFrame:
    table = ByLevel(random_effects(fit, with_errors=True)).to_frame().rename(columns=BY_LEVEL)
    if level:
        margins = t_critical((1 - level) / 2, np.inf) * table["std.error"]
        table["conf.low"], table["conf.high"] = table["estimate"] - margins, table["estimate"] + margins
    return table


@public
def glance(fit: MixedFit) -> pd.DataFrame:
    """The whole fit in one row, with broom.mixed's column names."""
    row = {"nobs": fit.nobs, "sigma": fit.sigma, "logLik": float(fit.log_likelihood)}
    row |= {"AIC": AIC(fit), "BIC": BIC(fit), "REMLcrit" if fit.is_restricted else "deviance": fit.deviance}
    return pd.DataFrame([row | {"df.residual": fit.df_residual}])


def paper_statistics(fit: MixedFit) -> Mapping[str, float]:
    """Beside those of `glance`: the random effects, under modelsummary's labels, and the shares of the variance."""
    statistics = {}
    components = VarCorr(fit)
    for group, own in components.components.items():
        names = [name.strip("()") if name == INTERCEPT else name for name in own.names]
        for i, j, value in own.parameters():
            statistics[f"SD ({names[i]} {group})" if i == j else f"Cor ({names[i]}~{names[j]} {group})"] = value
    if components.sc is not None:
        statistics["SD (Observations)"] = components.sc
    with contextlib.suppress(AncovaError):  # some links have no residual variance
        parts = shares_of(fit)
        statistics |= {"r2.marginal": parts.marginal, "r2.conditional": parts.conditional, "icc": parts.icc}
    return statistics | glance(fit).iloc[0].to_dict()
