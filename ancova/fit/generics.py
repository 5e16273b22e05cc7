"""R's generic functions. Each forwards to the method of its name, so a new model needs no change here."""

import pandas as pd

from ancova.core.arguments import synonym
from ancova.core.caller import labelled
from ancova.core.types import Data
from ancova.fit.coefficients import Parm
from ancova.fit.forwarding import (
    DEFAULT,
    HasAnova,
    HasCoef,
    HasConfint,
    HasFitted,
    HasPredict,
    HasResiduals,
    HasSummary,
    HasVarCorr,
    HasVcov,
    R,
    forward,
)
from ancova.fit.protocol import Fit


def summary(object: HasSummary[R], *in_order: object, **own: object) -> R:
    """Summarize a fit, or any result that R can summarize.

    Parameters
    ----------
    object : Fit or result
        A fitted model, or a result such as that of `emmeans`, `glht` or `regsubsets`.
    *in_order
        The method's arguments by position, in R's order for this model.
    **own
        The model's own arguments, such as `correlation=True` for lm and glm, `split=` for aov, `conf_int=` for coxph,
        or `infer=`, `adjust=` and `type=` for adjusted means. `help(object.summary)` explains them.

    Returns
    -------
    Result
        It prints as in R, and has its numbers as attributes.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> fit = lm("mpg ~ wt", load_dataset("mtcars"))
    >>> round(summary(fit).r_squared, 4)
    0.7528
    """
    return forward("summary", object, *in_order, **own)


def anova(object: HasAnova[R], *others: Fit, test: str | None = DEFAULT, **own: object) -> R:
    """The table of one fit's terms, or the comparison of several nested fits.

    Parameters
    ----------
    object : Fit
        A fitted model.
    *others : Fit
        Further fits of the same rows. Each is tested against the one before.
    test : str or None
        "F", "Chisq", or for a glm also "LRT", "Rao" or "Cp". None leaves the test out.
    **own
        The model's own arguments, such as `scale=` for lm, `dispersion=` for glm, or `type=` and `ddf=`
        for lmer. `help(object.anova)` explains them.

    Returns
    -------
    AnovaTable
        A row for each term or fit. Terms are added in order, except in a mixed model's table, which is of type III.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> fit = lm("mpg ~ wt", load_dataset("mtcars"))
    >>> anova(fit)["Df"].tolist()
    [1.0, 30.0]
    """
    return forward("anova", object, *others, test=test, **own)


def coef(object: HasCoef[R], *in_order: object, complete: bool = DEFAULT, **own: object) -> R:
    """The coefficients; of a summary, their table.

    Parameters
    ----------
    object : Fit or result
        A fitted model, or its summary.
    *in_order
        The method's arguments by position, in R's order for this model.
    complete : bool
        Keep aliased coefficients, as NaN. It is the default, except for aov.
    **own
        The model's own arguments, such as `id=` for `regsubsets`. `help(object.coef)` explains them.

    Returns
    -------
    Series or DataFrame
        With R's labels.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> fit = lm("mpg ~ wt", load_dataset("mtcars"))
    >>> coef(fit).round(3).to_dict()
    {'(Intercept)': 37.285, 'wt': -5.344}
    """
    return forward("coef", object, *in_order, complete=complete, **own)


def vcov(object: HasVcov[R], *in_order: object, complete: bool = DEFAULT, **own: object) -> R:
    """The covariance of the estimates.

    Parameters
    ----------
    object : Fit or result
        A fitted model, or a result such as that of `emmeans` or `glht`.
    *in_order
        The method's arguments by position, in R's order for this model.
    complete : bool
        Keep aliased coefficients, as NaN. It is the default, except for aov.
    **own
        The model's own arguments, such as `dispersion=` for glm. `help(object.vcov)` explains them.

    Returns
    -------
    DataFrame
        A row and a column for each estimate.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> fit = lm("mpg ~ wt", load_dataset("mtcars"))
    >>> vcov(fit).shape
    (2, 2)
    """
    return forward("vcov", object, *in_order, complete=complete, **own)


def confint(object: HasConfint[R], *in_order: object, parm: Parm = DEFAULT, level: float = DEFAULT, **own: object) -> R:
    """Confidence intervals.

    Parameters
    ----------
    object : Fit or result
        A fitted model, or a result such as that of `emmeans` or `glht`.
    *in_order
        `parm` and `level` by position.
    parm : str, int or list
        The coefficients, by name or by number from 1. By default all.
    level : float
        The confidence level; by default 0.95.
    **own
        The model's own arguments, such as `method=` for mixed models, or `adjust=` for adjusted means.
        `help(object.confint)` explains them.

    Returns
    -------
    DataFrame or result
        For a fit, a row for each coefficient. Those of glm and mixed models come from the profile likelihood.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> fit = lm("mpg ~ wt", load_dataset("mtcars"))
    >>> confint(fit, "wt", level=0.9).round(2)
         5 %  95 %
    wt -6.29  -4.4
    """
    return forward("confint", object, *in_order, parm=parm, level=level, **own)


def predict(
    object: HasPredict[R],
    newdata: Data | None = DEFAULT,
    *in_order: object,
    type: str = DEFAULT,
    se_fit: bool = DEFAULT,
    interval: str = DEFAULT,
    level: float = DEFAULT,
    **own: object,
) -> R:
    """Predictions for new data, or for the fitted rows.

    Parameters
    ----------
    object : Fit
        A fitted model.
    newdata : DataFrame or dict
        The rows to predict; by default the fitted ones. A row with a missing value gets NaN.
    *in_order
        The arguments below by position, in R's order for this model.
    type : str
        The scale: "response" or "terms" for lm; "link", "response" or "terms" for glm; "lp", "risk",
        "expected", "survival" or "terms" for coxph. The first of each is the default.
    se_fit : bool
        Return standard errors too.
    interval : {"none", "confidence", "prediction"}
        For lm: bounds for the mean, or for a new observation.
    level : float
        The confidence level of the interval; by default 0.95.
    **own
        The model's own arguments, such as `weights=` for lm, or `re_form=` for mixed models.
        `help(object.predict)` explains them.

    Returns
    -------
    Series, DataFrame or Prediction
        A Series on the data's index; a DataFrame with an interval; a result with `.fit` and `.se_fit` with errors.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> fit = lm("mpg ~ wt", load_dataset("mtcars"))
    >>> predict(fit, {"wt": [3]}, interval="confidence").round(2)
         fit    lwr    upr
    0  21.25  20.12  22.38
    """
    data = () if newdata is DEFAULT else (newdata,)
    return forward("predict", object, *data, *in_order, type=type, se_fit=se_fit, interval=interval, level=level, **own)


def residuals(object: HasResiduals[R], *in_order: object, type: str = DEFAULT, **own: object) -> R:
    """The residuals, on the data's index.

    Parameters
    ----------
    object : Fit
        A fitted model.
    *in_order
        `type`, and then the model's own arguments, by position.
    type : str
        "working" (the default for lm), "deviance" (for glm), "pearson", "response" or "partial". For coxph:
        "martingale" (the default), "deviance", "score", "schoenfeld", "scaledsch", "dfbeta" or "dfbetas".
    **own
        The model's own arguments, such as `collapse=` for coxph. `help(object.residuals)` explains them.

    Returns
    -------
    Series or DataFrame
        A DataFrame if each row has several.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> fit = lm("mpg ~ wt", load_dataset("mtcars"))
    >>> print(round(residuals(fit)["Mazda RX4"], 3))
    -2.283
    """
    values = forward("residuals", object, *in_order, type=type, **own)
    return values if in_order or own or type is not DEFAULT else labelled(values, "residuals", object)


def fitted(object: HasFitted[R], *in_order: object, **own: object) -> R:
    """The fitted values, on the data's index.

    Parameters
    ----------
    object : Fit
        A fitted model.
    *in_order, **own
        The model's own arguments, if it has any. `help(object.fitted)` explains them.

    Returns
    -------
    Series or DataFrame
        On the scale of the response.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> fit = lm("mpg ~ wt", load_dataset("mtcars"))
    >>> print(round(fitted(fit)["Mazda RX4"], 3))
    23.283
    """
    return forward("fitted", object, *in_order, **own)


def tidy(
    object: object,
    *in_order: object,
    conf_int: bool = DEFAULT,
    conf_level: float = DEFAULT,
    exponentiate: bool = DEFAULT,
    **own: object,
) -> pd.DataFrame:
    """A data frame with a row for each term or estimate, under broom's column names.

    Parameters
    ----------
    object : Fit or result
        A fitted model, or a table or test.
    *in_order
        The arguments below by position, in broom's order for this model.
    conf_int : bool
        Add confidence intervals.
    conf_level : float
        Their confidence level; by default 0.95.
    exponentiate : bool
        Give estimates and intervals as ratios, such as odds or hazard ratios.
    **own
        The model's own arguments, such as `effects=` for mixed models. `help(object.tidy)` explains them.

    Returns
    -------
    DataFrame
        At full precision.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> fit = lm("mpg ~ wt", load_dataset("mtcars"))
    >>> tidy(fit).columns.tolist()
    ['term', 'estimate', 'std.error', 'statistic', 'p.value']
    """
    return forward(
        "tidy", object, *in_order, conf_int=conf_int, conf_level=conf_level, exponentiate=exponentiate, **own
    )


def glance(object: object, **own: object) -> pd.DataFrame:
    """A data frame with one row that describes a whole fit, under broom's column names.

    Parameters
    ----------
    object : Fit or result
        A fitted model, or an ANOVA table.
    **own
        The model's own arguments, if it has any. `help(object.glance)` explains them.

    Returns
    -------
    DataFrame
        Such measures as R-squared, AIC and the count of observations.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> fit = lm("mpg ~ wt", load_dataset("mtcars"))
    >>> glance(fit)["nobs"].tolist()
    [32]
    """
    return forward("glance", object, **own)


def VarCorr(x: HasVarCorr[R]) -> R:
    """The estimated variances and covariances of a mixed model.

    Parameters
    ----------
    x : Fit
        A fit from `lmer`, `glmer` or `mmrm`.

    Returns
    -------
    Result, DataFrame or dict
        For lmer and glmer, those of the random effects. For mmrm, the covariance between visits, by group if need be.

    Examples
    --------
    >>> from ancova import load_dataset, mmrm
    >>> VarCorr(mmrm("extra ~ group + us(group | ID)", load_dataset("sleep"))).round(2)
          1     2
    1  3.20  2.85
    2  2.85  4.01
    """
    return forward("VarCorr", x)


coefficients = synonym("coefficients", coef)
resid = synonym("resid", residuals)
