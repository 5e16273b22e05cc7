"""R's measures of leverage and influence, one value for each row."""

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice, public
from ancova.core.caller import note_origin
from ancova.design.rows import ModelFrame
from ancova.diagnostics.cases import Cases, Regression, is_padded, per_case, require_regression
from ancova.fit.coefficients import labels
from ancova.fit.protocol import Fit
from ancova.models.lm.fit import LinearFit


@public
def hatvalues(model: Fit) -> pd.Series:
    """The leverage of each row: the weight of its own response in its fitted value.

    >>> from ancova import lm, load_dataset
    >>> hatvalues(lm("mpg ~ wt", load_dataset("mtcars"))).idxmax()
    'Lincoln Continental'
    """
    return per_case(require_regression("hatvalues", model), lambda cases: cases.hat, fill=0.0)


@public
def rstandard(model: Fit, *, type: str | None = None) -> pd.Series:
    """Residuals over their standard errors.

    For a linear model, `type="predictive"` gives the errors of leave-one-out predictions instead of "sd.1". For a glm,
    the residuals are of `type` "deviance" or "pearson".

    >>> from ancova import lm, load_dataset
    >>> print(rstandard(lm("mpg ~ wt", load_dataset("mtcars"))).max().round(3))
    2.335
    """
    fit = require_regression("rstandard", model)
    choices = ("sd.1", "predictive") if isinstance(fit, LinearFit) else ("deviance", "pearson")
    kind = match_choice("type", choices[0] if type is None else type, choices)
    if kind == "predictive":
        return per_case(fit, lambda cases: cases.deviance / cases.slack)
    values = per_case(fit, lambda cases: cases.standardized(cases.pearson if kind == "pearson" else cases.deviance))
    return note_origin(values, rstandard, fit) if type is None else values


@public
def rstudent(model: Fit) -> pd.Series:
    """Residuals over standard errors that are estimated without the row itself.

    >>> from ancova import lm, load_dataset
    >>> print(rstudent(lm("mpg ~ wt", load_dataset("mtcars"))).max().round(3))
    2.538
    """
    return note_origin(per_case(require_regression("rstudent", model), Cases.studentized), rstudent, model)


@public
def cooks_distance(model: Fit) -> pd.Series:
    """How far all the fitted values move when each row is left out.

    >>> from ancova import lm, load_dataset
    >>> cooks_distance(lm("mpg ~ wt", load_dataset("mtcars"))).idxmax()
    'Chrysler Imperial'
    """
    return per_case(require_regression("cooks_distance", model), Cases.cooks_distance)


@public
def dffits(model: Fit) -> pd.Series:
    """How far each row's own fitted value moves when the row is left out, in standard errors.

    >>> from ancova import lm, load_dataset
    >>> print(dffits(lm("mpg ~ wt", load_dataset("mtcars"))).max().round(2))
    1.1
    """
    return per_case(require_regression("dffits", model), Cases.dffits)


@public
def covratio(model: Fit) -> pd.Series:
    """The factor by which leaving each row out changes the determinant of the coefficients' covariance.

    >>> from ancova import lm, load_dataset
    >>> covratio(lm("mpg ~ wt", load_dataset("mtcars"))).idxmin()
    'Fiat 128'
    """
    return per_case(require_regression("covratio", model), Cases.covratio)


@public
def dfbeta(model: Fit) -> pd.DataFrame:
    """Each coefficient less its value without each row. Aliased coefficients have no column.

    >>> from ancova import lm, load_dataset
    >>> dfbeta(lm("mpg ~ wt", load_dataset("mtcars"))).loc["Chrysler Imperial"].round(2).to_dict()
    {'(Intercept)': -1.46, 'wt': 0.53}
    """
    return _changes(require_regression("dfbeta", model), scaled=False)


@public
def dfbetas(model: Fit) -> pd.DataFrame:
    """`dfbeta`, in standard errors of the coefficients.

    >>> from ancova import lm, load_dataset
    >>> dfbetas(lm("mpg ~ wt", load_dataset("mtcars")))["wt"].idxmax()
    'Chrysler Imperial'
    """
    return _changes(require_regression("dfbetas", model), scaled=True)


def _changes(fit: Regression, scaled: bool) -> pd.DataFrame:
    rows, names = fit.rows, fit.kept_names
    if isinstance(rows, ModelFrame) and fit.nobs == rows.n and not is_padded(fit):
        # The result is as large as the model matrix, and this way it is not copied.
        with np.errstate(all="ignore"):
            changes = Cases(fit, rows).coefficient_changes(scaled)
        return pd.DataFrame(changes.T, index=rows.index.view(), columns=labels(names), copy=False)
    return per_case(fit, lambda cases: dict(zip(names, cases.coefficient_changes(scaled))), fill=0.0)
