"""The text of car's Anova: a test of each term, given some or all of the others."""

from collections.abc import Sequence
from dataclasses import dataclass

from ancova.text.anova_table import AnovaTable


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class TermTests(AnovaTable):
    """An analysis of variance or deviance whose `type` is "II" or "III"."""

    type: str


def recoding_note(factors: Sequence[str]) -> list[str]:
    """The line that tells which factors were tested under another coding than the fit's, if any were."""
    return [f"Note: tested as under sum-to-zero contrasts for {', '.join(factors)}."] if factors else []


def variance_heading(type: str, response: str) -> list[str]:
    return [f"Anova Table (Type {type} tests)", "", f"Response: {response}"]


def deviance_heading(type: str, response: str | None = None, error_estimate: str | None = None) -> list[str]:
    lines = [f"Analysis of Deviance Table (Type {type} tests)"]
    lines += [] if response is None else ["", f"Response: {response}"]
    return lines + ([] if error_estimate is None else [f"Error estimate based on {error_estimate} ", ""])
