"""R's generic functions. Each forwards to the method of its name, whose signature editors therefore show."""

from collections.abc import Callable
from typing import Any, ParamSpec, Protocol, TypeVar

from ancova.core.caller import note_origin
from ancova.core.errors import AncovaError

P = ParamSpec("P")
R = TypeVar("R", covariant=True)


class HasSummary(Protocol[P, R]):
    def summary(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


class HasAnova(Protocol[P, R]):
    def anova(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


class HasCoef(Protocol[P, R]):
    def coef(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


class HasVcov(Protocol[P, R]):
    def vcov(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


class HasConfint(Protocol[P, R]):
    def confint(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


class HasPredict(Protocol[P, R]):
    def predict(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


class HasResiduals(Protocol[P, R]):
    def residuals(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


class HasFitted(Protocol[P, R]):
    def fitted(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


class HasTidy(Protocol[P, R]):
    def tidy(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


class HasGlance(Protocol[P, R]):
    def glance(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


def _method(object: object, name: str) -> Callable[..., Any]:
    method = getattr(object, name, None)
    if not callable(method):
        raise AncovaError(f"{name}() does not apply to a {type(object).__name__}. Give it a fit, as lm() returns.")
    return method


def summary(object: HasSummary[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """Summarize a fit, or any result that R can summarize.

    >>> from ancova import lm, load_dataset
    >>> fit = lm("mpg ~ wt", load_dataset("mtcars"))
    >>> round(summary(fit).r_squared, 4)
    0.7528
    """
    return _method(object, "summary")(*args, **kwargs)


def anova(object: HasAnova[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """The sequential table of one fit, or the comparison of several nested ones.

    >>> from ancova import lm, load_dataset
    >>> fit = lm("mpg ~ wt", load_dataset("mtcars"))
    >>> anova(fit)["Df"].tolist()
    [1.0, 30.0]
    """
    return _method(object, "anova")(*args, **kwargs)


def coef(object: HasCoef[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """The coefficients; of a summary, their table.

    >>> from ancova import lm, load_dataset
    >>> fit = lm("mpg ~ wt", load_dataset("mtcars"))
    >>> coef(fit).round(3).to_dict()
    {'(Intercept)': 37.285, 'wt': -5.344}
    """
    return _method(object, "coef")(*args, **kwargs)


def vcov(object: HasVcov[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """The covariance of the estimates.

    >>> from ancova import lm, load_dataset
    >>> fit = lm("mpg ~ wt", load_dataset("mtcars"))
    >>> vcov(fit).shape
    (2, 2)
    """
    return _method(object, "vcov")(*args, **kwargs)


def confint(object: HasConfint[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """Confidence intervals.

    >>> from ancova import lm, load_dataset
    >>> fit = lm("mpg ~ wt", load_dataset("mtcars"))
    >>> confint(fit, "wt", level=0.9).round(2)
         5 %  95 %
    wt -6.29  -4.4
    """
    return _method(object, "confint")(*args, **kwargs)


def predict(object: HasPredict[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """Predictions for new data, or for the fitted rows.

    >>> from ancova import lm, load_dataset
    >>> fit = lm("mpg ~ wt", load_dataset("mtcars"))
    >>> predict(fit, {"wt": [3]}, interval="confidence").round(2)
         fit    lwr    upr
    0  21.25  20.12  22.38
    """
    return _method(object, "predict")(*args, **kwargs)


def residuals(object: HasResiduals[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """The residuals, on the data's index.

    >>> from ancova import lm, load_dataset
    >>> fit = lm("mpg ~ wt", load_dataset("mtcars"))
    >>> print(round(residuals(fit)["Mazda RX4"], 3))
    -2.283
    """
    values = _method(object, "residuals")(*args, **kwargs)
    return values if args or kwargs else note_origin(values, residuals, object)


def fitted(object: HasFitted[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """The fitted values, on the data's index.

    >>> from ancova import lm, load_dataset
    >>> fit = lm("mpg ~ wt", load_dataset("mtcars"))
    >>> print(round(fitted(fit)["Mazda RX4"], 3))
    23.283
    """
    return _method(object, "fitted")(*args, **kwargs)


def tidy(object: HasTidy[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """A data frame with a row for each term or estimate, under broom's column names.

    >>> from ancova import lm, load_dataset
    >>> fit = lm("mpg ~ wt", load_dataset("mtcars"))
    >>> tidy(fit).columns.tolist()
    ['term', 'estimate', 'std.error', 'statistic', 'p.value']
    """
    return _method(object, "tidy")(*args, **kwargs)


def glance(object: HasGlance[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """A data frame with one row that describes a whole fit, under broom's column names.

    >>> from ancova import lm, load_dataset
    >>> fit = lm("mpg ~ wt", load_dataset("mtcars"))
    >>> glance(fit)["nobs"].tolist()
    [32]
    """
    return _method(object, "glance")(*args, **kwargs)


coefficients = coef
resid = residuals
