"""One call from data to a checked comparison of groups."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import numpy as np

from ancova.anova_tables.term_tests import TYPES
from ancova.core.arguments import as_items, check_flag, check_level, match_choice, public
from ancova.core.errors import AncovaError, held_warnings, look_up
from ancova.core.types import Data
from ancova.design.columns import label_of
from ancova.design.dask.tasks import is_dask
from ancova.design.spec import model_spec
from ancova.formula.expressions.syntax import is_call_to
from ancova.formula.formula import FormulaLike
from ancova.models.glm.families import FamilyLike, as_family
from ancova.report.analysis import analyse
from ancova.report.outcome import Report
from ancova.report.plan import Plan
from ancova.report.several_outcomes import OutcomesReport


@public
def ancova(
    formula: FormulaLike,
    data: Data | None = None,
    *,
    control: str | float | None = None,
    compare: str | Sequence[str] | None = None,
    weights: str | None = None,
    subject: str | None = None,
    visit: str | None = None,
    cluster: str | None = None,
    family: FamilyLike | None = None,
    type: str | int = "II",
    slopes: str = "auto",
    robust: bool = False,
    level: float = 0.95,
    subset: str | None = None,
    data_name: str | None = None,
) -> Report:
    """Compare groups, adjusting for covariates: the tests, means, differences and checks in one report.

    Parameters
    ----------
    formula : str
        One factor or more, the first being of most interest, and any covariates. Random terms such as (1 | block) give
        a mixed model. `cbind(y1, y2)` gives a row for each outcome, with Holm's adjustment.
    data : data frame or dict, optional
        The columns that the formula names.
    control : str or number, optional
        A level of the first factor. Each other is compared with it, under Dunnett's adjustment.
    compare : str or list of str, optional
        The factors whose groups are compared; the rest are only adjusted for. By default all.
    weights : {"equal", "proportional"}, optional
        How the means average over other factors. By default their levels count equally.
    subject, visit : str, optional
        The columns that say who was seen and when, for a mixed model for repeated measures.
    cluster : str, optional
        A column whose rows may be correlated within each value, for cluster-robust errors.
    family : str or family, optional
        By default "binomial" for an outcome with two values, and else "gaussian". "poisson" is for counts.
    type : {2, 3}
        The type of the table of tests.
    slopes : {"auto", "equal", "separate"}
        The first factor's slopes. By default those are separate that the formula or a test at 0.05 says are.
    robust : bool
        Use HC3 errors in all tests and intervals.
    level : float
        The level of the intervals, which also sets that of the letters and the sentences.
    subset : str, optional
        A condition on the rows, such as "age > 30".
    data_name : str, optional
        What the suggested calls name the data.

    Returns
    -------
    Report
        It prints in about one screen, and has `to_docx()`, `to_html()` and `r_code()`. For `cbind()` it is an
        `OutcomesReport`, whose `reports` has one for each outcome.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> report = ancova("strength ~ machine + diameter", load_dataset("fiber"))
    >>> round(report.slopes_test.p_value, 4), report.means.emmean.round(2).tolist()
    (0.6293, [40.38, 41.42, 38.8])
    """
    if not isinstance(weights, str | None):
        raise AncovaError('weights says how means are averaged: "equal" or "proportional". To weight rows, use lm().')
    if not (control is None or np.isscalar(control)):
        raise AncovaError("control takes one level of the first factor.")
    plan = Plan(
        look_up("type", str(type), TYPES),
        match_choice("slopes", slopes, ("auto", "equal", "separate")),
        check_flag("robust", robust),
        check_level("level", level),
        subset,
        None if control is None else label_of(control),
        tuple(as_items(compare)),
        None if weights is None else match_choice("weights", weights, ("equal", "proportional")),
        subject,
        visit,
        cluster,
        None if family is None else as_family(family),
    )
    if is_dask(data):
        raise AncovaError("The report needs all rows in memory. Use data.compute(), or lm(), Anova() and emmeans().")
    with held_warnings():  # the fit gives them again
        spec = model_spec("ancova", ("formula", "data", "subset"), formula, data, data_name, subset=subset)
    if is_call_to(spec.formula.response, "cbind"):
        return cast(Report, OutcomesReport.of(spec, data, plan))  # editors are told of the usual kind
    return analyse(spec, data, plan)
