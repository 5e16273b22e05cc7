"""The families and the control of `glm`. Each remembers how it was written, since a fit prints its call."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ParamSpec, TypeAlias, TypeVar

from ancova.core.arguments import public
from ancova.core.caller import name_of
from ancova.core.errors import AncovaError, look_up, unknown
from ancova.design.call import spelled_in_r
from ancova.formula.expressions.syntax import Call, Expression, Name
from ancova.models.glm.distributions import (
    Binomial,
    Distribution,
    Family,
    GammaDistribution,
    InverseNormal,
    Normal,
    Poisson,
)
from ancova.models.glm.irls import IrlsControl
from ancova.models.glm.quasi import VARIANCES
from ancova.numerics.links import link_named


@dataclass(frozen=True, eq=False, repr=False)
class GlmFamily(Family):
    """A family with its link, as `binomial()` and the like return it."""

    written: Call | None = None

    def lines(self) -> list[str]:
        """R's text."""
        return ["", f"Family: {self.name} ", f"Link function: {self.link.name} ", ""]

    def __repr__(self) -> str:
        return "\n".join(self.lines())


@dataclass(frozen=True, eq=False, repr=False)
class GlmControl:
    """The settings of the iterations, as `glm_control` returns them."""

    control: IrlsControl
    written: Call | None = None

    def __repr__(self) -> str:
        return repr(self.control._asdict())


# R's three spellings: binomial(), binomial and "binomial".
FamilyLike: TypeAlias = Family | Callable[..., Family] | str

P = ParamSpec("P")
W = TypeVar("W", GlmFamily, GlmControl)


def _remembering_call(function: Callable[P, W]) -> Callable[P, W]:
    @functools.wraps(function)
    def remembering(*args: P.args, **kwargs: P.kwargs) -> W:
        result, given = function(*args, **kwargs), [*((None, value) for value in args), *kwargs.items()]
        arguments = tuple((name, spelled_in_r(value, "")) for name, value in given)
        return replace(result, written=Call(function.__name__.replace("_", "."), arguments))

    return public(remembering)


def as_written(value: Any, fallback: str) -> Expression:
    """An argument of `glm`, as its printed call shows it."""
    if isinstance(value, GlmFamily | GlmControl) and value.written is not None:
        name = name_of(value)
        return Name(name) if name else value.written
    return spelled_in_r(value, fallback)


def _family(name: str, distribution: Distribution, link: str) -> GlmFamily:
    return GlmFamily(name, distribution, link_named(link))


@_remembering_call
def gaussian(link: str = "identity") -> GlmFamily:
    """The family of responses with constant variance.

    Parameters
    ----------
    link : str, default "identity"
        The link function. The usual ones are "identity", "log" and "inverse".

    Returns
    -------
    GlmFamily
        For `glm(family=)`.

    Examples
    --------
    >>> gaussian("log")
    <BLANKLINE>
    Family: gaussian
    Link function: log
    """
    return _family("gaussian", Normal(), link)


@_remembering_call
def binomial(link: str = "logit") -> GlmFamily:
    """The family of successes and failures.

    Parameters
    ----------
    link : str, default "logit"
        The link function. The usual ones are "logit", "probit", "cauchit", "cloglog" and "log".

    Returns
    -------
    GlmFamily
        For `glm(family=)`.

    Examples
    --------
    >>> binomial(link="probit").link.name
    'probit'
    """
    return _family("binomial", Binomial(), link)


@_remembering_call
def poisson(link: str = "log") -> GlmFamily:
    """The family of counts.

    Parameters
    ----------
    link : str, default "log"
        The link function. The usual ones are "log", "identity" and "sqrt".

    Returns
    -------
    GlmFamily
        For `glm(family=)`.

    Examples
    --------
    >>> poisson().link.name
    'log'
    """
    return _family("poisson", Poisson(), link)


@_remembering_call
def Gamma(link: str = "inverse") -> GlmFamily:
    """The family of positive responses with a constant coefficient of variation.

    Parameters
    ----------
    link : str, default "inverse"
        The link function. The usual ones are "inverse", "log" and "identity".

    Returns
    -------
    GlmFamily
        For `glm(family=)`.

    Examples
    --------
    >>> Gamma().link.name
    'inverse'
    """
    return _family("Gamma", GammaDistribution(), link)


@_remembering_call
def inverse_gaussian(link: str = "1/mu^2") -> GlmFamily:
    """The family of positive responses whose variance grows as the cube of the mean.

    Parameters
    ----------
    link : str, default "1/mu^2"
        The link function. The usual ones are "1/mu^2", "inverse", "log" and "identity".

    Returns
    -------
    GlmFamily
        For `glm(family=)`.

    Examples
    --------
    >>> inverse_gaussian().family
    'inverse.gaussian'
    """
    return _family("inverse.gaussian", InverseNormal(), link)


@_remembering_call
def quasibinomial(link: str = "logit") -> GlmFamily:
    """Like `binomial`, but the dispersion is estimated.

    Parameters
    ----------
    link : str, default "logit"
        The link function. The usual ones are those of `binomial`.

    Returns
    -------
    GlmFamily
        For `glm(family=)`.

    Examples
    --------
    >>> quasibinomial().has_fixed_dispersion
    False
    """
    return _family("quasibinomial", Binomial(), link)


@_remembering_call
def quasipoisson(link: str = "log") -> GlmFamily:
    """Like `poisson`, but the dispersion is estimated.

    Parameters
    ----------
    link : str, default "log"
        The link function. The usual ones are those of `poisson`.

    Returns
    -------
    GlmFamily
        For `glm(family=)`.

    Examples
    --------
    >>> quasipoisson().has_fixed_dispersion
    False
    """
    return _family("quasipoisson", Poisson(), link)


@_remembering_call
def quasi(link: str = "identity", variance: str = "constant") -> GlmFamily:
    """A family with no more than a link and a variance function. Its dispersion is estimated, and it has no AIC.

    Parameters
    ----------
    link : str, default "identity"
        The link function: any family's, or a power of the mean such as "power(1/3)".
    variance : str, default "constant"
        How the variance depends on the mean: "constant", "mu(1-mu)", "mu", "mu^2" or "mu^3".

    Returns
    -------
    GlmFamily
        For `glm(family=)`.

    Examples
    --------
    >>> quasi(link="log", variance="mu^2").link.name
    'log'
    """
    return _family("quasi", look_up("variance", str(variance).replace(" ", ""), VARIANCES), link)


# By R's name: the function, and what it gives with its default link.
FAMILIES = {
    family.__name__.replace("_", "."): (family, family())
    for family in (gaussian, binomial, poisson, Gamma, inverse_gaussian, quasibinomial, quasipoisson, quasi)
}


def as_family(family: FamilyLike) -> Family:
    if isinstance(family, Family):
        return family
    if isinstance(family, str):
        if family.replace("_", ".") not in FAMILIES:
            raise unknown("family", family, FAMILIES)
        return FAMILIES[family.replace("_", ".")][1]
    for function, default in FAMILIES.values():
        if family is function:
            return default
    raise AncovaError(
        f'family must be one of ancova\'s, such as binomial or Gamma(link="log"), not a {type(family).__name__}. '
        "As in R, it is the second argument of glm(), and data the third."
    )


@_remembering_call
def glm_control(epsilon: float = 1e-8, maxit: int = 25, trace: bool = False) -> GlmControl:
    """Settings for the iterations of `glm`.

    Parameters
    ----------
    epsilon : float, default 1e-8
        They stop when the deviance changes by less than this share of itself.
    maxit : int, default 25
        The most iterations.
    trace : bool, default False
        Whether to print the deviance at each.

    Returns
    -------
    GlmControl
        For `glm(control=)`.

    Examples
    --------
    >>> glm_control(maxit=50)
    {'epsilon': 1e-08, 'maxit': 50, 'trace': False}
    """
    return GlmControl(as_control({"epsilon": epsilon, "maxit": maxit, "trace": trace}))


def as_control(settings: Any) -> IrlsControl:
    if isinstance(settings, GlmControl):
        return settings.control
    if not isinstance(settings, Mapping):
        raise AncovaError('control must be glm_control(...), or a dict such as {"maxit": 50}.')
    for name in settings.keys() - set(IrlsControl._fields):
        raise unknown("setting in control", name, IrlsControl._fields)
    epsilon, maxit, trace = IrlsControl(**settings)
    if not (isinstance(epsilon, Real) and 0 < epsilon < float("inf")):
        raise AncovaError(f"The value of 'epsilon' must be > 0, such as 1e-8, not {epsilon!r}.")
    if not (isinstance(maxit, Real) and 1 <= maxit < float("inf")):
        raise AncovaError(f"The maximum number of iterations must be > 0, such as maxit=25, not {maxit!r}.")
    return IrlsControl(float(epsilon), int(maxit), bool(trace))
