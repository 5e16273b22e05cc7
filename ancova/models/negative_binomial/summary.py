"""The summary of a negative binomial model: that of a glm, and then theta."""

import math
from dataclasses import dataclass

from ancova.models.glm.summary import GlmSummary
from ancova.text.numbers import format_numbers
from ancova.text.rounding import round_all


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class NegativeBinomialSummary(GlmSummary):
    """The summary of a negative binomial model, with the attributes of R's."""

    theta: float
    SE_theta: float
    twologlik: float

    def lines(self) -> list[str]:
        decimals = max(2 - math.floor(math.log10(self.SE_theta)), 0) if self.SE_theta > 0 else 2
        theta, error = (_shown(value, decimals) for value in (self.theta, self.SE_theta))
        return [
            *super().lines(),
            "",
            f"              Theta:  {theta} ",
            f"          Std. Err.:  {error} ",
            "",
            f" 2 x log-likelihood:  {format_numbers(round_all([self.twologlik], 3), nsmall=decimals)[0]} ",
        ]


def _shown(value: float, decimals: int) -> str:
    return format_numbers(round_all([value], decimals), nsmall=decimals)[0]
