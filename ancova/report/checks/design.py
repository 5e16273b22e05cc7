"""The checks of the model's terms, and of whether the data can bear them."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ancova.formula.expressions.deparse import quote_name
from ancova.formula.formula import term_label
from ancova.report.advice import literal
from ancova.report.checks.check import Check
from ancova.report.estimation.inference import fewest_clusters
from ancova.report.estimation.slopes import NestedModels, compare, failing_terms, within
from ancova.report.findings import Findings
from ancova.selection.scope import with_added
from ancova.text.wording import counted, in_words, test_words

LARGE_SHARE = 0.01
FEW_CLUSTERS = 15  # in a group
FEW_EVENTS = 5  # in a group, or for each coefficient


def _of_added_terms(name: str, prefix: str, models: NestedModels, found: Findings) -> Check:
    if models.test is None:
        return Check(name, None, "too few rows to check")
    test, passed = models.test, not models.is_significant
    finding, numbers = prefix + test_words(test), {"F": test.statistic, "p": test.p_value}
    if found.is_large and not passed:
        explained = test.statistic * test.df[0]
        share = numbers["share"] = explained / (explained + found.fit.df_residual)
        passed, finding = share < LARGE_SHARE, f"{finding}, about {100 * share:.2g}% of the unexplained variation"
    return Check(name, passed, finding, numbers, comparison=models)


def linearity(found: Findings) -> Check | None:
    """Of the covariates that have one slope, and enough values to show a curve."""
    roles, written = found.roles, found.calls.written
    names = [n for n in roles.covariate_columns if roles.columns[n].present is None or len(roles.columns[n].levels) > 2]
    labels = list(filter(None, map(roles.sole_variable, names)))
    if not labels:
        return None
    squares = [(f"I(scale({label})^2)",) for label in labels]
    curved = compare(found.fit, found.fit.formula, squares, found.plan)
    check = _of_added_terms("linearity", "curvature ", curved, found)
    if check.passed is not False or curved.larger is None:
        return check
    ratios = np.nan_to_num(np.abs(curved.larger.estimates / curved.larger.standard_errors))
    worst = labels[int(np.argmax([ratios[curved.larger.design.columns_of(square)[0]] for square in squares]))]
    terms = [tuple(f"I({v}^2)" if v == worst else v for v in term) for term in written.terms if worst in term]
    return check.advised(f"Let {worst} follow a curve:", found.calls.ancova(with_added(written, terms)))


def other_slopes(found: Findings) -> Check | None:
    if (models := found.choice.others) is None:
        return None
    check = _of_added_terms("other slopes equal", "", models, found)
    if check.passed is not False:
        return check
    terms = failing_terms(models, found.plan)
    call = found.calls.ancova(with_added(found.calls.written, within(models.added, terms)))
    return check.advised(f"See if the findings hold with {in_words(map(term_label, terms))}:", call)


def overlap(found: Findings) -> Check | None:
    """A comparison at a value that some group never reaches rests on the model alone."""
    roles, groups, calls = found.roles, found.groups, found.calls
    if not (names := roles.covariate_columns):
        return None
    shared, outside = {}, {}
    for name in names:
        by_cell = pd.Series(roles.values(name)).groupby(found.codes)
        shared[name] = float(by_cell.min().max()), float(by_cell.max().min())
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
    plan = found.plan
    errors = f"~ {quote_name(plan.cluster)}" if plan.cluster else "HC3" * plan.robust
    options = {"by": list(groups.by), "at": {name: float(shown((low + high) / 2))}, "nuisance": list(groups.nuisance)}
    named = [f"{key}={literal(value)}" for key, value in {**options, "vcov_": errors}.items() if value]
    call = calls.on_fit("emmeans", literal(groups.factor), *named) + ".pairs()"
    return Check("overlap", False, finding, shared, "Estimate instead the differences where all have data:", call)


def events(found: Findings) -> Check | None:
    """The intervals of risks and rates are those of large samples."""
    measure, calls = found.method.measure, found.calls
    if measure == "mean":
        return None
    response = np.asarray(found.fit.response_of(found.roles.frame))
    sizes, counts = np.bincount(found.codes), np.bincount(found.codes, response)
    kinds = np.array([counts, sizes - counts] if measure == "risk" else [counts])[:, sizes > 0]
    fewest, each = float(kinds.min()), float(kinds.sum(axis=1).min() / found.fit.rank)
    rarer = " of the rarer kind" * (measure == "risk")
    finding = f"at least {fewest:,.0f}{rarer} in each group, and {each:,.1f} for each coefficient"
    check = Check("enough events", min(fewest, each) >= FEW_EVENTS, finding, {"fewest": fewest, "for each": each})
    advice = "The intervals may be too narrow. Adjust for less, or merge groups; these profile intervals need fewer:"
    return check.advised(advice, calls.on_fit("confint"))


def clusters(found: Findings) -> Check | None:
    name, calls = found.plan.cluster, found.calls
    if name is None:
        return None
    fewest = min(fewest_clusters(found.fit, labels, name) for labels in found.roles.compared)
    finding = f"each group has rows in at least {counted(fewest, 'cluster')}"
    check = Check("enough clusters", fewest >= FEW_CLUSTERS, finding, {"fewest": fewest})
    advice = "With so few, the intervals may be too narrow."
    if found.method.family:
        return check.advised(f"{advice} Compare them with those of glmer().")
    call = calls.ancova(calls.written.updated(f". ~ . + (1 | {quote_name(name)})"), cluster=None)
    return check.advised(f"{advice} A random intercept does better:", call)
