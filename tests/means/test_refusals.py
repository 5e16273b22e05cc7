"""Bad input gets an error that says what is valid."""

import numpy as np
import pandas as pd
import pytest

import ancova
from ancova import AncovaError, cld, contrast, eff_size, emm_options, emmeans, emtrends, lm, pairs, pwpm, rbind, regrid

ON_A_FIT = [
    ({"specs": "sourc"}, "Valid: 'source', 'percent'. Did you mean 'source'"),
    ({"specs": "~ source | day"}, "Valid: 'source', 'percent'"),
    ({"specs": None}, "specs must name"),
    ({"specs": "pairs ~ source"}, "Valid: 'pairwise', 'revpairwise'"),
    ({"at": {"source": "cow"}}, "Valid: 'fish', 'soy', 'skim'"),
    ({"at": {"pct": 3}}, "Valid: 'source', 'percent'"),
    ({"at": {"percent": "high"}}, "finite numbers"),
    ({"at": {"percent": -1}}, r"log\(percent\) is not defined"),
    ({"at": [1]}, "must be a dict"),
    ({"at": {"percent": range(1, 4000)}}, "11,997 rows, and the limit is 10,000"),
    ({"weights": "even"}, "Valid: 'equal', 'proportional'"),
    ({"weights": [1, 2], "at": {"percent": [9, 12, 15]}}, "needs 3: one for each combination of percent"),
    ({"adjust": "lsd"}, "Valid: 'tukey', 'scheffe'"),
    ({"level": 95}, "between 0 and 1"),
    ({"cov_reduce": "mode"}, "Valid: 'mean', 'median'"),
    ({"cov_reduce": {"source": "mean"}}, "Valid: 'percent'"),
    ({"cov_keep": "pct"}, "Valid: 'source', 'percent'"),
    ({"nesting": "source %in% source"}, "nested in itself"),
    ({"submodel": "~ day"}, "Unknown term in submodel"),
    ({"ref": 2}, "applies to contrasts"),
    ({"vcov_": np.eye(2)}, "4 estimated coefficients"),
    *(({name: "source"}, "unknown or not supported") for name in ("fac_reduce", "mult_names", "params")),
]
ON_MEANS = [
    (lambda means: contrast(means, {"a": [1, -1]}), "needs 3: one for each of 'fish', 'soy', 'skim'"),
    (lambda means: contrast(means, [1, -1, 0]), "dict of coefficients"),
    (lambda means: contrast(means, "trt.vs.ctrl", ref=0), "positions from 1 to 3 or the levels 'fish'"),
    (lambda means: contrast(means, "trt.vs.ctrl", ref=1, exclude=1), "none that is excluded"),
    (lambda means: contrast(means, "poly", ref=1), "does not apply to polynomial contrasts"),
    (lambda means: contrast(means, "eff", family="poly"), "does not apply"),
    (lambda means: pairs(means, by="percent"), "Valid: 'source'"),
    (lambda means: pairs(means).predict(interval="prediction"), "Prediction intervals are for"),
    (lambda means: ancova.test(means, null=[1, 2]), "there are 3 tests"),
    (lambda means: ancova.test(means, side="up"), "Unknown side"),
    (lambda means: ancova.test(means, joint=True, side=">"), "not supported"),
    (lambda means: ancova.test(pairs(means), null=1, joint=True), "linearly dependent"),
    (lambda means: emmeans(means, "source", at={"percent": 9}), "Give emmeans.. the fit"),
    (lambda means: regrid(means, "cube"), "Valid: 'log'"),
    (lambda means: eff_size(means, sigma=0, edf=3), "above zero"),
    (lambda means: cld(means, Letters=[]), "needs some symbols"),
    (lambda means: pwpm(means[0]), "two or more"),
    (lambda means: means[7], "from 0 to 2"),
    (lambda means: rbind(means, emmeans(lm("y ~ 1", {"y": [1, 2]}), "1")), "one fit"),
]


@pytest.fixture
def fit(pigs):
    return lm("conc ~ source + log(percent)", pigs)


@pytest.mark.parametrize(("arguments", "message"), ON_A_FIT)
def test_arguments_of_emmeans(fit, arguments, message):
    with pytest.raises(AncovaError, match=message):
        emmeans(fit, **{"specs": "source", **arguments})


@pytest.mark.parametrize(("call", "message"), ON_MEANS)
def test_calls_on_means(fit, call, message):
    with pytest.raises(AncovaError, match=message):
        call(emmeans(fit, "source"))


@pytest.mark.parametrize("var", [None, "source", "pct"])
def test_trends_need_a_covariate(fit, var):
    with pytest.raises(AncovaError, match="'percent'"):
        emtrends(fit, "source", var=var)


def test_a_fit_is_not_means_and_data_is_not_a_fit(fit, pigs):
    with pytest.raises(AncovaError, match="takes adjusted means"):
        pairs(fit)
    with pytest.raises(AncovaError, match="takes a fitted model"):
        emmeans(pigs, "source")


@pytest.mark.parametrize("arguments", [{"round_se": "no"}, {"rg_limit": 0}, {"parens": "("}, {"summary": {"lvl": 1}}])
def test_options(arguments):
    with pytest.raises(AncovaError):
        emm_options(**arguments)


def test_too_many_comparisons_are_refused_before_they_are_built():
    fit = lm("y ~ x", pd.DataFrame({"x": [1, 2, 3], "y": [1, 3, 2]}))
    with pytest.raises(AncovaError, match="49,995,000 comparisons"):
        pairs(emmeans(fit, "x", at={"x": range(10_000)}))


@pytest.mark.parametrize("other", [{"vcov_": "HC3"}, {"df": 5}])
def test_one_family_has_one_kind_of_error(fit, other):
    with pytest.raises(AncovaError, match="same vcov_ and kind of df"):
        rbind(emmeans(fit, "source"), emmeans(fit, "source", **other))


def test_the_error_of_logs_is_not_added_to_means_of_the_response(pigs):
    with pytest.raises(AncovaError, match="not on the scale of these means"):
        regrid(emmeans(lm("log(conc) ~ source", pigs), "source")).predict(interval="prediction")
