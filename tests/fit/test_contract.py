"""What generic code promises to any `Fit`. A new model joins `MODELS`."""

import functools
import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import ancova as A
from ancova.fit import generics
from tests.fit.toy_model import toy

pytestmark = pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")


@functools.cache
def study():
    """30 people in three unequal groups, each seen four times."""
    random = np.random.default_rng(11)
    person = np.repeat(np.arange(30), 4)
    d = pd.DataFrame({"id": [f"p{i}" for i in person], "visit": np.tile(["v1", "v2", "v3", "v4"], 30)})
    d["g"] = np.repeat(["a", "b", "c"], [32, 40, 48])
    d["x"] = random.normal(5, 1, 120) + (d.g == "c")
    d["y"] = 0.6 * d.x + 0.8 * (d.g == "b") + random.normal(size=30)[person] + random.normal(size=120)
    d["y2"] = 0.3 * d.y + random.normal(size=120)
    d["count"] = random.poisson(np.exp(d.y / 3))
    d["event"] = (d.y + random.normal(size=120) > 3.5).astype(int)
    return d.assign(time=np.exp(-d.y), grade=pd.qcut(d.y, 3, ["low", "mid", "high"]))


# Each has the fixed terms x and g, in that order.
MODELS = {
    "toy": lambda d: toy("y ~ x + g", d),
    "lm": lambda d: A.lm("y ~ x + g", d),
    "aov": lambda d: A.aov("y ~ x + g", d),
    "glm": lambda d: A.glm("event ~ x + g", "binomial", d),
    "glm_nb": lambda d: A.glm_nb("I(count^2) ~ x + g", d),
    "polr": lambda d: A.polr("grade ~ x + g", d),
    "coxph": lambda d: A.coxph("Surv(time, event) ~ x + g", d),
    "glmer": lambda d: A.glmer("count ~ x + g + (1 | id)", d, "poisson"),
    "lmer": lambda d: A.lmer("y ~ x + g + (1 | id)", d),
    "mmrm": lambda d: A.mmrm("y ~ x + g + us(visit | id)", d, method="Kenward-Roger"),
}
# These have the same terms, and a coefficient of each for every response.
SEVERAL = {
    "mlm": lambda d: A.lm("cbind(y, y2) ~ x + g", d),
    "manova": lambda d: A.manova("cbind(y, y2) ~ x + g", d),
    "aov_ez": lambda d: A.aov_car(
        "y ~ x + g + Error(id/visit)", d.assign(x=d.groupby("id").x.transform("first")), factorize=False
    ),
}


@functools.cache
def fitted(name):
    return (MODELS | SEVERAL)[name](study())


@pytest.fixture(params=MODELS | SEVERAL)
def any_fit(request):
    return fitted(request.param)


@pytest.fixture(params=MODELS)
def fit(request):
    return fitted(request.param)


def functions_of_a_fit():
    """Every public function that takes a fit and needs nothing else."""
    for name in A.__all__:
        function = getattr(A, name)
        parameters = list(inspect.signature(function).parameters.values()) if inspect.isfunction(function) else []
        needed = [p for p in parameters if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        if len(needed) == 1 and ("Fit" in str(needed[0].annotation) or function.__module__ == generics.__name__):
            yield name


def estimate_and_error(fit, name):
    position = fit.names.index(name)
    return fit.beta[position], fit.standard_errors[position]


def test_a_difference_of_means_is_the_coefficient(fit):
    row = A.contrast(A.emmeans(fit, "g"), "trt.vs.ctrl").to_frame().iloc[0]
    assert_allclose([row["estimate"], row["SE"]], estimate_and_error(fit.for_means(), "gb"))


def test_glht_agrees_with_the_coefficient(fit):
    row = A.tidy(A.summary(A.glht(fit, A.mcp(g="Dunnett")), test=A.univariate())).iloc[0]
    assert_allclose([row["estimate"], row["std.error"]], estimate_and_error(fit, "gb"))


def test_a_linear_hypothesis_is_the_wald_test(fit):
    estimate, error = estimate_and_error(fit, "x")
    assert A.linearHypothesis(fit, "x = 0.5", test="Chisq")["Chisq"].iloc[1] == pytest.approx(
        ((estimate - 0.5) / error) ** 2
    )


def test_type_two_tests_have_a_row_for_each_term(any_fit):
    assert A.Anova(any_fit)["Df"][["x", "g"]].tolist() == [1, 2]


def test_tidy_confint_and_modelsummary_agree(fit):
    estimate, error = estimate_and_error(fit, "x")
    row = A.tidy(fit if "estimate" in A.tidy(fit) else A.coeftest(fit)).set_index("term").loc["x"]
    assert_allclose([row["estimate"], row["std.error"]], [estimate, error])
    assert_allclose(np.ravel(A.confint(fit, "x")), [estimate - 2 * error, estimate + 2 * error], atol=0.4 * error)
    assert f"({error:.3f})" in str(A.modelsummary(fit))


def test_a_pickled_fit_prints_the_same(any_fit):
    assert str(pickle.loads(pickle.dumps(any_fit))) == str(any_fit)


@pytest.mark.parametrize(
    "name", [name for name in functions_of_a_fit() if name != "aov" and "plot" not in name.lower()]
)
def test_a_function_answers_or_refuses_by_its_name(any_fit, name):
    try:
        assert str(getattr(A, name)(any_fit))
    except A.AncovaError as error:
        assert {"coefficients": "coef", "resid": "residuals"}.get(name, name) in str(error)


@pytest.mark.parametrize("model", SEVERAL)
def test_each_response_has_the_inference_of_its_own_lm(model):
    fit = fitted(model)
    ((factor, levels),), frame = fit.grid_variables.items(), fit.rows
    g = frame.variables["g"].labels()
    alone = A.lm("y ~ x + g", {"y": frame.response.values[:, -1], "x": frame.variables["x"], "g": g})
    for means in (A.emmeans, lambda *given, **at: A.pairs(A.emmeans(*given, **at))):
        ours, theirs = means(fit, "g", at={factor: levels[-1]}).to_frame(), means(alone, "g").to_frame()
        assert_allclose(ours.select_dtypes("number"), theirs.select_dtypes("number"))
    name, (estimate, error) = f"{levels[-1]}:x", estimate_and_error(alone, "x")
    assert_allclose(A.confint(fit, name), A.confint(alone, "x"))
    assert_allclose(A.tidy(A.coeftest(fit)).set_index("term").loc[name][:2], [estimate, error])
    assert f"({error:.3f})" in str(A.modelsummary(fit))


class TestAModelThatAncovaDoesNotKnow:
    @pytest.fixture(params=["y ~ g + x", "y ~ g * x", "y ~ g * visit + x"])
    def pair(self, request):
        return toy(request.param, study()[5:]), A.lm(request.param, study()[5:])

    @pytest.mark.parametrize(
        "call",
        [
            lambda fit: A.emmeans(fit, "pairwise ~ g"),
            lambda fit: A.joint_tests(fit),
            lambda fit: A.summary(A.glht(fit, A.mcp(g="Tukey", interaction_average=True, covariate_average=True))),
            lambda fit: A.confint(fit).round(8),
            lambda fit: A.tidy(fit, conf_int=True).round(8),
            lambda fit: A.modelsummary(fit, statistic="conf.int", stars=True, gof_map=["nobs"]),
            lambda fit: A.linearHypothesis(fit, ["gb = 0", "gc = 1"]).to_frame()[["Res.Df", "F", "Pr(>F)"]].round(8),
        ],
    )
    def test_it_gets_the_text_of_lm(self, pair, call):
        unknown, known = (str(call(fit)).replace("toy(", "lm(") for fit in pair)
        assert unknown == known

    @pytest.mark.parametrize("type", [2, 3])
    def test_its_terms_get_the_f_tests_of_lm(self, pair, type):
        unknown, known = (A.Anova(fit, type)["Pr(>F)"].dropna() for fit in pair)
        pd.testing.assert_series_equal(unknown, known)

    def test_plot_fit_draws_the_lines_of_lm(self):
        figures = [A.plot_fit(model("y ~ g * x", study())) for model in (toy, A.lm)]
        unknown, known = ([line.get_xydata() for line in figure.axes[0].lines] for figure in figures)
        assert len(known) >= 3
        assert_allclose(np.vstack(unknown), np.vstack(known))

    def test_its_own_df_reach_each_contrast(self):
        class Cautious(type(fitted("toy"))):
            def df_of(self, functions):
                return np.where(functions[:, 1] == 0, 7.0, 3.0)

        fit = Cautious(**{name: getattr(fitted("toy"), name) for name in ("rows", "estimated", "root")})
        assert A.emmeans(fit, "pairwise ~ g").contrasts.to_frame()["df"].tolist() == [7, 7, 7]
        estimate, error = estimate_and_error(fit, "x")
        assert_allclose(A.confint(fit).loc["x"], stats.t.interval(0.95, 3, estimate, error))

    @pytest.mark.parametrize(
        "name",
        [
            "AIC", "TukeyHSD", "anova", "augment", "avPlots", "bptest", "cooks_distance", "deviance", "drop1",
            "hatvalues", "logLik", "plot", "predict", "residuals", "sigma", "step", "summary", "update", "vcovHC",
        ],
    )  # fmt: skip
    def test_the_rest_refuse_it_plainly(self, name):
        with pytest.raises(A.AncovaError, match=name) as refusal:
            getattr(A, name)(fitted("toy"))
        assert "Cox" not in str(refusal.value)
