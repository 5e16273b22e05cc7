"""The model and the data of a study whose subjects are seen at several visits."""

import itertools
import operator
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ancova.core.collation import agreed_order, sorted_as_r
from ancova.core.errors import AncovaError, listing, unknown
from ancova.design.columns import label_of
from ancova.design.row_choice import Selection
from ancova.design.source import Source
from ancova.design.values import Factor
from ancova.formula.expressions.deparse import deparse, quote_name
from ancova.formula.expressions.syntax import names_in
from ancova.formula.formula import Formula, parse_formula
from ancova.report.advice import literal
from ancova.selection.scope import with_added

NUMBER = re.compile(r"(?:(?<![^ ])-)?\d+(?:\.\d+)?")
FIRST_VISIT = re.compile("pre|before|base|screen|start", re.IGNORECASE)
LAST_VISIT = re.compile("post|after|follow|final|end", re.IGNORECASE)
ISO_DATE = re.compile(r"\d{4}-\d\d")


def over_visits(
    formula: Formula, selection: Selection, source: Source, subject: str, visit: str, compared: str | None
) -> tuple[Formula, pd.DataFrame]:
    """The compared factor and the covariates are crossed with the visit, which becomes a factor in time order."""
    if source.table is None:
        raise AncovaError("subject= and visit= name columns of the data, and no data was given.")
    columns = {name: source.table.column(name) for name in (*source.columns, subject, visit)}
    for argument, name in (("subject", subject), ("visit", visit)):
        if columns[name] is None:
            raise unknown(f"column in {argument}", name, source.table.names)
    data = pd.DataFrame({name: column for name, column in columns.items() if column is not None})
    is_numbered = pd.api.types.is_numeric_dtype(data[visit])
    if not is_numbered:
        data[visit] = _in_order(data[visit], data[subject], visit)
    if data[visit].nunique() < 2:
        raise AncovaError(f"{visit} has only one visit. Leave out subject= and visit=.")
    _refuse_baseline_rows(selection, data[visit])

    reads = {label: set(names_in(node)) for label, node in formula.used_variables.items()}
    if any(subject in names for names in reads.values()):
        raise AncovaError(f"{subject} is given as subject=, so it cannot be a term too. Take it out of the formula.")
    when = f"factor({quote_name(visit)})" if is_numbered else quote_name(visit)
    spellings = (quote_name(visit), f"factor({quote_name(visit)})")
    terms = [tuple(when if label in spellings else label for label in term) for term in formula.terms]
    factors = [label for label in reads if label not in spellings and isinstance(selection.variables[label], Factor)]
    additive = set(factors) - {next((label for label in factors if compared is None or compared in reads[label]), "")}
    crossed = [(*term, when) for term in terms if when not in term and additive.isdisjoint(term)]
    fixed = with_added(replace(formula, bars=()).with_terms(dict.fromkeys(terms)), [(when,), *crossed])
    structure, groups = "us", quote_name(subject)
    for bar in formula.bars:
        if len(formula.bars) > 1 or {*names_in(bar.effects.right)} != {visit} or subject not in names_in(bar.node):
            raise AncovaError(f"Write one covariance term, of {visit} within {subject}, as subject= and visit= say.")
        structure, groups = str(bar.structure), deparse(bar.groups.right)
    return parse_formula(f"{fixed.text} + {structure}({when} | {groups})"), data


def _in_order(visits: pd.Series, subjects: pd.Series, name: str) -> pd.Categorical:
    """Sorting text does not tell the time: "Week 12" comes before "Week 2", and "post" before "pre"."""
    found = pd.Categorical(visits).remove_unused_categories()
    is_given = isinstance(visits.dtype, pd.CategoricalDtype)
    labels, is_text = list(map(label_of, found.categories)), pd.api.types.is_string_dtype(found.categories)
    found = found.rename_categories(labels)
    if found.ordered or not is_text:
        return found.as_unordered()
    by_number = sorted(labels, key=_numbers)
    if all(itertools.starmap(_precedes, itertools.pairwise(by_number))):
        return found.reorder_categories(by_number)
    seen = pd.DataFrame({"who": subjects.to_numpy(), "when": found.astype(object)}).dropna().drop_duplicates()
    is_by_default = _is_alphabetical(labels) or labels == list(seen["when"].unique())  # as pandas and Arrow leave them
    if is_given and (not is_by_default or _labels_confirm(labels)):
        return found
    order = agreed_order(list(set(seen.groupby("who", sort=False)["when"].agg(tuple))))
    if order is None or _belies_its_labels(order) or (_is_alphabetical(order) and not _labels_confirm(order)):
        raise AncovaError(
            f"Cannot tell the order of the visits {listing(labels)}. Make {name} a Categorical with ordered=True, "
            "number the visits or, unless their order is the alphabet's, sort each subject's rows by time."
        )
    return found.set_categories(order)


def _numbers(label: str) -> list[float]:
    return list(map(float, NUMBER.findall(label)))


def _precedes(one: str, other: str) -> bool:
    """The words are the same and no number falls. That settles it whichever counts most, the cycle or the day."""
    is_alike = NUMBER.split(one.casefold()) == NUMBER.split(other.casefold()) and _numbers(one) != _numbers(other)
    return is_alike and all(map(operator.le, _numbers(one), _numbers(other)))


def _is_alphabetical(labels: Sequence[str]) -> bool:
    return list(labels) in (sorted(labels), sorted_as_r(labels))


def _belies_its_labels(order: Sequence[str]) -> bool:
    """As where the rows were sorted by the labels' spelling, or have the newest first."""
    has_step_back = any(_precedes(later, earlier) for earlier, later in itertools.combinations(order, 2))
    return has_step_back or bool(FIRST_VISIT.match(order[-1]))


def _labels_confirm(order: Sequence[str]) -> bool:
    """Whether the words or numbers themselves say that each visit follows the one before."""
    return not _belies_its_labels(order) and all(
        _precedes(one, other)
        or FIRST_VISIT.match(one)
        or LAST_VISIT.match(other)
        or (ISO_DATE.match(one) and one < other)
        for one, other in itertools.pairwise(order)
    )


def _refuse_baseline_rows(selection: Selection, visits: pd.Series) -> None:
    """Long data often has the baseline as a visit too, where the outcome is its own covariate, or a change of 0."""
    outcome = selection.response
    if not isinstance(outcome, np.ndarray):
        return
    covariates = {label: each for label, each in selection.variables.items() if isinstance(each, np.ndarray)}
    used = visits if selection.positions is None else visits.iloc[selection.positions]
    for level, rows in used.groupby(used, observed=True).indices.items():
        same = [f"equals {label}" for label, x in covariates.items() if np.array_equal(outcome[rows], x[rows])]
        if len(rows) > 1 and (same or not np.ptp(outcome[rows])):
            value = label_of(level) if pd.api.types.is_numeric_dtype(visits) else repr(level)
            condition = f"{quote_name(str(visits.name))} != {value}"
            raise AncovaError(
                f"At {visits.name} {label_of(level)} the outcome {same[0] if same else 'never varies'}, as at a "
                f"baseline, so there is nothing to model. Leave that visit out with subset={literal(condition)}."
            )
