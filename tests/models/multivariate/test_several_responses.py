"""What R's transcripts cannot show: Dask, weights, invariances, and where ancova answers otherwise on purpose."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ancova as A
from ancova.models.multivariate import fit as multivariate_fit

FORMULA = "cbind(y1, y2, y3) ~ g * x"
TIMES = {"idata": {"time": ["a", "b", "c"]}, "idesign": "~ time"}
STATISTICS = ["Pillai", "Wilks", "Hotelling-Lawley", "Roy"]


@pytest.fixture
def d():
    random = np.random.default_rng(5)
    frame = pd.DataFrame({"g": random.choice(list("abc"), 90, p=[0.2, 0.3, 0.5]), "x": random.normal(4, 1, 90)})
    for j in (1, 2, 3):
        frame[f"y{j}"] = j * frame.x / 3 + (frame.g == "b") * j + random.normal(size=90)
    return frame.assign(w=random.integers(1, 4, 90))


def test_each_response_gets_the_fit_of_lm(d):
    d.loc[3, "y2"], d.loc[5, "w"] = np.nan, 0
    arguments = {"weights": "w", "offset": "x / 2", "na_action": "na.exclude"}
    both, alone = A.lm(FORMULA, d, **arguments), A.lm("y2 ~ g * x", d, **arguments)
    assert str(A.summary(both)["y2"]) == str(A.summary(alone))
    for generic in (A.coef, A.fitted, lambda fit: A.residuals(fit, "pearson"), lambda fit: A.predict(fit, d[:4])):
        assert_allclose(generic(both)["y2"], generic(alone))
    assert_allclose(A.confint(both).filter(like="y2:", axis=0), A.confint(alone))


def test_one_reduction_serves_every_table(d, monkeypatch):
    calls, reduce_rows = [], multivariate_fit.reduce_rows
    monkeypatch.setattr(multivariate_fit, "reduce_rows", lambda *given: calls.append(1) or reduce_rows(*given))
    fit = A.manova(FORMULA, d)
    tables = [A.summary(fit), A.summary_aov(fit), A.summary_lm(fit), A.Anova(fit, 3), A.Anova(fit, 3, **TIMES)]
    assert all(map(str, tables))
    assert len(calls) == 1


@pytest.mark.parametrize(
    "call",
    [
        A.summary,
        A.summary_aov,
        A.summary_lm,
        lambda fit: A.Anova(fit, 3, **TIMES).summary(),
        lambda fit: A.emmeans(fit, "pairwise ~ g | rep.meas"),
        lambda fit: A.anova(A.update(fit, ". ~ x"), fit),
    ],
)
@pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")
def test_dask_gives_the_text_of_memory(d, call):
    d.loc[7, "y3"] = np.nan
    parts = pytest.importorskip("dask.dataframe").from_pandas(d, npartitions=4)
    lazy, eager = (A.manova(FORMULA, data, weights="w", data_name="d") for data in (parts, d))
    assert str(call(lazy)) == str(call(eager))


@pytest.mark.parametrize("test", STATISTICS)
def test_statistics_do_not_depend_on_units_or_mixing(d, test):
    mixed = d.assign(y1=1e9 * d.y1, y2=1e-9 * d.y2, y3=d.y1 + 1e-5 * d.y3 + 1000)
    plain, other = (A.summary(A.manova(FORMULA, data), test).to_frame() for data in (d, mixed))
    assert_allclose(other, plain, rtol=1e-5)


@pytest.mark.parametrize("test", STATISTICS)
def test_one_contrast_gives_the_f_test_of_its_scores(d, test):
    table = A.anova(A.lm(FORMULA, d, weights="w"), T=[[1, -1, 0]], test=test)
    assert_allclose(table["approx F"][1:], A.anova(A.lm("I(y1 - y2) ~ g * x", d, weights="w"))["F value"])


def test_the_sums_of_squares_and_products_add_up_to_the_total(d):
    assert_allclose(sum(A.summary(A.manova(FORMULA, d)).SS.values()), 89 * d[["y1", "y2", "y3"]].cov())


def test_a_constant_in_an_equation_counts(d):
    shifted = d.assign(**{name: d[name] - 0.5 * d.x for name in ("y1", "y2", "y3")})
    test, expected = A.linearHypothesis(A.lm(FORMULA, d), "x = 0.5"), A.linearHypothesis(A.lm(FORMULA, shifted), "x")
    assert_allclose(test.to_frame(), expected.to_frame())
    assert_allclose(test.SSPH, expected.SSPH)


def test_type_three_tests_within_subjects_are_of_the_average_subject(d):
    formula = "cbind(y1, y2, y3) ~ g + x"
    table = A.Anova(A.lm(formula, d), 3, **TIMES)
    by_hand = A.Anova(A.lm(formula, d.assign(x=d.x - d.x.mean()), contrasts={"g": "contr.sum"}), 3, **TIMES)
    assert_allclose(table.to_frame(), by_hand.to_frame())
    assert "contrasts for g" in str(table)
    assert "mean of x" in str(table.summary())
    assert "Note" not in str(by_hand)


@pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")
@pytest.mark.parametrize(("formula", "type"), [("g * x", 3), ("g + x + I(2 * x) + w", 2)])
def test_the_tests_of_each_response_are_those_of_lm(d, formula, type):
    tests = A.Anova(A.lm(f"cbind(y1, y2) ~ {formula}", d), type).summary(multivariate=False).univariate_tests
    alone = A.Anova(A.lm(f"y2 ~ {formula}", d), type)["F value"][:-1]
    assert_allclose(tests.xs("y2", level="response")["F value"], alone)


def test_update_goes_between_one_response_and_several(d):
    one, several = A.aov("y1 ~ g", d), A.aov("cbind(y1, y2) ~ g", d)
    assert str(A.update(one, "cbind(y1, y2) ~ .")) == str(several)
    assert str(A.update(several, "y1 ~ .")) == str(one)


def test_responses_are_named_by_column_or_expression(d):
    Y = d[["y1", "y2"]]
    assert list(A.coef(A.lm("Y ~ g", d))) == list(Y)
    assert list(A.coef(A.lm("cbind(log(x), y1, sum = y1 + y2) ~ g", d))) == ["log(x)", "y1", "sum"]


def test_a_prediction_that_cannot_be_estimated_is_missing(d):
    fit = A.lm("cbind(y1, y2) ~ x + z", d.assign(z=2 * d.x))
    with pytest.warns(A.AncovaWarning):
        assert A.predict(fit, {"x": [1, 1], "z": [2, 3]}).isna().to_numpy().tolist() == [[False] * 2, [True] * 2]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m, d: A.lm("cbind(y1, y1) ~ g", d), "more than one response named 'y1'"),
        (lambda m, d: A.Anova(A.lm("cbind(y1, y2, y3) ~ x", d[:4])), "only 2 residual degrees"),
        (lambda m, d: A.anova(A.lm("cbind(y1, 2 * x) ~ x", d)), "rank 1 < 2"),
        (lambda m, d: A.anova(A.update(m, ". ~ x"), A.update(m, ". ~ g")), "not nested"),
        (lambda m, d: A.anova(m, M="~ 0 + index", X="~ 1"), "subspace"),
        (lambda m, d: A.anova(m, M="~ 1", X="~ 1"), "No contrast"),
        (lambda m, d: A.mauchly_test(m, Sigma=-np.eye(3)), "positive definite"),
        (lambda m, d: A.mauchly_test(m, T=[[1, -1]]), "each of the 3 responses"),
        (lambda m, d: A.Anova(m, idata={"t": [1, 2, 3]}, idesign="~ t"), "not orthogonal"),
        (lambda m, d: A.Anova(m, idata={"t": ["a", "b"]}, idesign="~ t"), "has 2 rows"),
        (lambda m, d: A.Anova(m, idesign="~ t"), "together"),
        (lambda m, d: A.Anova(m, vcov_="HC3"), "vcov_ does not apply"),
        (lambda m, d: A.linearHypothesis(m, ["x", "2 * x"]), "Only 1 of these 2"),
        (lambda m, d: A.linearHypothesis(m, "x", rhs=[1, 2]), "rhs must"),
        (lambda m, d: A.linearHypothesis(m, "x", **TIMES), "iterms"),
        (lambda m, d: A.emmeans(m, "g", mult_levs={"t": [1, 2]}), "each of the 3 responses"),
        (lambda m, d: A.Manova(A.lm("y1 ~ g", d)), "several responses"),
        (lambda m, d: A.manova("cbind(y1, y2) ~ x + Error(g)", d), "no Error"),
        (lambda m, d: A.step(m), "one response at a time"),
    ],
)
def test_refusals_name_the_cause(d, call, cause):
    with pytest.raises(A.AncovaError, match=cause):
        call(A.lm(FORMULA, d), d)


def test_tidy_keeps_aliased_coefficients(d):
    table = A.tidy(A.lm("cbind(y1, y2) ~ x + I(2 * x)", d), conf_int=True)
    assert table["term"].tolist() == ["(Intercept)", "x", "I(2 * x)"] * 2
    assert table["conf.low"].isna().tolist() == [False, False, True] * 2
