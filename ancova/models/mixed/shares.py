"""How the variance of the response divides: the intraclass correlation, and marginal and conditional R squared.

The definitions are Nakagawa and Schielzeth's, with Johnson's for random slopes, whose variance is averaged over rows.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from ancova.core.arguments import public
from ancova.core.errors import look_up
from ancova.design.memory import Moments
from ancova.fit.protocol import Fit
from ancova.models.mixed.base import MixedFit, require_mixed
from ancova.text.result import Table
from ancova.text.ruled_table import ruled_lines
from ancova.text.strings import pad


class Shares(NamedTuple):
    """Of the whole variance: the `marginal` and `conditional` R squared. Of what the fixed effects leave: the rest."""

    marginal: float
    conditional: float
    icc: float
    by_group: dict[str, float]


def shares_of(fit: MixedFit) -> Shares:
    beta, random = fit.beta, fit.random
    fixed = float(fit.rows.fold(lambda frame: Moments.of(frame.matrix.dot(beta)), Moments.merge).variance)
    # The solver's columns are orthogonal within a term, with a mean square of 1.
    own = fit.spreads.matrix.diagonal() * fit.sigma**2
    left = fit.residual_variance + float(own.sum())
    # An effect for each row models overdispersion, and so belongs to the residual.
    groups = zip(random.groupings, random.layout.factors)
    by_group = {group.name: float(own[span].sum()) / left for group, span in groups if group.count < fit.rows.n}
    between = sum(by_group.values())
    return Shares(fixed / (fixed + left), (fixed + between * left) / (fixed + left), between, by_group)


@dataclass(frozen=True, repr=False, eq=False)
class VarianceShares(Table):
    """`shares["R2_marginal"]` is one of them. `labels` are their names in print; those of groups need none."""

    title: str
    values: Mapping[str, float]
    labels: tuple[str, ...] = ()

    def __getitem__(self, name: str) -> float:
        return look_up("share", name, self.values)

    def to_frame(self) -> pd.DataFrame:
        """The shares in one row."""
        return pd.DataFrame([dict(self.values)])

    def lines(self) -> list[str]:
        if not self.labels:
            shares = [f"{value:.3f}" for value in self.values.values()]
            return [f"# {self.title}", *ruled_lines([pad(["Group", *self.values]), pad(["ICC", *shares], right=True)])]
        rows = zip(pad(self.labels, right=True), self.values.values())
        return [f"# {self.title}", "", *(f"  {label}: {value:.3f}" for label, value in rows)]


@public
def icc(model: Fit, by_group: bool = False) -> VarianceShares:
    """The intraclass correlation: the share of the variance that lies between the groups of a mixed model.

    Parameters
    ----------
    model : Fit
        A fit from `lmer` or `glmer`.
    by_group : bool
        Give each grouping factor's own share, in place of their sum.

    Returns
    -------
    VarianceShares
        "ICC_adjusted" is the share of what the fixed effects leave, and "ICC_unadjusted" that of the whole variance.

    Examples
    --------
    >>> from ancova import lmer, load_dataset
    >>> round(icc(lmer("Yield ~ (1 | Batch)", load_dataset("Dyestuff")))["ICC_adjusted"], 3)
    0.418
    """
    parts = shares_of(require_mixed("icc", model))
    if by_group:
        return VarianceShares("ICC by Group", parts.by_group)
    shares = {"ICC_adjusted": parts.icc, "ICC_unadjusted": parts.icc * (1 - parts.marginal)}
    return VarianceShares("Intraclass Correlation Coefficient", shares, ("Adjusted ICC", "Unadjusted ICC"))


@public
def r2_nakagawa(model: Fit) -> VarianceShares:
    """R squared for a mixed model: the share of the variance that it explains.

    Parameters
    ----------
    model : Fit
        A fit from `lmer` or `glmer`.

    Returns
    -------
    VarianceShares
        "R2_marginal" is the share of the fixed effects, and "R2_conditional" that of the fixed and random ones.

    Examples
    --------
    >>> from ancova import lmer, load_dataset
    >>> r2_nakagawa(lmer("Reaction ~ Days + (Days | Subject)", load_dataset("sleepstudy")))
    # R2 for Mixed Models
    <BLANKLINE>
      Conditional R2: 0.799
         Marginal R2: 0.279
    """
    parts = shares_of(require_mixed("r2_nakagawa", model))
    shares = {"R2_conditional": parts.conditional, "R2_marginal": parts.marginal}
    return VarianceShares("R2 for Mixed Models", shares, ("Conditional R2", "Marginal R2"))
