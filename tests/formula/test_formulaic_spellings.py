"""A formula written for formulaic or statsmodels spans the same columns as formulaic's own matrix."""

import pickle

import dask.dataframe as dd
import formulaic
import numpy as np
import pandas as pd
import pytest

import ancova
from ancova import AncovaError, coef, emmeans, lm, model_matrix, predict

pytestmark = pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")


def made_up(n, seed):
    rng = np.random.default_rng(seed)
    columns = {
        "y": rng.gamma(3, size=n),
        "x": rng.uniform(1, 9, n),
        "z": rng.normal(size=n),
        "a b": rng.uniform(1, 2, n),
    }
    groups = {"f": rng.choice(list("abcd"), n), "codes": rng.choice([1, 2, 5], n), "flag": rng.random(n) < 0.5}
    return pd.DataFrame(columns | groups)


DATA = made_up(120, 1)
NEW = made_up(40, 2).query("2 < x < 8")

# These give formulaic's very columns, in its order.
SAME_COLUMNS = [
    "C(codes)",
    "C(flag)",
    "C(f, Sum)",
    "C(f, Sum())",
    "C(f, contr.sum())",
    "C(f, contrasts=contr.sum)",
    'C(f, Treatment("b"))',
    "C(codes, Treatment(reference=5))",
    "C(flag, Treatment(True))",
    'C(f, contr.treatment("b"))',
    'C(f, contr.treatment(base="c"))',
    "C(codes, contr.treatment(base=2))",
    'C(f, contr.SAS("b"))',
    "C(f, Helmert)",
    "C(f, contr.helmert(reverse=False, scale=True))",
    "C(f, Poly)",
    "C(codes, Poly([1, 2, 5]))",
    "C(codes, contr.poly(scores=(1, 2, 5)))",
    "C(f, Diff)",
    "C(f, contr.diff(backward=False))",
    "C(f, levels=['d', 'b', 'a', 'c'])",
    "C(codes, Sum, levels=[5, 1, 2])",
    "C(f, {'ab': [1, -1, 0, 0], 'cd': [0, 0, 1, -1]})",
    "C(codes, [[1, 0], [-1, 1], [0, -1]])",
    "C(codes, contr.custom([[1], [-1], [0]]))",
    "C(x > 5)",
    "center(x)",
    "pow(x, 2)",
    "np.cbrt(z)",
    "np.round(np.floor(x * 20) / 20, 1)",
    "center(x):center(z)",
    "standardize(x)",
    "standardize(x, rescale=False)",
    "standardize(x, ddof=1)",
    "scale(x, center=False)",
    "scale(x, ddof=0)",
    "poly(x, degree=4)",
    "poly(x, 3, raw=True)",
    "bs(x, df=4)",
    "bs(x, df=4, degree=0)",
    "bs(x, knots=[3, 5.5], degree=2, lower_bound=0, upper_bound=10)",
    "bs(x, df=5, lower_bound=3, upper_bound=7, extrapolation='clip')",
    "0 + bs(x, df=5, include_intercept=True)",
    "0 + cr(x, df=4)",
    "cr(x, df=3, constraints='center')",
    "cs(x, knots=[4, 6], constraints='center')",
    "0 + cc(x, df=5, lower_bound=0, upper_bound=12)",
    "cc(x, df=3, constraints='center')",
    'Q("a b")',
    "np.log(`a b`) + np.sqrt(Q('a b'))",
    "{x**2} + {x * z}",
    "I(x**2) + I(-z**2 / 2)",
    "I(2 * x % 3) + I(x // 2)",
    "np.power(x, 2) + np.clip(z, -1, 1) + exp2(z)",
    "np.where((x > 3) & (z < 0), 1, 0)",
    "x**2",
]
SAME_SPAN = ["C(f, Sum) * center(x)", "(f + x + z)**2", "f:C(codes)", "f / x", "C(codes) - 1", "cr(x, df=4) + flag"]


def fitted_by_formulaic(right, new):
    y, columns = formulaic.model_matrix(f"y ~ {right}", DATA)
    estimates = np.linalg.lstsq(columns.to_numpy(float), y["y"], rcond=1e-10)[0]
    return columns.model_spec.get_model_matrix(new).to_numpy(float) @ estimates


@pytest.mark.parametrize("right", [*SAME_COLUMNS, "I((x - x.mean()) / x.std())", "I(x / np.std(x))"])
def test_the_columns_are_formulaics(right):
    expected = formulaic.model_matrix(right, DATA).to_numpy(float)
    np.testing.assert_allclose(model_matrix(f"~ {right}", DATA), expected, atol=1e-10)


@pytest.mark.parametrize("right", SAME_COLUMNS + SAME_SPAN)
@pytest.mark.parametrize("spelling", [str, formulaic.Formula])
def test_new_data_is_predicted_alike(right, spelling):
    fit = pickle.loads(pickle.dumps(lm(spelling(f"y ~ {right}"), DATA)))
    np.testing.assert_allclose(predict(fit, NEW), fitted_by_formulaic(right, NEW), atol=1e-9)


@pytest.mark.parametrize(
    "right",
    [
        "C(codes, Treatment(5)) + C(f, Sum, levels=['d', 'b', 'a', 'c']) + center(Q('a b')) + standardize(z)",
        "poly(x, 4) + bs(z, df=4)",
        "cr(x, df=4, constraints='center') + cc(z, df=3, constraints='center')",
    ],
)
def test_a_dask_frame_gives_the_same_fit(right):
    frame = dd.from_pandas(DATA, npartitions=3)
    whole, parted = lm(f"y ~ {right}", DATA), lm(f"y ~ {right}", frame)
    pd.testing.assert_series_equal(coef(parted), coef(whole), rtol=1e-9)
    np.testing.assert_allclose(predict(parted, NEW), predict(whole, NEW))
    np.testing.assert_allclose(predict(whole, frame).compute(), predict(whole))


def test_marginal_means_do_not_depend_on_the_spelling():
    theirs = lm("y ~ C(codes, Diff) * C(f, Treatment('b')) + center(Q('a b')) + cr(x, df=4)", DATA)
    ours = lm("y ~ factor(codes) * f + `a b` + cr(x, df=3, constraints='center')", DATA)
    pd.testing.assert_frame_equal(emmeans(theirs, "codes").to_frame(), emmeans(ours, "codes").to_frame())


def test_lag_shifts_the_fitted_rows_and_refuses_others():
    fit = lm("y ~ lag(x) + lag(f, 2) + lag(z, -1)", DATA)
    shifted = DATA.assign(x=DATA.x.shift(), f=DATA.f.shift(2), z=DATA.z.shift(-1))
    np.testing.assert_allclose(coef(fit), coef(lm("y ~ x + f + z", shifted)))
    with pytest.raises(AncovaError, match="order of the fitted rows"):
        predict(fit, NEW)


@pytest.mark.parametrize("right", ["center(x)", "standardize(x)", "bs(x, df=4)", "cr(x, df=3, constraints='center')"])
def test_a_missing_value_costs_only_its_row(right):
    holed = DATA.assign(x=DATA.x.where(DATA.index != 3))
    np.testing.assert_allclose(coef(lm(f"y ~ {right}", holed)), coef(lm(f"y ~ {right}", holed.dropna())))


def test_columns_are_named_as_car_names_them():
    def names(right, **arguments):
        return list(coef(lm(f"y ~ {right}", DATA, **arguments)).index[1:])

    assert names("C(flag, contr.Sum)") == ["C(flag, contr.Sum)[S.FALSE]"]
    assert names("f", contrasts={"f": "contr.Sum"}) == ["f[S.a]", "f[S.b]", "f[S.c]"]
    assert names("f", contrasts={"f": "contr.Helmert"}) == ["f[H.1]", "f[H.2]", "f[H.3]"]
    with ancova.options(contrasts=["contr.Treatment", "contr.poly"]):
        assert names("C(codes)") == ["C(codes)[T.2]", "C(codes)[T.5]"]


def test_patsys_references():
    assert [name[-2] for name in coef(lm("y ~ C(f, Treatment(1))", DATA)).index[1:]] == list("acd")
    omitting = model_matrix("~ C(f, Sum(omit='a'))", DATA)
    assert (omitting[DATA.f == "a"].iloc[:, 1:] == -1).all(axis=None)


def test_a_reference_level_outlasts_the_loss_of_another_level():
    fit = lm("y ~ C(f, Treatment('c'))", DATA, subset="f != 'b'")
    assert [name[-2] for name in coef(fit).index[1:]] == ["a", "d"]


def test_a_reports_r_script_respells_or_refuses():
    script = ancova.ancova("y ~ C(codes, Sum) + center(x) + standardize(z)", DATA, slopes="equal").r_code()
    assert f"y ~ factor(codes) + scale(x, scale = FALSE) + scale(z, scale = {str(np.std(DATA.z))[:8]}" in script
    with pytest.raises(AncovaError, match="cannot be written as R code"):
        ancova.ancova("y ~ f + I(x // 2)", DATA, slopes="equal").r_code()


def test_rs_meaning_wins():
    assert list(model_matrix("~ C(codes, contr.treatment(3))", DATA).columns.str[-1]) == [")", "2", "3"]
    np.testing.assert_array_equal(model_matrix("~ I(codes^2)", DATA).iloc[:, 1], DATA.codes**2)
    np.testing.assert_allclose(coef(lm("y - z ~ x", DATA)), coef(lm("I(y - z) ~ x", DATA)))


def test_the_callers_own_names_come_first():
    def center(x):
        return x - 1

    Sum = np.array([[1.0, 0], [0, 1], [0, 0]])
    columns = model_matrix("~ center(x) + C(codes, Sum)", DATA).to_numpy()
    np.testing.assert_array_equal(columns[:, 1], center(DATA.x))
    np.testing.assert_array_equal(columns[:, 2:], Sum[DATA.codes.rank(method="dense").astype(int) - 1])


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y ~ C(f, Treatment('e'))", "'e'"),
        ("y ~ C(codes, Treatment(0))", "'0'"),
        ("y ~ C(f, levels=['a', 'b'])", "not among the levels"),
        ("y ~ C(f, Sum(scale=True))", "scale"),
        ("y ~ C(f, Poly([1, 2]))", "4 different numbers"),
        ("y ~ cr(x)", "df or knots"),
        ("y ~ bs(x, lower_bound=3, extrapolation='raise')", "beyond"),
        (formulaic.Formula("y ~ x | f"), "one part"),
        (formulaic.Formula(lhs="y", rhs="x", weights="z"), "one part"),
    ],
    ids=repr,
)
def test_mistakes_are_refused(formula, cause):
    with pytest.raises(AncovaError, match=cause):
        lm(formula, DATA)


def test_a_formulaic_formula_serves_wherever_a_string_does():
    fit = lm(formulaic.Formula("np.log(y) ~ f * {x**2} + `a b` - 1"), DATA)
    assert fit.formula.text == "np.log(y) ~ f + I(x^2) + `a b` + f:I(x^2) - 1"
    for call, text in [
        (lambda given: ancova.t_test(given, data=DATA), "y ~ flag"),
        (lambda given: ancova.oneway_test(given, DATA), "y ~ f"),
        (lambda given: ancova.update(fit, given), "y ~ z"),
        (lambda given: ancova.bptest(given, data=DATA), "y ~ x"),
        (lambda given: ancova.ncvTest(fit, given), "~ x"),
        (lambda given: ancova.vcovCL(fit, cluster=given), "~ codes"),
        (lambda given: ancova.add1(lm("y ~ x", DATA), given), "~ x + z"),
        (lambda given: emmeans(fit, given), "pairwise ~ f"),
        (lambda given: emmeans(fit, "f", cov_reduce=given), "x ~ f"),
        (lambda given: ancova.ancova(given, DATA), "y ~ f + x"),
    ]:
        assert str(call(formulaic.Formula(text))) == str(call(text))
