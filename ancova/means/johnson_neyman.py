"""The Johnson-Neyman technique: for which values of a moderator is a difference, or a slope, significant?"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import check_level, finite_numbers, match_choice, public
from ancova.core.errors import AncovaError, unknown
from ancova.core.types import Covariance, Numbers
from ancova.design.rows import ModelFrame, merge_each
from ancova.design.values import Factor
from ancova.diagnostics.covariance import bound_vcov, covariance_root
from ancova.fit.protocol import Fit
from ancova.fit.variables import plain_name, predictors, variables_named
from ancova.formula.expressions.syntax import Name
from ancova.means.arguments import At
from ancova.means.basis import fit_for_means
from ancova.means.crossings import line_crossings, state_changes
from ancova.means.moderation import UNKNOWN, Effect, Trace
from ancova.means.significance_regions import Comparison, Region, region_lines
from ancova.means.slices import Covariate, Slices
from ancova.numerics.factored import Array
from ancova.numerics.multiplicity import family_critical
from ancova.text.result import Table

MAX_LEVELS = 50
GRID_POINTS = 401
ADJUSTMENTS = {
    "none": "The regions are not adjusted for the number of pairs.",
    "tukey": "Tukey's adjustment for all pairs, at each value of the moderator.",
    "bonferroni": "Bonferroni's adjustment for all pairs, at each value of the moderator.",
    "scheffe": "Scheffe's adjustment, for all comparisons and all values of the moderator at once.",
}


@dataclass(frozen=True, repr=False, eq=False)
class JohnsonNeyman(Table):
    """`comparisons` has the regions of each pair of levels, or of the one slope. `critical` is the t to be passed."""

    pred: str
    modx: str
    level: float
    critical: float
    comparisons: tuple[Comparison, ...]
    notes: tuple[str, ...]
    _effects: tuple[Effect, ...]

    fewer_digits = 3

    @property
    def bounds(self) -> tuple[float, ...] | dict[str, tuple[float, ...]]:
        """The values of the moderator at which significance begins or ends, as a rising tuple that may be empty.

        For a factor of three levels or more, a dict with such a tuple for each pair.
        """
        by_label = {comparison.label: comparison.bounds for comparison in self.comparisons}
        return by_label if len(self.comparisons) > 1 else self.comparisons[0].bounds

    def to_frame(self) -> pd.DataFrame:
        """A row for each region."""
        rows = [
            (each.label, r.start, r.end, r.rows, each.finding(r)) for each in self.comparisons for r in each.regions
        ]
        return pd.DataFrame(rows, columns=["contrast", "from", "to", "rows", "finding"])

    @public
    def band(self, values: Numbers, contrast: str | None = None) -> pd.DataFrame:
        """The effects with their confidence limits, at some values of the moderator.

        Parameters
        ----------
        values : float or array
            Values of the moderator.
        contrast : str, optional
            One comparison alone, by its label.

        Returns
        -------
        DataFrame
            A row for each effect at each value.
        """
        points = finite_numbers(values)
        if points is None or not points.size:
            raise AncovaError(f"values must be finite numbers, at which to hold {self.modx}.")
        points, labels = points.ravel(), [comparison.label for comparison in self.comparisons]
        if contrast is not None and contrast not in labels:
            raise unknown("contrast", contrast, labels)
        chosen = {label: effect for label, effect in zip(labels, self._effects) if contrast in (None, label)}
        estimates, errors = np.hstack([effect.at(points) for effect in chosen.values()])
        frame = pd.DataFrame({"contrast": np.repeat(list(chosen), len(points)), "modx": np.tile(points, len(chosen))})
        margins = self.critical * errors
        return frame.assign(estimate=estimates, SE=errors, lower=estimates - margins, upper=estimates + margins)

    def lines(self) -> list[str]:
        return region_lines(self.pred, self.modx, self.level, self.comparisons, self.notes, self.shown_digits())


@public
def johnson_neyman(
    model: Fit,
    pred: str,
    modx: str,
    *,
    level: float = 0.95,
    vcov_: Covariance | None = None,
    adjust: str = "none",
    at: At | None = None,
    **arguments: object,
) -> JohnsonNeyman:
    """Find the values of `modx` at which the levels of a factor `pred` differ, or a numeric `pred` has a slope.

    Parameters
    ----------
    model : Fit
        A fit in which `pred` and `modx` interact.
    pred : str
        A factor, whose pairs of levels are compared, or a covariate, whose slope is tested.
    modx : str
        The numeric moderator. Where the effect is curved in it, as with poly(x, 2), bounds are sought within the range
        of the data only.
    level : float
        The confidence level.
    vcov_ : matrix, function or str, optional
        The covariance of the coefficients, in place of the fit's own: such as `vcovHC` or "HC3".
    adjust : {"none", "tukey", "bonferroni", "scheffe"}
        The adjustment for all pairs; Scheffe's also holds for all values of the moderator.
    at : dict, optional
        One value each for other variables. By default covariates are at their means, and factors are averaged with
        equal weights.
    **arguments
        Further arguments for a `vcov_` function.

    Returns
    -------
    JohnsonNeyman
        Its `bounds` are the values at which significance begins or ends.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> fit = lm("gamble ~ sex * income", load_dataset("teengamb"))
    >>> [round(bound, 4) for bound in johnson_neyman(fit, pred="sex", modx="income").bounds]
    [-7.1799, 3.0827]
    """
    fit = fit_for_means(model, vcov_, {})
    level, adjust = check_level("level", level), match_choice("adjust", adjust, ADJUSTMENTS)
    moderator = Covariate.named(fit.rows, "modx", modx)
    label = _predictor(fit, pred, moderator)
    terms = [term for term in fit.formula.terms if label in term]
    levels, root = fit.design.shapes[label].levels, covariance_root(fit, bound_vcov("johnson_neyman", vcov_, arguments))
    compared, moving = ([label], [moderator.name]) if levels else ([], [moderator.name, plain_name(label)])
    slices = Slices.of(fit, compared, moving, at, root=root, differenced=[label])
    count, is_straight = len(levels) if levels else 2, _is_straight(fit, terms, moderator)
    traces = [Trace(slices, moderator.name, label, setting, is_straight) for setting in range(count)]
    pairs = list(itertools.combinations(range(count), 2))
    effects = tuple(Effect(traces[high], traces[low]) for low, high in pairs)

    grid = None if is_straight else _search_grid(fit, moderator)
    critical = _critical(adjust, 1 - level, count, effects, grid)
    cuts = [_cuts(effect, critical, grid) for effect in effects]
    groups = [pair if levels else (0,) for pair in pairs]
    lowest, highest, counts = _coverage(fit, label, moderator, groups, cuts)
    comparisons = []
    for effect, group, edges, rows in zip(effects, groups, cuts, counts):
        lows, highs = lowest[list(group)], highest[list(group)]
        observed = (float(lows.min()), float(highs.max()))
        shared = (float(lows.max()), float(highs.min())) if lows.max() <= highs.min() else None
        ends = (-math.inf, math.inf) if grid is None else (float(grid[0]), float(grid[-1]))
        regions = _regions(effect, critical, [ends[0], *edges, ends[1]], rows)
        names = (levels[group[-1]], levels[group[0]]) if levels else None
        title = " - ".join(names) if names else f"Slope of {plain_name(label)}"
        comparisons.append(Comparison(title, names, regions, observed, shared))

    held = slices.held(dict.fromkeys(other for term in terms for other in term if other != label), moving)
    notes = [
        *([f"Held fixed: {', '.join(held)}."] if held else []),
        *([] if is_straight else [f"The effect is curved in {modx}, so only the range of the data was searched."]),
        *([] if fit.link == "identity" else [f"Effects are on the {fit.link} scale."]),
        *([] if vcov_ is None else ["Standard errors come from vcov_."]),
        *([ADJUSTMENTS[adjust]] if len(pairs) > 1 or adjust == "scheffe" else []),
    ]
    return JohnsonNeyman(plain_name(label), moderator.name, level, critical, tuple(comparisons), tuple(notes), effects)


def _predictor(fit: Fit, pred: Any, moderator: Covariate) -> str:
    """The one variable that `pred` names. It must be free to change alone, and interact with the moderator."""
    reads = predictors(fit.rows)
    label = variables_named(fit.rows, "pred", pred)[0]
    shape = fit.design.shapes[label]
    if label in moderator.moves:
        raise AncovaError("pred and modx must be different variables.")
    others = [other for other, columns in reads.items() if other != label and set(columns) & set(reads[label])]
    if others or len(shape.suffixes) > 1:
        raise AncovaError(
            f"{pred} enters the model as {' and '.join([label, *others])}, so it has no single effect. "
            "Use emtrends() or emmeans() with at= to see its effect at chosen values."
        )
    if len(shape.levels or ()) > MAX_LEVELS:
        raise AncovaError(f"{label} has {len(shape.levels or ())} levels, and the limit for all pairs is {MAX_LEVELS}.")
    if not any(label in term and set(term) & set(moderator.moves) for term in fit.formula.terms):
        raise AncovaError(
            f"The model has no interaction of {label} and {moderator.name}, so the effect of {label} is the same "
            f"everywhere. Fit one with {label} * {moderator.moves[0]}."
        )
    return label


def _is_straight(fit: Fit, terms: Sequence[Sequence[str]], moderator: Covariate) -> bool:
    moving = {label for term in terms for label in term if label in moderator.moves}
    return not moderator.is_column or all(fit.formula.variables[label] == Name(moderator.name) for label in moving)


def _search_grid(fit: Fit, moderator: Covariate) -> Array:
    """Evenly spaced values, and quantiles too, as a moderator under a logarithm is skewed."""
    quantiles = fit.rows.quantiles(moderator.values, np.linspace(0, 1, GRID_POINTS).tolist())
    return np.union1d(quantiles, np.linspace(quantiles[0], quantiles[-1], GRID_POINTS))


def _critical(adjust: str, alpha: float, means: int, effects: Sequence[Effect], grid: Array | None) -> float:
    """One for all effects. Where the df vary, it is for the least at the moderator's mean and at its ends."""
    moments = effects[0].low.slices.reference.predictors[effects[0].low.modx].moments[0]
    samples = [each.grid(np.array([moments.low, moments.mean, moments.high])) for each in effects[: means - 1]]
    df = np.nanmin([each.basis.df_of(each.linfct) for each in samples])
    size = len(effects)
    if adjust == "scheffe":
        weights = (samples[0] if grid is None else effects[0].grid(grid)).linfct
        sizes = np.abs(weights).max(axis=0)
        size = (means - 1) * int(np.linalg.matrix_rank(weights / np.where(sizes > 0, sizes, 1), 1e-9))
    return float(family_critical(adjust, alpha, df, size))


def _cuts(effect: Effect, critical: float, grid: Array | None) -> list[float]:
    """Where significance begins or ends: sought on a grid, or without one solved for a straight line."""
    if grid is not None:
        return state_changes(lambda values: effect.states(values, critical), grid)
    ends = effect.grid(np.arange(2.0))
    line = replace(ends, linfct=np.diff(ends.linfct, axis=0, prepend=0)).estimates()
    return [] if np.isnan(line.values).any() else line_crossings(line.values, line.rooted, critical)


def _regions(effect: Effect, critical: float, edges: Sequence[float], counts: Array) -> tuple[Region, ...]:
    finite = [edge for edge in edges if math.isfinite(edge)] or [0.0]
    reach = finite[-1] - finite[0] or abs(finite[0]) or math.pi
    points = np.clip(edges, finite[0] - 2 * reach, finite[-1] + 4 * reach)
    states = effect.states((points[:-1] + points[1:]) / 2, critical)
    signs = np.where(states == UNKNOWN, np.nan, states + 0.0).tolist()
    return tuple(map(Region, edges[:-1], edges[1:], signs, counts.tolist()))


def _coverage(
    fit: Fit, label: str, moderator: Covariate, groups: Sequence[Sequence[int]], cuts: Sequence[Sequence[float]]
) -> tuple[Array, Array, list[Array]]:
    """The lowest and the highest value of the moderator in each level, and the rows in each region of each effect."""
    levels = fit.design.shapes[label].levels

    def summarize(frame: ModelFrame) -> tuple[Array, Array, list[Array]]:
        values, factor = moderator.values(frame), frame.variables[label]
        codes = factor.codes if isinstance(factor, Factor) else np.zeros(frame.n, dtype=np.int8)
        if frame.weights is not None:
            codes = np.where(frame.weights > 0, codes, -1)
        parts = [np.sort(values[codes == code]) for code in range(len(levels or "0"))]
        lows, highs = np.array([part[[0, -1]] if len(part) else [np.inf, -np.inf] for part in parts]).T
        below = [sum(np.searchsorted(parts[g], [*edges, np.inf]) for g in group) for group, edges in zip(groups, cuts)]
        return lows, highs, [np.diff(counts, prepend=0) for counts in below]

    return fit.rows.fold(summarize, merge_each(np.minimum, np.maximum, lambda a, b: list(map(np.add, a, b))))
