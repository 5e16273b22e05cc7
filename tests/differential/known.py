"""The differences that docs/differences.md lists, as far as the drawn calls can meet them.

A rule excuses nothing by itself. It names an entry of mends.R that makes R answer the question rightly, and ancova must
match that answer.
"""

import re
from typing import NamedTuple

MEANS = r"emmeans\(|emtrends\(|ref_grid\("
MIN_SQUARES = r"<- (lm|aov|glm)"
MEASURED = r"\b(x|z|twice)\b"


class Known(NamedTuple):
    """`call`, `model` and `error` are patterns that the R call, the call that fitted `m`, and R's error must hold."""

    name: str
    mend: str
    call: str
    model: str = ""
    error: str = ""
    refusal: str = ""  # if given, the mended R and ancova must both refuse with these words


# Where several mends are needed they apply in this order, and the verdict names the first.
KNOWN = [
    Known("qtukey's last digit", "exact_qtukey", r"^TukeyHSD"),
    Known(
        "Cox errors when the iterations run out", "cox_errors_at_the_estimates", r"^(?!step|predict|cox.zph)", "coxph"
    ),
    Known("Cox score residuals lose digits", "cox_scores_by_definition", r"^(?!step|predict|cox.zph)", "coxph.*= w"),
    Known("Tukey's distribution is inexact", "tukey_by_integration", "pairwise|tukey|trt", MIN_SQUARES),
    Known("emmeans overlooks the baseline hazard", "cox_null_space", MEANS, "coxph"),
    Known("emmeans estimates an empty cell", "unseen_cells", MEANS, r"interaction\("),
    Known("emmeans depends on units", "ordinary_units_in_formula", MEANS, MEASURED),
    Known("emmeans nests a covariate", "only_factors_nested", MEANS, r"cut\(q|/|%in%|:"),
    Known("emmeans drops values of at", "bins_as_numbers", r"at = ", r"cut\(q"),
    Known("emmeans estimates what is nearly estimable", "strict_estimability", MEANS, MIN_SQUARES),
    Known("emmeans tests a rounding error", "exact_zeros", MEANS, r":scale\(z\)|scale\(z\) %in%|/scale\(z\)"),
    Known("drop1 loses the offset with the last column", "offset_without_columns", r"^(drop1|step)", "lm.*offset.*- 1"),
    Known("a p-value under 1e-308", "no_subnormal_p", r"^(glance|tidy)", r"<- lm"),
    Known("Cox step compares different rows", "rows_not_events", r"^step", "coxph", refusal="number of rows in use"),
    Known("Scheffe's rank is too large", "true_scheffe_rank", "scheffe"),
    Known("Anova depends on units", "ordinary_units", r"^Anova", MEASURED),
    Known("Anova refuses a small response", "heavy_weights", r"^Anova", r"<- (lm|aov)", "sum of squares is 0"),
    Known("Anova refits an aliased lm wrongly", "car_refits_the_same_rows", r"^Anova", r"<- (lm|aov)"),
    Known("glm stops at the null model", "null_fit_may_fail", r"^m <- glm", "offset", "no valid set"),
    Known("a deviance near 0 loses digits", "exact_binary_deviance", r"^(glance|summary)\(m", r"glm\(e ~"),
    Known("cox.zph refuses integer weights", "real_weights", r"^cox.zph", "weights = k", "REAL"),
    Known("cox.zph depends on units", "solve_at_any_scale", r"^cox.zph", "coxph", "singular|REAL"),
    Known("cox.zph refuses aliased columns", "without_aliased_columns", r"^cox.zph", "coxph", "dimnames|REAL"),
    Known("Cox Wald test depends on units", "wald_test_of_z_values", r"^summary\(m", "coxph"),
    Known("Cox robust score depends on units and offset", "robust_score_by_qr", r"^summary\(m", "coxph.*weights = w"),
    Known("Cox anova drops weights and offset", "sequential_cox_refits", r"^anova\(m", "coxph.*(offset|weights)"),
    Known("Cox Anova drops the offset", "type_2_cox_refits", r"^Anova", "coxph.*offset"),
    Known("Cox Anova refuses aliased columns", "type_2_cox_refits", r"^Anova", "coxph", "aliased"),
    Known("Cox Anova refuses aliased columns", "type_2_cox_wald_tests", r"^Anova", "coxph", "NAs are not"),
    Known("predict gives what is not estimable", "estimable_predictions", r"^predict"),
]


def candidates(call, model, error):
    """The rules that could bear on this call."""
    texts = (call, model, error)
    return [rule for rule in KNOWN if all(map(re.search, (rule.call, rule.model, rule.error), texts))]
