"""The log-likelihood of a fit."""

from ancova.text.numbers import format_number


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
