"""Degenerate data gets an answer or an AncovaError from every function, and never a traceback or a RuntimeWarning."""

import contextlib

import numpy as np
import pandas as pd
import pytest

import ancova
from ancova import AncovaError, anova, coef, lm, summary

pytestmark = pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")


def ordinary(n=12):
    random = np.random.default_rng(4)
    return pd.DataFrame({"y": random.integers(1, 9, n) * 1.0, "x": random.random(n), "g": list("abc" * n)[:n], "s": 1})


ANSWERED = {
    "a constant response": ordinary().assign(y=2.0),
    "a response of zeros": ordinary().assign(y=0.0),
    "a perfect fit": ordinary().assign(y=lambda d: 1 + 2 * d["x"]),
    "as many columns as rows": ordinary(6),
    "more columns than rows": ordinary(4),
    "an ID as the factor": ordinary().assign(g=[f"id{i}" for i in range(12)]),
    "a constant covariate": ordinary().assign(x=3.0),
    "a covariate of zeros": ordinary().assign(x=0.0),
    "a group of one": ordinary().assign(g=["a", *"bc" * 5, "b"]),
    "huge numbers": ordinary().assign(x=lambda d: d["x"] * 1e100, y=lambda d: d["y"] * 1e100),
    "tiny numbers": ordinary().assign(x=lambda d: d["x"] * 1e-100, y=lambda d: d["y"] * 1e-100),
}
REFUSED = {
    "no rows": (ordinary()[:0], "no rows"),
    "one row": (ordinary()[:1], "only the level 'a'"),
    "all missing": (ordinary().assign(x=np.nan), "missing value in 'x'"),
    "infinities": (ordinary().assign(x=[np.inf, *range(11)]), r"infinite values \(Inf\) in x, first in row 0"),
    "repeated column names": (ordinary()[["y", "x", "g", "s", "x"]], "more than one column named 'x'"),
    "numbers beyond squaring": (ordinary().assign(x=lambda d: d["x"] * 1e200), "too large"),
    "numbers that vanish when squared": (ordinary().assign(x=lambda d: d["x"] * 1e-200), "too small"),
}
MODELS = {
    "lm": lambda data: lm("y ~ g * x", data),
    "aov": lambda data: ancova.aov("y ~ g * x", data),
    "glm": lambda data: ancova.glm("y ~ g * x", "quasipoisson", data),
    "coxph": lambda data: ancova.coxph("Surv(y, s) ~ g * x", data),
}
OF_A_FIT = """
    summary anova Anova coef vcov confint predict residuals fitted sigma deviance nobs logLik AIC BIC tidy
    glance augment
    hatvalues rstandard rstudent cooks_distance dffits dfbetas covratio vif outlierTest ncvTest bptest dwtest vcovHC
    coeftest drop1 step extractAIC ref_grid joint_tests TukeyHSD model_tables eta_squared omega_squared cox_zph
    model_matrix modelsummary
"""
CALLS = [
    *(getattr(ancova, name) for name in OF_A_FIT.split()),
    lambda fit: ancova.Anova(fit, type=3),
    lambda fit: ancova.emmeans(fit, "pairwise ~ g"),
    lambda fit: ancova.cld(ancova.emmeans(fit, "g")),
    lambda fit: ancova.emtrends(fit, "pairwise ~ g", var="x"),
    lambda fit: ancova.predict(fit, interval="confidence"),
    lambda fit: ancova.linearHypothesis(fit, "x = 0"),
    lambda fit: ancova.summary(ancova.glht(fit, ["x = 0"])),
    lambda fit: ancova.johnson_neyman(fit, "g", "x"),
    lambda fit: ancova.add1(fit, "~ . + I(x^2)"),
]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("case", ANSWERED)
def test_degenerate_data_gets_an_answer_or_a_clear_error(case, model):
    try:
        fit = MODELS[model](ANSWERED[case])
    except AncovaError:
        assert model in ("glm", "coxph")  # their iterations may fail, as R's do
        return
    assert "x" in str(fit)
    for call in CALLS:
        with contextlib.suppress(AncovaError):
            assert str(call(fit))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("case", REFUSED)
def test_unusable_data_is_refused_with_the_cause(case, model):
    data, cause = REFUSED[case]
    with pytest.raises(AncovaError, match=cause):
        MODELS[model](data)


def test_one_row_fits_as_in_r():
    fit = lm("y ~ x", {"y": [2.0], "x": [5.0]})
    np.testing.assert_equal(coef(fit).tolist(), [2.0, np.nan])
    assert "ALL 1 residuals are 0: no residual degrees of freedom!" in str(summary(fit))
    assert anova(fit)["Df"].tolist() == [0]


def test_an_id_column_too_long_to_be_a_factor_is_refused():
    with pytest.raises(AncovaError, match="Is a factor an ID"):
        lm("y ~ id", {"y": np.arange(20_000.0), "id": [f"p{i}" for i in range(20_000)]})
