"""How well a generalized linear model fits, and the text that the fit itself prints."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ancova.core.settings import OPTIONS
from ancova.text.model_lines import estimate_lines, missingness_lines
from ancova.text.numbers import format_number, undefined_if_nan
from ancova.text.rounding import signif


class Deviances(NamedTuple):
    """How well a model fits. A quasi family has no AIC."""

    null: float
    df_null: int
    residual: float
    df_residual: int
    aic: float | None
    n_missing: int


def shown(value: float | None) -> float:
    """NA where there is no such number, and NaN where the arithmetic failed."""
    return np.nan if value is None else undefined_if_nan(value)


def glm_lines(call: str, names: Sequence[str], estimates: Iterable[float], fit: Deviances) -> list[str]:
    """How a glm fit prints. Aliased estimates are NaN."""
    digits = OPTIONS.current.digits_less(3)
    null, residual, aic = (format_number(signif(shown(value), digits)) for value in (fit.null, fit.residual, fit.aic))
    return [
        *f"\nCall:  {call}\n".split("\n"),
        *(["Coefficients:", *estimate_lines(names, estimates, digits)] if len(names) else ["No coefficients", ""]),
        "",
        f"Degrees of Freedom: {fit.df_null} Total (i.e. Null);  {fit.df_residual} Residual",
        *missingness_lines(fit.n_missing, "  ({})"),
        f"Null Deviance:\t    {null} ",
        f"Residual Deviance: {residual} \tAIC: {aic}",
    ]
