"""The three alternative hypotheses, and what each makes of a p-value and an interval."""

from math import inf

from ancova.core.arguments import match_choice
from ancova.numerics.distributions import t_tail
from ancova.text.htest import RELATIONS


def check_alternative(alternative: object) -> str:
    """Complete the name of an alternative. scipy's "two-sided" is understood too."""
    is_respelled = str(alternative) in ("two-sided", "two_sided")
    return match_choice("alternative", "two.sided" if is_respelled else alternative, RELATIONS)


def sided_p(alternative: str, lower: float, upper: float) -> float:
    """The p-value, from the probabilities of a statistic as low, and as high, as the one seen."""
    if alternative == "two.sided":
        return min(2 * float(min(lower, upper)), 1.0)
    return float(lower if alternative == "less" else upper)


def t_p(alternative: str, t: float, df: float) -> float:
    """The p-value of a t statistic, or with infinite `df` of a z statistic."""
    return sided_p(alternative, float(t_tail(-t, df)), float(t_tail(t, df)))


def tail_area(alternative: str, conf_level: float) -> float:
    """The probability beyond each finite end of the confidence interval."""
    return (1 - conf_level) / (2 if alternative == "two.sided" else 1)


def sided_interval(alternative: str, low: float, high: float, floor: float = -inf) -> tuple[float, float]:
    """Open the end that a one-sided alternative leaves free, down to `floor` or up to infinity."""
    return floor if alternative == "less" else float(low), inf if alternative == "greater" else float(high)
