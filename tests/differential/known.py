"""The differences that docs/differences.md lists, as far as the drawn calls can meet them.

A rule excuses nothing by itself. It names an entry of MENDS (in mends.R, or a kind's own R file) that makes R answer
the question rightly, and ancova must match that answer.
"""

import re
from typing import NamedTuple

MEANS = r"emmeans\(|emtrends\(|ref_grid\("
MIN_SQUARES = r"<- (lm|aov|glm)"
MEASURED = r"\b(x|z|twice)\b"
NOT_IN_GRID = "No variable named|is not in the dataset|Unknown (variable|covariate)"


class Known(NamedTuple):
    """`call`, `model` and `error` are patterns that the R call, the call that fitted `m`, and R's error must hold."""

    name: str
    mend: str
    call: str
    model: str = ""
    error: str = ""
    refusal: str = ""  # if given, the mended R and ancova must both refuse with words of this pattern
    is_our_formula: bool = False  # the mend works out some of the answer itself, so that part is not R's

    def bears_on(self, call, model, error):
        return all(map(re.search, (self.call, self.model, self.error), (call, model, error)))


# Those that several kinds of model share. Mends apply in this order, after a kind's own, and a verdict names the first.
SHARED = [
    Known("emmeans keeps a removed variable", "no_removed_variables", MEANS, " - [^1]", refusal=NOT_IN_GRID),
    Known(
        "Tukey's distribution is inexact",
        "tukey_by_integration",
        "pairwise|tukey|trt",
        MIN_SQUARES,
        is_our_formula=True,
    ),
    Known("emmeans estimates an empty cell", "unseen_cells", MEANS, r"interaction\(", is_our_formula=True),
    Known("emmeans depends on units", "ordinary_units_in_formula", MEANS, MEASURED),
    Known("emmeans nests a covariate", "only_factors_nested", MEANS, r"cut\(q|/|%in%|:"),
    Known("emmeans drops values of at", "bins_as_numbers", r"at = ", r"cut\(q"),
    Known("emmeans estimates what is nearly estimable", "strict_estimability", MEANS, MIN_SQUARES),
    Known(
        "emmeans tests a rounding error",
        "exact_zeros",
        MEANS,
        r":scale\(z\)|scale\(z\) %in%|/scale\(z\)",
        is_our_formula=True,
    ),
    Known("selection counts rows of zero weight", "no_weightless_rows", r"^(drop1|step)", "weights = w0"),
    Known("drop1 loses the offset with the last column", "offset_without_columns", r"^(drop1|step)", "lm.*offset.*- 1"),
    Known("a residual of zero prints as noise", "exact_residuals", r"^summary\(m", r"<- lm", is_our_formula=True),
    Known("a p-value under 1e-308", "no_subnormal_p", r"^(glance|tidy)", r"<- lm", is_our_formula=True),
    Known("Scheffe's rank is too large", "true_scheffe_rank", "scheffe", is_our_formula=True),
    Known("Anova depends on units", "ordinary_units", r"^Anova", MEASURED),
    Known("Anova refuses a small response", "heavy_weights", r"^Anova", r"<- (lm|aov)", "sum of squares is 0"),
    Known("Anova refits an aliased lm wrongly", "car_refits_the_same_rows", r"^Anova", r"<- (lm|aov)"),
    Known("predict gives what is not estimable", "estimable_predictions", r"^predict", is_our_formula=True),
]
