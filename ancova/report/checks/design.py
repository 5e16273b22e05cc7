"""The checks of the model's terms, and of whether the data can bear them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ancova.formula.expressions.deparse import quote_name
from ancova.formula.formula import term_label
from ancova.report.advice import literal
from ancova.report.checks.evidence import Check, Evidence
from ancova.report.estimation.inference import cluster_codes
from ancova.report.estimation.slopes import NestedModels, compare, failing_terms, within
from ancova.selection.scope import with_added
from ancova.text.wording import counted, in_words, test_words

LARGE_SHARE = 0.01
FEW_CLUSTERS = 15  # in a group
FEW_EVENTS = 5  # in a group, or for each coefficient


def _of_added_terms(name: str, prefix: str, models: NestedModels, evidence: Evidence) -> Check:
    if models.test is None:
        return Check(name, None, "too few rows to check")
    test, passed = models.test, not models.is_significant
    finding, numbers = prefix + test_words(test), {"F": test.statistic, "p": test.p_value}
    if evidence.is_large and not passed:
        explained = test.statistic * test.df[0]
        share = numbers["share"] = explained / (explained + evidence.fit.df_residual)
        passed, finding = share < LARGE_SHARE, f"{finding}, about {100 * share:.2g}% of the unexplained variation"
    return Check(name, passed, finding, numbers, comparison=models)


def linearity(evidence: Evidence) -> Check | None:
    """Of the covariates that have one slope, and enough values to show a curve."""
    roles, written = evidence.roles, evidence.calls.written
    names = [n for n in roles.covariate_columns if roles.columns[n].present is None or len(roles.columns[n].levels) > 2]
    labels = list(filter(None, map(roles.sole_variable, names)))
    if not labels:
        return None
    squares = [(f"I(scale({label})^2)",) for label in labels]
    curved = compare(evidence.fit, evidence.fit.formula, squares, evidence.plan)
    check = _of_added_terms("linearity", "curvature ", curved, evidence)
    if check.passed is not False or curved.larger is None:
        return check
    ratios = np.nan_to_num(np.abs(curved.larger.estimates / curved.larger.standard_errors))
    worst = labels[int(np.argmax([ratios[curved.larger.design.columns_of(square)[0]] for square in squares]))]
    terms = [tuple(f"I({v}^2)" if v == worst else v for v in term) for term in written.terms if worst in term]
    return replace(check, advice=f"Let {worst} follow a curve:", call=evidence.calls.ancova(with_added(written, terms)))


def other_slopes(evidence: Evidence, models: NestedModels | None) -> Check | None:
    if models is None:
        return None
    check = _of_added_terms("other slopes equal", "", models, evidence)
    if check.passed is not False:
        return check
    terms = failing_terms(models, evidence.plan)
    call = evidence.calls.ancova(with_added(evidence.calls.written, within(models.added, terms)))
    return replace(check, advice=f"See if the findings hold with {in_words(map(term_label, terms))}:", call=call)


def overlap(evidence: Evidence) -> Check | None:
    """A comparison at a value that some group never reaches rests on the model alone."""
    roles, groups, calls = evidence.roles, evidence.groups, evidence.calls
    names, cells = roles.covariate_columns, groups.cells
    if not names:
        return None
    filled = np.flatnonzero([cell.n for cell in cells])
    shared, outside = {}, {}
    for name in names:
        lows, highs = np.full(len(cells), np.inf), np.full(len(cells), -np.inf)
        np.minimum.at(lows, evidence.codes, roles.values(name))
        np.maximum.at(highs, evidence.codes, roles.values(name))
        shared[name] = float(lows[filled].max()), float(highs[filled].min())
        points = groups.points if name == groups.moderator else roles.held_at(name)
        outside[name] = [point for point in points if not shared[name][0] <= point <= shared[name][1]]
    name = next((name for name in names if outside[name]), names[0])
    (low, high), shown = shared[name], roles.shown(name)
    finding = f"all groups cover {name} from {shown(low)} to {shown(high)}"
    if not outside[name]:
        return Check("overlap", True, finding if len(names) == 1 else "all groups cover the values compared at", shared)
    finding += f" only, so at {in_words(map(shown, outside[name]))} the comparisons extrapolate"
    if low > high:
        finding = f"no value of {name} is within the range of every group, so the comparisons extrapolate"
    if low > high or groups.is_standardized:
        return Check("overlap", False, finding, shared, "See how far:", calls.on_fit("plot_fit", f"x={literal(name)}"))
    plan = evidence.plan
    errors = f"~ {quote_name(plan.cluster)}" if plan.cluster else "HC3" * plan.robust
    options = {"by": list(groups.by), "at": {name: float(shown((low + high) / 2))}, "nuisance": list(groups.nuisance)}
    named = [f"{key}={literal(value)}" for key, value in {**options, "vcov_": errors}.items() if value]
    call = calls.on_fit("emmeans", literal(groups.factor), *named) + ".pairs()"
    return Check("overlap", False, finding, shared, "Estimate instead the differences where all have data:", call)


def events(evidence: Evidence) -> Check | None:
    """The intervals of risks and rates are those of large samples."""
    measure, calls = evidence.method.measure, evidence.calls
    if measure == "mean":
        return None
    response = np.asarray(evidence.fit.response_of(evidence.roles.frame))
    sizes, counts = np.bincount(evidence.codes), np.bincount(evidence.codes, response)
    kinds = np.array([counts, sizes - counts] if measure == "risk" else [counts])[:, sizes > 0]
    fewest, each = float(kinds.min()), float(kinds.sum(axis=1).min() / evidence.fit.rank)
    rarer = " of the rarer kind" * (measure == "risk")
    finding = f"at least {fewest:,.0f}{rarer} in each group, and {each:,.1f} for each coefficient"
    check = Check("enough events", min(fewest, each) >= FEW_EVENTS, finding, {"fewest": fewest, "for each": each})
    if check.passed:
        return check
    advice = "The intervals may be too narrow. Adjust for less, or merge groups; these profile intervals need fewer:"
    return replace(check, advice=advice, call=calls.on_fit("confint"))


def clusters(evidence: Evidence) -> Check | None:
    name, calls = evidence.plan.cluster, evidence.calls
    if name is None:
        return None
    fewest = fewest_clusters(evidence.codes, cluster_codes(evidence.fit, name))
    finding = f"each group has rows in at least {counted(fewest, 'cluster')}"
    check = Check("enough clusters", fewest >= FEW_CLUSTERS, finding, {"fewest": fewest})
    if check.passed:
        return check
    advice = "With so few, the intervals may be too narrow."
    if evidence.method.family:
        return replace(check, advice=f"{advice} Compare them with those of glmer().")
    call = calls.ancova(calls.written.updated(f". ~ . + (1 | {quote_name(name)})"), cluster=None)
    return replace(check, advice=f"{advice} A random intercept does better:", call=call)


def fewest_clusters(cells: np.ndarray, clusters: np.ndarray) -> int:
    """In any group that has rows."""
    count = int(clusters.max()) + 1
    return int(np.unique(np.unique(cells * count + clusters) // count, return_counts=True)[1].min())
