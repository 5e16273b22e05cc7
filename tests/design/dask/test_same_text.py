"""A Dask frame gives the text that the same rows give in memory."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import ancova
from ancova import AncovaError, Anova, anova, aov, coef, emmeans, glm, lm, predict, residuals, step, summary, update

pytestmark = pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")

NEW = pd.DataFrame({"x": [0.5, 1], "z": [2, 4.5], "w": 0.5, "k": 5, "a": ["A", "c"], "c": "hi"})
FITS = {
    "a level in one partition": lambda d: lm("y ~ a * x + c", d, data_name="d"),
    "whole-column transforms": lambda d: lm("y ~ poly(z, 3) + scale(x) * a + factor(k)", d, weights="w", data_name="d"),
    "quantiles": lambda d: lm("y ~ a + ns(z, 3) + I(w > median(w))", d, data_name="d"),
    "subset and offset": lambda d: lm("log(y) ~ a + cut(z, 3) + offset(w)", d, subset="k > 3", data_name="d"),
    "aov": lambda d: aov("y ~ x + a * c", d, data_name="d"),
    "glm": lambda d: glm("e ~ a + x + c", "binomial", d, data_name="d"),
}


def texts(fit):
    results = summary(fit), anova(fit), Anova(fit), emmeans(fit, "pairwise ~ a"), step(fit, trace=0)
    return [*map(str, results), predict(fit, NEW).round(9).tolist()]


@pytest.mark.parametrize("case", FITS)
def test_same_text(case, frame, partitioned):
    assert texts(FITS[case](partitioned)) == texts(FITS[case](frame))


@pytest.mark.parametrize("name", ["residuals", "fitted", "predict", "hatvalues", "rstandard", "cooks_distance"])
@pytest.mark.parametrize("na_action", ["na.omit", "na.exclude"])
def test_values_for_each_row_are_lazy(name, na_action, frame, partitioned):
    lazy, expected = (
        getattr(ancova, name)(lm("y ~ a + x + day", d, na_action=na_action)) for d in (partitioned, frame)
    )
    assert isinstance(lazy, dd.Series)
    pd.testing.assert_series_equal(lazy.compute(), expected, check_index_type=False)


@pytest.mark.parametrize("model", [lm, ancova.glm])
def test_a_column_of_partial_residuals_can_be_taken(model, frame, partitioned):
    lazy, expected = (ancova.residuals(model("y ~ a + x", data=d), "partial")["x"] for d in (partitioned, frame))
    pd.testing.assert_series_equal(lazy.compute(), expected, check_index_type=False)


def test_new_data_may_be_partitioned(frame, partitioned):
    fit = lm("y ~ a + poly(z, 2) + x", frame)
    lazy = predict(fit, partitioned, interval="prediction")
    pd.testing.assert_frame_equal(lazy.compute(), predict(fit, frame, interval="prediction"), check_index_type=False)


def test_weights_may_be_a_dask_series(frame, partitioned):
    fit = lm("y ~ z", partitioned, weights=partitioned["w"] * 2)
    np.testing.assert_allclose(coef(fit), coef(lm("y ~ z", frame, weights="w")))


@pytest.mark.parametrize("column", ["a", "k"])
def test_categories_that_each_partition_inferred_for_itself(column, frame, partitioned):
    fits = (lm(f"y ~ {column}", d.astype({column: "category"}), data_name="d") for d in (partitioned, frame))
    assert str(next(fits)) == str(next(fits))


def test_a_fit_can_be_pickled_updated_and_compared(frame, partitioned):
    small = pickle.loads(pickle.dumps(lm("y ~ ns(z, 2)", partitioned)))
    expected = lm("y ~ ns(z, 2)", frame)
    assert str(anova(small, update(small, ". ~ . + a"))) == str(anova(expected, update(expected, ". ~ . + a")))
    assert len(residuals(small).compute()) == len(frame)


def test_a_warning_comes_once(partitioned):
    with pytest.warns(ancova.AncovaWarning, match="was too small") as caught:
        summary(lm("y ~ bs(x, df = 2)", partitioned))
    assert len(caught) == 1


def halve(values):
    return values / 2


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda d: lm("y ~ rank(x)", d), r"In rank\(x\).*cannot be done exactly"),
        (lambda d: lm("y ~ I(x * which.max(x))", d), "cannot be done exactly"),
        (lambda d: lm("y ~ halve(x)", d), r"In halve\(x\).*cannot be done exactly"),
        (lambda d: lm("y ~ zz", d), "Did you mean 'z'"),
        (lambda d: lm("y ~ x", d, weights=np.ones(1500)), "must come from the frame"),
        (lambda d: lm("y ~ x", d, subset="1:10"), "no row numbers"),
        (lambda d: lm("y ~ x", d, subset="k > 99"), "no rows"),
        (lambda d: ancova.coxph("Surv(y, e) ~ x", d), "needs all rows at once"),
        (lambda d: ancova.t_test("y ~ c", data=d), "needs all rows at once"),
        (lambda d: ancova.model_matrix(lm("y ~ x", d)), "needs all rows at once"),
    ],
)
def test_what_cannot_be_done_exactly_is_refused(call, cause, partitioned):
    with pytest.raises(AncovaError, match=cause):
        call(partitioned)


def test_numbers_and_a_common_word_are_a_factor():
    data = pd.DataFrame({"y": np.arange(12.0), "dose": ["0", "10", "20", "control"] * 3})
    assert len(coef(lm("y ~ dose", dd.from_pandas(data, npartitions=2)))) == 4
