"""The report's plots."""

from functools import partial
from typing import Any

from ancova.fit.influence import RegressionFit
from ancova.formula.expressions.deparse import quote_name
from ancova.plots.emmip import emmip
from ancova.plots.fitted import plot_fit
from ancova.plots.generic import plot
from ancova.plots.quantiles import qqline, qqnorm
from ancova.report.estimation.groups import GroupComparison
from ancova.report.estimation.inference import pearson_residuals
from ancova.report.findings import Findings
from ancova.report.layout.blocks import Picture

MAX_PAIRS_PLOTTED = 6


def main_picture(found: Findings) -> Picture:
    groups, covariates, level = found.groups, found.roles.covariate_columns, found.plan.level
    if groups.visit:
        return _by_visit("Adjusted means at each visit", groups, groups.means, groups.factor, found.outcome)
    if groups.is_standardized:
        name = f"Standardized {found.method.measure} of {found.outcome}"
        return Picture(name, partial(plot, groups.means, xlab=name))
    names: list[Any] = [*([groups.moderator or covariates[0]] if covariates else []), *groups.names, False, False]
    return Picture("The data and the fitted model", partial(plot_fit, found.tested, *names[:3], level=level))


def difference_pictures(found: Findings, groups: GroupComparison) -> list[Picture]:
    if not groups.visit or groups.moderator or len(groups.leading) > MAX_PAIRS_PLOTTED:
        return []
    axis = f"Difference in {found.outcome}" + " (unadjusted intervals)" * bool(groups.adjustment)
    picture = _by_visit("Differences at each visit", groups, groups.contrasts, "contrast", axis)

    def draw(fig: Any) -> None:
        for panel in picture.draw(fig=fig).axes:
            panel.axhline(0, color="grey", linewidth=0.8, zorder=0)

    return [picture._replace(draw=draw)]


def _by_visit(title: str, groups: GroupComparison, grid: Any, trace: str, axis: str) -> Picture:
    *panels, visit = map(quote_name, groups.by)
    formula = f"{quote_name(trace)} ~ {visit}" + f" | {' * '.join(panels)}" * bool(panels)
    return Picture(title, partial(emmip, grid, formula, CIs=True, ylab=axis))


def region_pictures(groups: GroupComparison) -> list[Picture]:
    if groups.regions is None or len(groups.regions.comparisons) > MAX_PAIRS_PLOTTED:
        return []
    return [Picture("The differences along the covariate", partial(plot, groups.regions))]


def residual_pictures(found: Findings) -> list[Picture]:
    if found.method.family:
        return []
    if isinstance(found.fit, RegressionFit):
        return [Picture("Diagnostic plots of the residuals", partial(plot, found.fit))]

    def draw(fig: Any) -> None:
        values = pearson_residuals(found.fit)
        qqnorm(values, fig=fig)
        qqline(values, ax=fig.axes[0])

    return [Picture("Normal Q-Q plot of the residuals", draw)]
