"""Degenerate data gets an answer or an AncovaError from every function, and never a traceback or a RuntimeWarning."""

import numpy as np
import pandas as pd
import pytest

import ancova
from ancova import AncovaError, anova, coef, lm, summary

pytestmark = pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")


def ordinary(n=12):
    random = np.random.default_rng(4)
    return pd.DataFrame({"y": random.integers(1, 9, n) * 1.0, "x": random.random(n), "g": list("abc" * n)[:n], "s": 1})


def with_second_response(data):
    return data.assign(y2=data["y"].to_numpy() * np.cos(np.arange(len(data))))


def in_pairs(data):
    rows = np.arange(len(data))
    return data.assign(id=rows // 2, visit=np.where(rows % 2, "after", "before"))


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
    "glm_nb": lambda data: ancova.glm_nb("y ~ g * x", data),
    "polr": lambda data: ancova.polr("ordered(y) ~ g * x", data),
    "manova": lambda data: ancova.manova("cbind(y, y2) ~ g * x", with_second_response(data)),
    "coxph": lambda data: ancova.coxph("Surv(y, s) ~ g * x", data),
    "mmrm": lambda data: ancova.mmrm("y ~ g * x + cs(visit | id)", in_pairs(data), method="Kenward-Roger"),
}
OF_A_FIT = """
    summary anova Anova coef vcov confint predict residuals fitted sigma deviance nobs logLik AIC BIC tidy
    glance augment
    hatvalues rstandard rstudent cooks_distance dffits dfbetas covratio vif outlierTest ncvTest bptest dwtest vcovHC
    coeftest drop1 step extractAIC ref_grid joint_tests TukeyHSD eta_squared omega_squared cox_zph
    model_matrix modelsummary
"""
CALLS = {name: getattr(ancova, name) for name in OF_A_FIT.split()} | {
    "type_3": lambda fit: ancova.Anova(fit, type=3),
    "emmeans": lambda fit: ancova.emmeans(fit, "pairwise ~ g"),
    "model_tables": lambda fit: ancova.model_tables(ancova.update(fit, ". ~ g")),
    "cld": lambda fit: ancova.cld(ancova.emmeans(fit, "g")),
    "emtrends": lambda fit: ancova.emtrends(fit, "pairwise ~ g", var="x"),
    "interval": lambda fit: ancova.predict(fit, interval="confidence"),
    "linearHypothesis": lambda fit: ancova.linearHypothesis(fit, "x = 0"),
    "glht": lambda fit: ancova.summary(ancova.glht(fit, ["x = 0"])),
    "johnson_neyman": lambda fit: ancova.johnson_neyman(fit, "g", "x"),
    "add1": lambda fit: ancova.add1(fit, "~ . + I(x^2)"),
}

# The calls that a model refuses on any data.
NEED_SUMS_OF_SQUARES = {"TukeyHSD", "model_tables", "eta_squared", "omega_squared", "ncvTest", "interval"}
NEED_LEVERAGES = {"hatvalues", "rstandard", "rstudent", "cooks_distance", "dffits", "dfbetas", "covratio", "vcovHC"}
RESIDUAL_TESTS = {"outlierTest", "ncvTest", "bptest", "dwtest"}
NOT_FOR = {
    "lm": {"cox_zph"},
    "aov": {"cox_zph"},
    "glm": {"cox_zph", "step", "bptest", "dwtest"} | NEED_SUMS_OF_SQUARES,  # a quasi family has no AIC
    "glm_nb": {"cox_zph", "bptest", "dwtest"} | NEED_SUMS_OF_SQUARES,
    "polr": {"sigma", "cox_zph", "anova", "residuals"} | NEED_SUMS_OF_SQUARES | NEED_LEVERAGES | RESIDUAL_TESTS,
    "manova": {"cox_zph", "vif", "augment", "deviance", "logLik", "AIC", "BIC", "glht"}
    | {"add1", "drop1", "step", "extractAIC", *NEED_SUMS_OF_SQUARES, *NEED_LEVERAGES, *RESIDUAL_TESTS},
    "coxph": {"sigma"} | NEED_SUMS_OF_SQUARES | NEED_LEVERAGES | RESIDUAL_TESTS,
    "mmrm": {"sigma", "cox_zph", "add1", "drop1", "step", "extractAIC", *NEED_LEVERAGES, *RESIDUAL_TESTS}
    | NEED_SUMS_OF_SQUARES - {"interval"},
}

# The further calls that may refuse degenerate data. All others must answer.
NEED_AN_ERROR = {"Anova", "type_3", "TukeyHSD", "linearHypothesis", "glht", "johnson_neyman", "step"}
NO_ERROR = NEED_AN_ERROR | RESIDUAL_TESTS | {"eta_squared", "omega_squared"}
ALIASED = {"vif", "type_3", "linearHypothesis"}
NO_SLOPE = ALIASED | {"glht", "emtrends"}
EXACT = ["a constant response", "a response of zeros", "a perfect fit"]
SATURATED = ["as many columns as rows", "more columns than rows", "an ID as the factor"]
LEAST_SQUARES = ["lm", "aov"]
NO_FIT = {  # the data that a model refuses to fit, with words of the cause
    "mmrm": dict.fromkeys(EXACT + SATURATED, "exactly"),
    "glm": {"tiny numbers": "too small for the log link"},
    "glm_nb": dict.fromkeys(["a response of zeros", "tiny numbers"], "no count above zero")
    | {"a perfect fit": "counts alone", "huge numbers": "counts beyond"},
    "polr": dict.fromkeys(EXACT[:2], "3 or more levels") | dict.fromkeys(EXACT[2:] + SATURATED, "separation"),
}
MAY_REFUSE = [
    (LEAST_SQUARES, EXACT + SATURATED, NO_ERROR),
    (["manova"], EXACT + SATURATED, NO_ERROR | {"summary", "anova", "tidy"}),
    (["glm"], EXACT + SATURATED, {"outlierTest", "type_3", "confint"}),
    (["glm"], SATURATED, {"linearHypothesis", "glht", "johnson_neyman"}),
    (["coxph"], [*EXACT, *SATURATED, "tiny numbers"], {"cox_zph"}),
    (["glm_nb"], ["a constant response", *SATURATED], {"outlierTest"}),
    (["coxph", "glm_nb"], ["an ID as the factor"], {"glht"}),
    (MODELS, ["more columns than rows", "an ID as the factor", "a group of one"], ALIASED),
    (MODELS, ["a constant covariate", "a covariate of zeros"], NO_SLOPE),
    (["mmrm"], ["a group of one", "a constant covariate", "a covariate of zeros"], {"anova"}),  # it is of type III
    (MODELS, ["huge numbers", "tiny numbers"], {"add1"}),  # x^2 is past what can be squared
]


def refusals_of(fit):
    refusals = {}
    for name, call in CALLS.items():
        try:
            assert str(call(fit))
        except AncovaError as error:
            refusals[name] = str(error)
    return refusals


@pytest.mark.parametrize("model", MODELS)
def test_on_ordinary_data_only_the_calls_for_other_models_refuse(model):
    assert set(refusals_of(MODELS[model](ordinary()))) == NOT_FOR[model]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("case", ANSWERED)
def test_degenerate_data_is_refused_only_by_the_calls_that_need_what_it_lacks(case, model):
    if cause := NO_FIT.get(model, {}).get(case):
        with pytest.raises(AncovaError, match=cause):
            MODELS[model](ANSWERED[case])
        return
    fit = MODELS[model](ANSWERED[case])
    assert "x" in str(fit)
    allowed = NOT_FOR[model].union(*(calls for models, cases, calls in MAY_REFUSE if model in models and case in cases))
    assert {name: message for name, message in refusals_of(fit).items() if name not in allowed} == {}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("case", REFUSED)
def test_unusable_data_is_refused_with_the_cause(case, model):
    data, cause = REFUSED[case]
    with pytest.raises(AncovaError, match=cause):
        MODELS[model](data)


@pytest.mark.parametrize("case", [*ANSWERED, *REFUSED])
def test_repeated_measures_are_refused_at_once_or_serve_their_calls(case):
    data = with_second_response(ANSWERED[case] if case in ANSWERED else REFUSED[case][0])
    if case in {*REFUSED, *SATURATED, "a response of zeros", "a constant covariate", "a covariate of zeros"} - {
        "as many columns as rows"
    }:
        with pytest.raises(AncovaError):
            ancova.aov_ez(None, ["y", "y2"], data, "g", covariate="x")
        return
    fit = ancova.aov_ez(None, ["y", "y2"], data, "g", covariate="x")
    assert "nan" not in f"{fit} {fit.text}".replace("ovariance", "")
    assert not {"summary", "anova", "Anova", "tidy", "eta_squared", "emmeans", "residuals"} & set(refusals_of(fit))


MIXED = {
    "lmer": lambda data: ancova.lmer("y ~ g * x + (1 | id)", in_pairs(data)),
    "glmer": lambda data: ancova.glmer("y ~ g * x + (1 | id)", in_pairs(data), "poisson"),
}
NOT_FOR_MIXED = (NEED_SUMS_OF_SQUARES | NEED_LEVERAGES | RESIDUAL_TESTS | {"cox_zph", "step"}) - {
    "hatvalues", "rstudent", "cooks_distance", "outlierTest",
}  # fmt: skip
NO_MIXED_FIT = {
    "lmer": dict.fromkeys(EXACT + SATURATED, "exactly"),
    "glmer": {"a response of zeros": "constant", "a perfect fit": "counts", "tiny numbers": "no maximum|not converge"}
    | {"huge numbers": "not converge"}
    | dict.fromkeys(SATURATED, "exactly"),
}


@pytest.mark.parametrize("model", MIXED)
@pytest.mark.parametrize("case", [*ANSWERED, *REFUSED])
def test_a_mixed_model_is_refused_with_the_cause_or_serves_its_calls(case, model, monkeypatch):
    data, cause = REFUSED.get(case) or (ANSWERED[case], NO_MIXED_FIT[model].get(case))
    if cause:
        with pytest.raises(AncovaError, match=cause):
            MIXED[model](data)
        return
    monkeypatch.setitem(CALLS, "confint", lambda fit: ancova.confint(fit, [1, 2]))  # each profile takes many fits
    fit = MIXED[model](data)
    allowed = NOT_FOR_MIXED | (NO_SLOPE if fit.has_aliased else set()) | ({"add1"} if "numbers" in case else set())
    assert {name: message for name, message in refusals_of(fit).items() if name not in allowed} == {}


@pytest.mark.parametrize("model", MIXED)
def test_a_row_with_its_own_coefficient_in_a_mixed_model_has_no_studentized_residual(model):
    fit = MIXED[model](ANSWERED["a group of one"])
    assert ancova.hatvalues(fit).iloc[0] == 1
    assert ancova.rstudent(fit).isna().tolist() == [True] + [False] * 11


def test_one_row_fits_as_in_r():
    fit = lm("y ~ x", {"y": [2.0], "x": [5.0]})
    np.testing.assert_equal(coef(fit).tolist(), [2.0, np.nan])
    assert "ALL 1 residuals are 0: no residual degrees of freedom!" in str(summary(fit))
    assert anova(fit)["Df"].tolist() == [0]


def test_an_id_column_too_long_to_be_a_factor_is_refused():
    with pytest.raises(AncovaError, match="Is a factor an ID"):
        lm("y ~ id", {"y": np.arange(20_000.0), "id": [f"p{i}" for i in range(20_000)]})
