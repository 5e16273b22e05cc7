"""A fit with a likelihood: what information criteria and likelihood ratio tests need beyond `Fit`."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from ancova.core.caller import called_function
from ancova.fit.protocol import Fit, refusal, require_kind
from ancova.numerics.factored import Array
from ancova.text.numbers import format_number


class Submodel(NamedTuple):
    """A fit to the same rows with fewer columns. The deviance is lm's RSS, glm's deviance, or -2 log L for coxph."""

    deviance: float
    rank: int


class LogLik(float):
    """A log-likelihood: a float that also knows its degrees of freedom and count of observations."""

    df: float
    nobs: int

    def __new__(cls, value: float, df: float, nobs: int) -> "LogLik":
        self = super().__new__(cls, value)
        self.df, self.nobs = df, nobs
        return self

    def __reduce__(self) -> tuple[type, tuple[float, float, int]]:
        return LogLik, (float(self), self.df, self.nobs)

    def lines(self) -> list[str]:
        """R's text."""
        return [f"'log Lik.' {format_number(self)} (df={format_number(self.df)})"]

    def __repr__(self) -> str:
        return self.lines()[0]


class LikelihoodFit(Fit):
    @property
    @abstractmethod
    def log_likelihood(self) -> LogLik:
        """R's logLik()."""

    @property
    def deviance(self) -> float:
        """As in `Submodel`."""
        return -2 * self.log_likelihood

    def submodel(self, columns: Array) -> Submodel:
        """Fit these columns of the design alone, given by position in increasing order."""
        raise refusal(called_function(), self, "a model that can be fitted on some of its columns")

    def likelihood_beside(self, fits: Sequence[Fit]) -> LogLik:
        """The likelihood by which this fit may be compared with these. That of REML depends on the fixed terms."""
        return self.log_likelihood


def require_likelihood(function: str, object: object) -> LikelihoodFit:
    return require_kind(function, object, LikelihoodFit, "a likelihood")
