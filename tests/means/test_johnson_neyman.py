"""The expected bounds are those that johnson_neyman.R, beside this file, finds with emmeans."""

import pickle

import numpy as np
import pandas as pd
import pytest

from ancova import AncovaError, coxph, glm, johnson_neyman, lm, load_dataset, vcovHC
from ancova.means.crossings import line_crossings, state_changes

teengamb, iris, mtcars = map(load_dataset, ("teengamb", "iris", "mtcars"))
PLAIN = (-7.179940466, 3.082660084)


def by_income(formula="gamble ~ sex * income", data=teengamb, **arguments):
    return johnson_neyman(lm(formula, data), pred="sex", modx="income", **arguments)


@pytest.mark.parametrize(
    ("formula", "arguments", "bounds"),
    [
        ("gamble ~ sex * income", {}, PLAIN),
        ("gamble ~ 0 + sex / income", {}, PLAIN),
        ("gamble ~ income * C(sex, sum)", {}, PLAIN),
        ("gamble ~ sex * income + I(2 * income)", {}, PLAIN),
        ("gamble ~ sex * income", {"level": 0.9}, (-4.218583356, 2.792391368)),
        ("gamble ~ sex * income", {"vcov_": vcovHC}, (-1.776755541, 2.184326109)),
        ("gamble ~ sex * income", {"adjust": "scheffe"}, (-20.594228102, 3.517607536)),
        ("gamble ~ sex * (income + verbal) + status", {}, (-10.633838595, 3.175745468)),
        ("gamble ~ sex * (income + verbal) + status", {"at": {"verbal": 4}}, (-21.426805301, 3.211103513)),
        ("gamble ~ sex * log(income)", {}, (2.517044907,)),
        ("gamble ~ sex * scale(income)", {}, PLAIN[1:]),
        ("gamble ~ sex * poly(income, 2)", {}, (3.128482565, 12.139133878)),
        ("gamble ~ sex * (income + I(income^2))", {}, (3.128482565, 12.139133878)),
    ],
)
def test_bounds_match_r(formula, arguments, bounds):
    assert by_income(formula, **arguments).bounds == pytest.approx(bounds, rel=1e-8)


def test_rows_of_zero_weight_are_not_counted():
    result = johnson_neyman(lm("gamble ~ sex * income", teengamb, weights="verbal - 1"), "sex", "income")
    assert result.bounds == pytest.approx((-6.395792129, 3.128481307))
    assert result.to_frame()["rows"].sum() == (teengamb["verbal"] > 1).sum()


def test_a_transformed_moderator_by_its_label():
    result = johnson_neyman(lm("gamble ~ sex * log(income)", teengamb), "sex", "log(income)")
    assert np.exp(result.bounds[1]) == pytest.approx(2.517044907)


@pytest.mark.parametrize(
    ("adjust", "bounds"),
    [
        ("none", (2.134464469, 3.717282746)),
        ("tukey", (2.274819615, 3.542441790)),
        ("bonferroni", (2.291243859, 3.522526903)),
    ],
)
def test_each_pair_of_a_larger_factor(adjust, bounds):
    result = johnson_neyman(lm("Sepal.Length ~ Species * Sepal.Width", iris), "Species", "Sepal.Width", adjust=adjust)
    assert list(result.bounds) == ["versicolor - setosa", "virginica - setosa", "virginica - versicolor"]
    assert result.bounds["virginica - versicolor"] == pytest.approx(bounds)
    assert result.to_frame()["finding"].tolist()[-3:] == [
        "not significant",
        "virginica > versicolor",
        "not significant",
    ]


@pytest.mark.parametrize(("at", "bound"), [(None, 193.680392), ({"am": 1}, 164.8484767)])
def test_a_numeric_predictor(at, bound):
    result = johnson_neyman(lm("mpg ~ wt * hp * factor(am)", mtcars), "wt", "hp", at=at)
    assert result.bounds[1] == pytest.approx(bound)
    assert result.to_frame()["finding"][1] == "negative slope"
    assert ("am = 1" if at else "averaged over am") in str(result)


def test_a_glm_uses_z_on_the_scale_of_its_link():
    result = johnson_neyman(glm("low ~ factor(smoke) * lwt", "binomial", load_dataset("birthwt")), "smoke", "lwt")
    assert result.bounds == pytest.approx((122.3605428, 198.2671653))
    assert "logit scale" in str(result)


def test_a_cox_model():
    fit = coxph("Surv(time, status) ~ factor(sex) * age", load_dataset("lung"))
    assert johnson_neyman(fit, "sex", "age").bounds == pytest.approx((55.08704768, 77.63498061))


@pytest.mark.parametrize(("shift", "scale"), [(1e6, 1), (0, 1e-8), (0, 1e12)])
def test_bounds_follow_the_units(shift, scale):
    bounds = by_income(data=teengamb.assign(income=teengamb["income"] * scale + shift)).bounds
    assert (np.array(bounds) - shift) / scale == pytest.approx(PLAIN, rel=1e-6)


def test_the_band_touches_zero_at_the_bounds():
    result = pickle.loads(pickle.dumps(by_income()))
    band = result.band(result.bounds)
    assert [band["upper"][0], band["lower"][1]] == pytest.approx([0, 0], abs=1e-9)


def test_no_bounds():
    never = johnson_neyman(lm("verbal ~ sex * income", teengamb), "sex", "income", level=0.999)
    always = by_income("gamble ~ income + income:sex")
    for result, finding in ((never, "not significant"), (always, "Male > Female")):
        assert result.to_frame().iloc[-1, 2:].tolist() == [np.inf, 47, finding]
    assert never.bounds == ()
    assert "any value" in str(never)
    assert always.bounds == (0,)
    assert always.to_frame()["finding"][0] == "Male < Female"


def test_a_level_with_one_row_is_not_estimable():
    result = johnson_neyman(lm("mpg ~ wt * factor(carb)", mtcars), "carb", "wt")
    findings = result.to_frame().groupby("contrast")["finding"].agg(set)
    assert findings["8 - 1"] == {"not estimable"}
    assert "not estimable" not in findings["4 - 1"]


def test_a_dask_frame_gives_the_same_text():
    parts = pytest.importorskip("dask.dataframe").from_pandas(teengamb, npartitions=4)
    for formula in ("gamble ~ sex * (income + verbal)", "gamble ~ sex * log(income)"):
        assert str(by_income(formula, parts)) == str(by_income(formula))


@pytest.mark.parametrize(
    ("formula", "arguments", "message"),
    [
        ("gamble ~ sex + income", {}, "no interaction of sex and income"),
        ("gamble ~ sex * income", {"modx": "incme"}, "Did you mean 'income'"),
        ("gamble ~ sex * income", {"pred": "income", "modx": "sex"}, "modx must be one numeric"),
        ("gamble ~ sex * income", {"pred": "income"}, "must be different"),
        ("gamble ~ poly(verbal, 2) * income", {"pred": "verbal"}, "no single effect"),
        ("gamble ~ sex * log(income) + income", {"modx": "log(income)"}, 'Use modx="income"'),
        ("gamble ~ sex * income", {"at": {"income": 2}}, "Unknown variable in at"),
        ("gamble ~ sex * (income + verbal)", {"at": {"verbal": [1, 2]}}, "one value"),
        ("gamble ~ sex * (income + verbal)", {"at": {"verbal": "a"}}, "finite number"),
        ("gamble ~ sex * income", {"level": 95}, "between 0 and 1"),
    ],
)
def test_refusals(formula, arguments, message):
    with pytest.raises(AncovaError, match=message):
        johnson_neyman(lm(formula, teengamb), **{"pred": "sex", "modx": "income", **arguments})


def test_too_many_levels_are_refused():
    data = pd.DataFrame({"g": np.repeat(np.arange(51), 3).astype(str), "x": np.tile([0.0, 1, 3], 51)})
    with pytest.raises(AncovaError, match="limit for all pairs is 50"):
        johnson_neyman(lm("y ~ g * x", data.assign(y=np.sin(np.arange(153)))), "g", "x")


def test_a_slope_exactly_on_the_border_leaves_one_bound():
    assert line_crossings(np.array([1.0, 2.0]), np.eye(2), 2.0) == pytest.approx([0.75])


def test_two_changes_within_one_step_of_the_grid():
    assert state_changes(lambda x: np.digitize(x, [0.4, 0.41]), np.array([0.0, 1.0])) == pytest.approx([0.4, 0.41])


@pytest.mark.parametrize(("response", "moderator"), [(1e120, 1e-100), (1e-120, 1e100), (1e100, 1), (1e-100, 1)])
def test_bounds_survive_extreme_scales(response, moderator):
    scaled = teengamb.assign(gamble=teengamb["gamble"] * response, income=teengamb["income"] * moderator)
    np.testing.assert_allclose(by_income(data=scaled).bounds, np.multiply(PLAIN, moderator), rtol=1e-8)
