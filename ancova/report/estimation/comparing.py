"""Compare the groups of each factor: by adjusted means or, in a generalized linear model, by standardized ones."""

from __future__ import annotations

import contextlib
import math
import string
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError
from ancova.design.columns import label_of
from ancova.fit.protocol import JointTest
from ancova.fit.scores import SandwichFit
from ancova.formula.expressions.syntax import is_call_to
from ancova.formula.formula import term_label
from ancova.means.johnson_neyman import johnson_neyman
from ancova.means.marginal import emmeans, emtrends
from ancova.means.options import EMM_OPTIONS
from ancova.means.rescaling import regridded
from ancova.means.results import EmmGrid
from ancova.means.standardization import standardized_means
from ancova.report.estimation.groups import Cell, Difference, GroupComparison, estimates_in
from ancova.report.estimation.inference import cluster_codes
from ancova.report.estimation.model import Model

MAX_LETTERED = 26
MAX_WITH_REGIONS = 10
MAX_FOR_EXACT_DUNNETT = 12
QUARTILES = (0.25, 0.5, 0.75)


def moderators_of(model: Model, label: str, tests: Mapping[str, JointTest]) -> list[str]:
    """The columns whose slopes depend on a factor, the clearest first. Standardized means average over them."""
    if model.method.family:
        return []
    p_values = {name: np.nan_to_num(test.p_value, nan=1) for name, test in tests.items()}
    terms = sorted(model.roles.slope_terms(model.fit.formula, label), key=lambda t: p_values.get(term_label(t), 1))
    labels = [label for term in terms for label in model.roles.parts(term)[1]]
    return list(dict.fromkeys(name for label in labels for name in model.roles.covariates[label]))


def compare_groups(model: Model, labels: Sequence[str], moderators: Sequence[str] = ()) -> GroupComparison:
    """The levels of the first of `labels`, within those of the others."""
    roles, plan = model.roles, model.plan
    factor, *by = names = [roles.factors[label] for label in labels]
    nuisance, variance = _nuisance(model, labels), ""
    options: dict[str, Any] = {"level": plan.level, "type": "link", "nesting": None, "weights": plan.weights}
    options |= {"nuisance": nuisance} if nuisance else {}
    if model.method.family:
        clusters = cluster_codes(model.fit, plan.cluster) if plan.cluster else None
        factors = {name: roles.columns[name] for name in names}
        frame = model.fit.rows.in_memory("ancova()")  # unlike that of the roles, it has the columns of freed slopes
        means, variance = standardized_means(cast(SandwichFit, model.fit), frame, factors, clusters)
        means = means.update(level=plan.level)
    else:
        means = cast(EmmGrid, emmeans(model.tested, [factor], by, **options))
    control = plan.control if labels[0] == roles.first else None
    visit = plan.visit if plan.visit in by else None
    count = len(roles.columns[factor].levels)
    cells = _cells(model, names, means, not (moderators or control or visit) and count <= MAX_LETTERED)
    points = _points(model, moderators[0]) if moderators else ()
    compared, regions, trends = means, None, {}
    if moderators:
        at = {moderators[0]: list(points)}
        compared = cast(EmmGrid, emmeans(model.tested, [factor], [*by, *at], at=at, **options))
        for variable in (roles.slope_variable(name) or name for name in moderators):
            trends[variable] = cast(EmmGrid, emtrends(model.tested, [factor], variable, by=by, **options))
        if count <= MAX_WITH_REGIONS:
            with contextlib.suppress(AncovaError):  # as when the covariate enters in a way that it cannot follow
                regions = johnson_neyman(model.tested, factor, moderators[0], level=plan.level, adjust="tukey")
    versus_control: dict[str, Any] = {}
    if control is not None:
        adjust = "mvt" if 2 < count <= MAX_FOR_EXACT_DUNNETT else "dunnettx"
        versus_control = {"ref": roles.labels(factor).index(control) + 1, "adjust": adjust}

    def contrasted(grid: EmmGrid, type: str) -> EmmGrid:
        method = "trt.vs.ctrl" if versus_control else "pairwise"
        return cast(EmmGrid, grid.contrast(method, **versus_control, level=plan.level, type=type))

    contrasts = contrasted(compared, "link")
    ratios = {name: contrasted(grid, "response") for name, grid in _logarithms(model, compared).items()}
    differences = _differences(contrasts, ratios, cells, points)
    return GroupComparison(
        factor, tuple(by), visit, nuisance, versus_control, variance, means, contrasts, ratios, cells, differences,
        trends, list(moderators), points, regions,
    )  # fmt: skip


def _logarithms(model: Model, means: EmmGrid) -> dict[str, EmmGrid]:
    """The means on each scale whose differences are the logs of a ratio, by the name of that ratio."""
    measure = model.method.measure
    if model.method.family:
        scales = {f"{measure} ratio": "log"} | ({"odds ratio": "logit"} if measure == "risk" else {})
        return {name: regridded(means, scale) for name, scale in scales.items()}
    is_logged = is_call_to(model.fit.formula.response, "log", "log2", "log10", "np.log")
    return {"ratio of geometric means": means} if is_logged and means.scale and means.scale.has_ratios else {}


def _nuisance(model: Model, labels: Sequence[str]) -> tuple[str, ...]:
    """Where the whole grid would be too large, other additive factors are averaged before it is built."""
    factors = model.roles.factors
    if math.prod(len(model.roles.labels(name)) for name in factors.values()) <= EMM_OPTIONS.current.rg_limit / 8:
        return ()
    tied = {*labels, *(label for term in model.fit.formula.terms if len(term) > 1 for label in term)}
    return tuple(name for label, name in factors.items() if label not in tied)


def _points(model: Model, moderator: str) -> tuple[float, ...]:
    """The quartiles; or, if they coincide, the ends of the range too; or all values, if there are three at most."""
    present, values = model.roles.columns[moderator].present, model.roles.values(moderator)
    points = present if present is not None and len(present) <= 3 else np.unique(np.quantile(values, QUARTILES))
    return tuple((points if len(points) > 1 else np.unique([values.min(), *points, values.max()])).tolist())


def _cells(model: Model, names: list[str], means: EmmGrid, with_letters: bool) -> list[Cell]:
    frame, codes = model.roles.frame, model.roles.cell_codes(names)
    cells = pd.Categorical.from_codes(codes, pd.RangeIndex(len(means)))
    outcome = pd.Series(model.fit.response_of(frame)).groupby(cells, observed=False)
    exposure = 1 if frame.offset is None else pd.Series(np.exp(frame.offset)).groupby(cells, observed=False).mean()
    letters = [""] * len(means)
    if with_letters:
        with contextlib.suppress(AncovaError):  # too many letters
            display = means.cld(sort=False, Letters=string.ascii_lowercase, alpha=model.plan.alpha)
            letters = ["".join(text.split()) for text in display[".group"]]
    variables = [means.variables[name] for name in names]
    levels = zip(*([label_of(variable.levels[code]) for code in variable.codes] for variable in variables))
    return list(
        map(Cell, levels, outcome.size(), outcome.mean() / exposure, outcome.std(), estimates_in(means), letters)
    )


def _differences(
    contrasts: EmmGrid, ratios: Mapping[str, EmmGrid], cells: list[Cell], points: tuple[float, ...]
) -> list[Difference]:
    """The means that were compared run through all cells at each of the points."""
    assert contrasts.parent is not None
    weights = contrasts.parent.weights.tocoo()
    order = np.argsort(weights.row, kind="stable")
    columns, signs, count = weights.col[order], weights.data[order], len(cells)
    spreads, differences = _pooled_spreads(cells), []
    rows = zip(columns[signs > 0], columns[signs < 0], *map(estimates_in, (contrasts, *ratios.values())))
    for plus, minus, estimate, *own_ratios in rows:
        first, second, at = cells[plus % count], cells[minus % count], points[plus // count] if points else None
        differences.append(Difference(first, second, at, estimate, spreads[first.levels[1:]], tuple(own_ratios)))
    return differences


def _pooled_spreads(cells: list[Cell]) -> dict[tuple[str, ...], float]:
    """The SD within the groups of each family. It is not adjusted, so that it means the same in other studies."""
    sums = {cell.levels[1:]: np.zeros(2) for cell in cells}
    for cell in cells:
        if cell.n > 1:
            sums[cell.levels[1:]] += (cell.n - 1) * np.array([cell.sd**2, 1])
    return {family: math.sqrt(squares / df) if squares else math.nan for family, (squares, df) in sums.items()}
