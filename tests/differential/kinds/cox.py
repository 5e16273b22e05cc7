"""Cox models."""

import numpy as np

from tests.differential.calls import SHAPES
from tests.differential.kinds import Kind
from tests.differential.known import MEANS, Known

KNOWN = [
    Known("Cox errors when the iterations run out", "cox_errors_at_the_estimates", r"^(?!step|predict|cox.zph)"),
    Known(
        "Cox robust errors fail at infinity",
        "cox_scores_by_definition",
        r"^(?!step|predict|cox.zph)",
        "= w",
        is_our_formula=True,
    ),
    Known("Cox robust errors fail at infinity", "stepped_scores_by_definition", r"^step", "= w", is_our_formula=True),
    Known("emmeans overlooks the baseline hazard", "cox_null_space", MEANS, is_our_formula=True),
    Known("Cox step compares different rows", "rows_not_events", r"^step", refusal="number of rows in use"),
    Known("cox.zph refuses integer weights", "real_weights", r"^cox.zph", "weights = k", "REAL"),
    Known("cox.zph depends on units", "solve_at_any_scale", r"^cox.zph", error="singular|REAL"),
    Known("cox.zph refuses aliased columns", "without_aliased_columns", r"^cox.zph", error="dimnames|REAL"),
    Known("Cox Wald test depends on units", "wald_test_of_z_values", r"^summary\(m", is_our_formula=True),
    Known(
        "Cox robust score depends on units and offset",
        "robust_score_by_qr",
        r"^summary\(m",
        "weights = w",
        is_our_formula=True,
    ),
    Known(
        "Cox anova drops weights and offset",
        "sequential_cox_refits",
        r"^anova\(m",
        "(offset|weights)",
        is_our_formula=True,
    ),
    Known("Cox Anova drops the offset", "type_2_cox_refits", r"^Anova", "offset", is_our_formula=True),
    Known("Cox Anova refuses aliased columns", "type_2_cox_refits", r"^Anova", error="aliased", is_our_formula=True),
    Known(
        "Cox Anova refuses aliased columns",
        "type_2_cox_wald_tests",
        r"^Anova",
        error="NAs are not",
        is_our_formula=True,
    ),
]


def calls(draw):
    right = draw.right_side(SHAPES[:12])
    strata = draw.maybe(0.25 * ("k" not in right), " + strata(k)")
    arguments = draw.row_arguments(("w", "k")) + draw.maybe(0.25, ', ties = "breslow"')
    tables = ["m", "anova(m)", "Anova(m)", "confint(m)", "tidy(m)", "cox.zph(m)", "logLik(m)"]
    return [
        f"m <- coxph(Surv(time, status) ~ {right}{strata}, data = d{arguments})",
        "summary(m)",
        *draw.some(3, tables),
        *draw.means(right)[:1],
        draw.one(["predict(m, new)", 'predict(m, new, type = "risk")', *([] if strata else ["step(m)"])]),
    ]


def robust_covariance(result, fit):
    fit = result if isinstance(result, type(fit)) else fit  # step returns another fit
    return {"covariance": np.nan_to_num(fit.vcov()).tolist()} if fit is not None and fit.is_robust else {}


KIND = Kind(calls, known=KNOWN, for_mends=robust_covariance)
