"""The terms of which robust errors give no true test. Their places in the report's table are left empty."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ancova.anova_tables.term_statistics import TermColumns, term_columns
from ancova.core.errors import AncovaError
from ancova.fit.protocol import JointTest
from ancova.fit.scores import SandwichFit
from ancova.formula.formula import Term, term_label
from ancova.numerics.wald import wald_chi_square
from ancova.report.estimation.inference import fewest_clusters
from ancova.report.estimation.model import Model
from ancova.text.anova_table import AnovaTable

NO_TEST = "A test is left out where a level has too few clusters or no events."


def without_untestable(
    model: Model, table: AnovaTable, tests: dict[str, JointTest]
) -> tuple[AnovaTable, dict[str, JointTest]]:
    dfs = dict(_untestable(model)) if model.plan.cluster or model.plan.robust else {}
    if not dfs:
        return table, tests
    is_blank = np.isin(table.row_names, list(dfs))
    columns = {name: np.where(is_blank, np.nan, table.columns[name]) for name in table.columns if "Df" not in name}
    columns["Df"] = np.array([dfs.get(name, df) for name, df in zip(table.row_names, table.columns["Df"])])
    blank = {name: tests[name]._replace(f=np.nan, df=df) for name, df in dfs.items()}
    return replace(table, columns={**table.columns, **columns}, notes=[*table.notes, NO_TEST]), tests | blank


def _untestable(model: Model) -> Iterator[tuple[str, int]]:
    """Their labels and degrees of freedom."""
    fit, terms = model.fit, {term_label(term): term for term in model.fit.formula.terms}
    assert isinstance(fit, SandwichFit)
    is_infinite = 2 * fit.runaway_covariance.diagonal() > np.square(model.tested.standard_errors)
    for columns in term_columns(fit.formula, np.where(fit.is_aliased, -1, fit.assign), model.plan.type):
        if _lacks_clusters(model, terms[columns.name], columns) or is_infinite[columns.tested].any():
            yield columns.name, len(columns.tested)


def _lacks_clusters(model: Model, term: Term, columns: TermColumns) -> bool:
    """Refuses where the groups that the report compares lack them."""
    roles, name, fit = model.roles, model.plan.cluster, model.tested
    if name is None:
        return False
    needed = np.concatenate([columns.ignored, columns.tested])
    if wald_chi_square(fit.beta[needed], fit.covariance_root[needed])[1] == len(needed):
        return fewest_clusters(fit, term, name) < 2
    if len(term) == 1 and any(term[0] in labels for labels in roles.compared):
        raise AncovaError(
            f"{columns.name} cannot be tested: the {fewest_clusters(fit, (), name)} clusters of {name} are too "
            "few for its coefficients. Use random terms in place of cluster=, or name the other factors in compare=."
        )
    return True
