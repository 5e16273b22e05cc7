"""The errors and degrees of freedom that the report's tests use, and the table of those tests."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ancova.anova_tables.effect_size_table import EffectSizes
from ancova.anova_tables.effect_sizes import eta_squared
from ancova.anova_tables.term_tests import Anova
from ancova.core.errors import AncovaError
from ancova.design.rows import ModelFrame, Rows
from ancova.design.values import Factor, array_of
from ancova.diagnostics.cluster_sums import joint_codes
from ancova.diagnostics.covariance import chosen_root
from ancova.fit.forwarding import forward
from ancova.fit.least_squares import LeastSquaresFit
from ancova.fit.protocol import Fit, JointTest, MeansTraits
from ancova.formula.expressions.deparse import quote_name
from ancova.numerics.factored import Array
from ancova.report.plan import Plan
from ancova.text.anova_table import AnovaTable

EFFECT_COLUMNS = ("Eta2_partial", "CI_low", "CI_high")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class EffectTable(AnovaTable):
    """Tests whose last columns are each term's partial eta squared and its limits. It prints as R's two tables."""

    sizes: EffectSizes

    def lines(self) -> list[str]:
        tests = {name: column for name, column in self.columns.items() if name not in EFFECT_COLUMNS}
        return [*AnovaTable(self.heading, self.row_names, tests, self.notes).lines(), "", *self.sizes.lines()]


def _of_the_fit(name: str) -> Any:
    return property(lambda robust: getattr(robust.fit, name))


@dataclass(frozen=True, eq=False, repr=False)
class RobustFit(Fit):
    """A fit's coefficients under another covariance, with its degrees of freedom."""

    rows: Rows
    fit: Fit
    root: Array
    df: float

    beta, kept, null_space, link = map(_of_the_fit, ("beta", "kept", "null_space", "link"))
    nobs, df_residual = map(_of_the_fit, ("nobs", "df_residual"))

    @property
    def covariance_root(self) -> Array:
        return self.root

    @property
    def df_test(self) -> float:
        return self.df

    @property
    def means_traits(self) -> MeansTraits:
        return self.fit.means_traits._replace(has_z_tests=False)

    def response_of(self, frame: ModelFrame) -> Array | None:
        return self.fit.response_of(frame)

    def lines(self) -> list[str]:
        return self.fit.lines()


def cluster_codes(fit: Fit, name: str) -> Array:
    """Each row's cluster, numbered from 0."""
    frame = fit.rows.in_memory("ancova()")
    return joint_codes([array_of(frame.raw(name))], frame.n)[0]


def fewest_clusters(fit: Fit, labels: Iterable[str], name: str) -> int:
    """Of the column `name`, in any group that the factors among `labels` form. A sandwich needs two in each."""
    frame, clusters = fit.rows.in_memory("ancova()"), cluster_codes(fit, name)
    factors = [value.codes for label in labels if isinstance(value := frame.selection.variables[label], Factor)]
    count = int(clusters.max()) + 1
    cells = joint_codes(factors, frame.n)[0] if factors else 0
    pairs = pd.unique(np.multiply(cells, count, dtype=np.int64) + clusters)
    return int(np.unique(pairs // count, return_counts=True)[1].min())


def as_tested(fit: Fit, plan: Plan) -> Fit | None:
    """The fit as the report tests it. None if robust errors are not defined: a coefficient rests on one row, say."""
    if plan.cluster:
        root = chosen_root(fit, f"~ {quote_name(plan.cluster)}")
        return RobustFit(fit.rows, fit, root, int(cluster_codes(fit, plan.cluster).max()))
    if not plan.robust:
        return fit.for_means()
    if fit.has_aliased:
        return None
    root = chosen_root(fit, "HC3")
    return RobustFit(fit.rows, fit, root, fit.df_test) if np.isfinite(root).all() else None


def pearson_residuals(fit: Fit) -> Array:
    """Of the rows used."""
    return np.asarray(forward("residuals", fit, type="pearson").dropna())


def is_exact(fit: Fit) -> bool:
    return isinstance(fit, LeastSquaresFit) and fit.is_exact


def term_table(fit: Fit, tested: Fit, plan: Plan) -> tuple[AnovaTable, dict[str, JointTest]]:
    """The table, and each term's test from it. Independent rows with sums of squares also get effect sizes."""
    if plan.type == "III" and fit.has_aliased:
        raise AncovaError(
            "Type III tests are not defined here, as a cell is empty or a term is redundant. Use type=2, the default."
        )
    table = Anova(tested, plan.type, "F" if np.isfinite(tested.coefficient_dfs).any() else None)
    tests = _tests_in(table)
    if not isinstance(fit, LeastSquaresFit) or plan.cluster:
        return table, tests
    plain = Anova(fit, plan.type) if plan.robust else table
    sizes = eta_squared(plain, ci=plan.level, alternative="two.sided", verbose=False)
    columns = {name: plain.columns[name] for name in ("Sum Sq", "Df", "F value", "Pr(>F)")}
    if plan.robust:
        columns |= {"F value": np.append(table["F"], np.nan), "Pr(>F)": np.append(table["Pr(>F)"], np.nan)}
    margins = int(plan.type == "III"), 1  # the rows of the intercept and the residuals
    for name, values in zip(EFFECT_COLUMNS, (sizes.estimates, sizes.lower, sizes.upper)):
        columns[name] = np.pad(values, margins, constant_values=np.nan)
    notes = [*plain.notes, "Note: F tests use HC3 errors."] if plan.robust else plain.notes
    return EffectTable(plain.heading, plain.row_names, columns, notes, sizes=sizes), tests


def _tests_in(table: AnovaTable) -> dict[str, JointTest]:
    """R's tables name their columns in several ways. A chi-square is an F with an infinite denominator."""
    frame = table.to_frame().rename(columns={"F value": "F", "LR Chisq": "Chisq", "Df.res": "Res.Df"})
    if "Chisq" in frame:
        frame = frame.assign(**{"F": frame["Chisq"] / frame["Df"], "Res.Df": math.inf})
    elif "Res.Df" not in frame:
        frame = frame.iloc[:-1].assign(**{"Res.Df": frame["Df"].iloc[-1]})
    rows = frame[["F", "Df", "Res.Df"]].itertuples()
    return {name: JointTest(f, int(df), denominator) for name, f, df, denominator in rows}
