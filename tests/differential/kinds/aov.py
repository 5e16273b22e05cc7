"""Analyses of variance, Tukey's intervals and comparisons of nested fits."""

import numpy as np

from ancova.posthoc.tukey_table import TukeyTables
from tests.differential.calls import FACTORS
from tests.differential.kinds import Kind
from tests.differential.known import Known

KNOWN = [
    Known("qtukey's last digit", "exact_qtukey", r"^TukeyHSD", is_our_formula=True),
]


def calls(draw):
    right = draw.right_side()
    calls = [f"m <- aov(y ~ {right}, data = d{draw.row_arguments()})", "m", "summary(m)", "coef(m)", "Anova(m)"]
    one_way = [f"o <- aov(y ~ {draw.one(FACTORS)}, data = d)", "TukeyHSD(o)"]
    nested = ["s <- lm(z ~ h, data = d)", "anova(s, update(s, . ~ . + q), update(s, . ~ . * q + factor(k)))"]
    return [*calls, *draw.means(right)[:2], *one_way, *nested]


def upper_limits(result, fit):
    return {"upper": np.nan_to_num(result.to_frame()["upr"]).tolist()} if isinstance(result, TukeyTables) else {}


KIND = Kind(calls, known=KNOWN, for_mends=upper_limits)
