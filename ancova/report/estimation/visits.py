"""The model and the data of a study whose subjects are seen at several visits."""

import re
from dataclasses import replace

import pandas as pd

from ancova.core.collation import agreed_order
from ancova.core.errors import AncovaError, listing, unknown
from ancova.design.columns import label_of
from ancova.design.row_choice import Selection
from ancova.design.source import Source
from ancova.design.values import Factor
from ancova.formula.expressions.deparse import deparse, quote_name
from ancova.formula.expressions.syntax import names_in
from ancova.formula.formula import Formula, parse_formula
from ancova.selection.scope import with_added

NUMBER = re.compile(r"(?:(?<![^ ])-)?\d+(?:\.\d+)?")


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
    """Text has no order of its own: "Week 12" sorts before "Week 2", and "post" before "pre"."""
    found = pd.Categorical(visits).remove_unused_categories()
    is_given = isinstance(visits.dtype, pd.CategoricalDtype)
    labels, is_text = list(map(label_of, found.categories)), pd.api.types.is_string_dtype(found.categories)
    found = found.rename_categories(labels)
    if found.ordered or not is_text:
        return found.as_unordered()
    if all(map(NUMBER.search, labels)) and len({NUMBER.sub("#", label, 1) for label in labels}) == 1:
        return found.reorder_categories(sorted(labels, key=lambda label: float(NUMBER.findall(label)[0])))
    if is_given:
        return found
    seen = pd.DataFrame({"who": subjects.to_numpy(), "when": found.astype(object)}).dropna().drop_duplicates()
    if (order := agreed_order(list(set(seen.groupby("who", sort=False)["when"].agg(tuple))))) is None:
        raise AncovaError(
            f"Cannot tell the order of the visits {listing(labels)}. Sort each subject's rows by time, number the "
            f"visits, or make {name} a Categorical with its categories in order."
        )
    return found.set_categories(order)
