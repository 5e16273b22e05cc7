"""A value keeps its meaning, whatever its dtype and wherever it stands in an expression."""

import datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ancova import (
    AncovaError,
    addNA,
    coef,
    coxph,
    emmeans,
    factor,
    fitted,
    levels,
    lm,
    model_matrix,
    nobs,
    predict,
    residuals,
    update,
)
from ancova.design.values import as_typed

RANDOM = np.random.default_rng(0)
D = pd.DataFrame({"g": list("abc") * 4, "x": RANDOM.normal(5, 2, 12).round(2), "y": RANDOM.normal(size=12)})
HOURS = RANDOM.integers(1, 900, 12)
ENTRY = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(12) * 40, "D")
VISITS = D.assign(entry=ENTRY, exit=ENTRY + pd.to_timedelta(HOURS, "h"), later=ENTRY + pd.Timedelta(days=3), dead=1)


def column(expression, data):
    return model_matrix(f"~ {expression}", data).iloc[:, -1].to_numpy()


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("I(exit - entry)", HOURS * 3600),
        ("I(as.numeric(exit) - as.numeric(entry))", HOURS * 3600),
        ("I(VISITS$exit - VISITS$entry)", HOURS * 3600),
        ("I(pmin(exit, later) - entry)", np.minimum(HOURS, 72) * 3600),
        ("I(exit - as.Date(exit))", HOURS % 24 * 3600),
        ("I(later - entry)", 3),
        ("I(exit > later)", HOURS > 72),
        ("I(later - entry == 3 & exit > entry)", True),
        ("difftime(exit, entry, units = 'hours')", HOURS),
        ("difftime(later, entry, units = 'weeks')", 3 / 7),
        ("I(entry - as.Date('2020-01-01'))", np.arange(12) * 40),
        ("I(entry > '2020-02-10')", np.arange(12) > 1),
        ("I(entry == '2020-02-10')", np.arange(12) == 1),
        ("I(entry %in% c('2020-02-10', '2020-01-01'))", np.arange(12) < 2),
        ("I(exit > '2020-06-01 12:00')", VISITS["exit"] > "2020-06-01 12:00"),
        ("substr(entry, 1, 4)", ENTRY.year == 2021),
    ],
)
def test_times_in_one_expression_share_a_unit(expression, expected):
    assert_allclose(column(expression, VISITS), np.broadcast_to(expected, 12).astype(float))


@pytest.mark.parametrize(
    "expression",
    [
        "I(exit - entry > 30)",
        "I((exit - entry) / 365.25)",
        "I(as.numeric(exit - entry) / 7)",
        "I(entry + 30 < exit)",
        "I(exit - entry - x)",
        "log(span + 1)",
        "I(span %in% c(1, 2))",
        "pmin(exit - entry, 365)",
        "ifelse(x > 5, span, 365)",
        "cut(span, c(0, 7, Inf))",
        "difftime(later + 1, entry, units = 'days')",
    ],
)
def test_a_plain_number_beside_seconds_is_refused(expression):
    with pytest.raises(AncovaError, match=r"no clear unit.*difftime"):
        column(expression, VISITS.assign(span=VISITS["exit"] - ENTRY))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("I(difftime(exit, entry, units = 'days') > 30)", HOURS > 720),
        ("I(as.numeric(span, units = 'days') / 7)", HOURS / 168),
        ("I(span > month)", HOURS > 720),
        ("I((later - entry) / 7)", 3 / 7),
        ("I(span > 0)", True),
        ("I(x * span)", D["x"] * HOURS * 3600),
        ("I(1 / span)", 1 / (HOURS * 3600)),
        ("I(as.numeric(exit) / 3600)", (ENTRY - pd.Timestamp(0)).days * 24 + HOURS),
    ],
)
def test_a_number_beside_times_is_taken_where_the_unit_is_plain(expression, expected):
    month = pd.Timedelta(days=30)  # noqa: F841
    data = VISITS.assign(span=VISITS["exit"] - ENTRY)
    assert_allclose(model_matrix(f"~ {expression}", data).iloc[:, -1], np.broadcast_to(expected, 12).astype(float))


def test_a_follow_up_time_may_be_a_difference_of_dates():
    fit = coxph("Surv(exit - entry, dead) ~ x", VISITS)
    assert_allclose(coef(fit), coef(coxph("Surv(HOURS, dead) ~ x", VISITS)))


def test_new_dates_and_grids_keep_the_unit():
    fit, plain = lm("y ~ g + I(exit - entry)", VISITS), lm("y ~ g + HOURS", VISITS)
    assert_allclose(predict(fit, VISITS[:1]), fitted(plain)[:1])
    assert_allclose(emmeans(fit, "g").emmean, emmeans(plain, "g").emmean)


def test_a_stated_unit_serves_new_data_and_grids():
    data = VISITS.assign(span=VISITS["exit"] - ENTRY)
    fit, plain = lm("y ~ g + as.numeric(span, units = 'hours')", data), lm("y ~ g + HOURS", data)
    assert_allclose(coef(fit), coef(plain))
    assert_allclose(predict(fit, data[:1]), fitted(plain)[:1])
    assert_allclose(emmeans(fit, "g").emmean, emmeans(plain, "g").emmean)


def test_dates_as_a_factor_have_their_names():
    data = D.assign(day=ENTRY[:2].repeat(6))
    fit = lm("y ~ factor(day)", data)
    assert coef(fit).index[1] == "factor(day)2020-02-10"
    assert_allclose(emmeans(fit, "day").emmean, data.groupby("day")["y"].mean())


@pytest.mark.parametrize(
    "cutoff", [datetime.date(2020, 2, 10), pd.Timestamp("2020-02-10 09:00"), np.datetime64("2020-02-10")]
)
def test_a_variable_may_be_one_date(cutoff):
    assert nobs(lm("y ~ 1", VISITS, subset="entry > cutoff")) == 10


@pytest.mark.parametrize("container", [lambda d: d, pl.from_pandas, pa.Table.from_pandas])
def test_text_is_read_in_the_time_zone_of_the_dates(container):
    data = container(VISITS.assign(local=ENTRY.tz_localize("Asia/Tokyo")))
    assert nobs(lm("y ~ 1", data, subset="local >= '2020-02-10'")) == 11
    with pytest.raises(AncovaError, match="time zone"):
        lm("y ~ I(exit - local)", data)


SPANS = pd.to_timedelta(HOURS, "m")


@pytest.mark.parametrize(
    "spans",
    [
        SPANS.as_unit("ms"),
        list(SPANS.to_pytimedelta()),
        pd.Series(SPANS.to_pytimedelta(), dtype=object),
        pd.array(SPANS, pd.ArrowDtype(pa.duration("s"))),
        pl.Series(SPANS.as_unit("us")),
        pa.array(SPANS),
        [(datetime.datetime.min + span).time() for span in SPANS.to_pytimedelta()],
    ],
)
def test_durations_and_times_of_day_are_seconds(spans):
    assert_allclose(column("t", {"t": spans}), HOURS * 60)


DOSES = np.float32([0.1, 0.2, 0.3] * 4)


@pytest.mark.parametrize(
    "doses",
    [DOSES, np.float16(DOSES), pd.array(DOSES, "Float32"), pd.array(DOSES, "float32[pyarrow]"), pl.Series(DOSES)],
)
@pytest.mark.parametrize("subset", ["dose <= 0.2", "dose != 0.3", "dose %in% c(0.1, 0.2)", "dose * 10 <= 2"])
def test_short_floats_compare_as_they_were_typed(doses, subset):
    assert nobs(lm("y ~ 1", {"y": D["y"], "dose": doses}, subset=subset)) == 8


@pytest.mark.parametrize("cutoff", [0.2, DOSES[1], float(DOSES[1])])
def test_a_float32_equals_the_value_that_was_taken_from_it(cutoff):
    data = D.assign(dose=DOSES)
    assert [nobs(lm("y ~ 1", data, subset=f"dose {test} cutoff")) for test in ("==", ">=", "%in%")] == [4, 8, 4]


def test_float32_levels_have_short_names():
    data = D.assign(dose=DOSES, group=pd.Categorical(DOSES))
    assert coef(lm("y ~ factor(dose)", data)).index[1] == "factor(dose)0.2"
    assert coef(lm("y ~ group", data)).index[1] == "group0.2"
    assert_array_equal(column("cut(dose, c(0, 0.2, 1))", data), [0, 0, 1] * 4)


def test_a_float32_is_never_changed_to_another():
    typed = np.array([float(f"{digits}e{power}") for digits in range(1, 999_999, 997) for power in range(-12, 2)])
    assert_array_equal(as_typed(np.float32(typed)), typed)
    anything = np.float32([*RANDOM.normal(size=999) * 10.0 ** RANDOM.integers(-44, 37, 999), 0, np.inf, np.nan])
    assert_array_equal(np.float32(as_typed(anything)), anything)


@pytest.mark.parametrize("ordered", [False, True])
def test_an_arrow_dictionary_stays_a_factor(ordered):
    data = D.assign(g=pd.Categorical([10, 20, 30] * 4, [30, 10, 20], ordered))
    table = pa.Table.from_pandas(data)
    holders = [table, table.to_pandas(types_mapper=pd.ArrowDtype), {"y": D["y"], "g": table["g"]}]
    for holder in (*holders, {"y": D["y"], "g": table["g"].combine_chunks()}):
        pd.testing.assert_series_equal(coef(lm("y ~ g", holder)), coef(lm("y ~ g", data)))


HALVES = [Decimal("0.5"), Decimal(2), None]


@pytest.mark.parametrize(
    "numbers",
    [
        [Decimal("0.5"), 2, pd.NA],
        [Fraction(1, 2), 2.0, np.nan],
        [0.5, Decimal(2), pd.NaT],
        pa.array(HALVES),
        pd.array(HALVES, pd.ArrowDtype(pa.decimal128(4, 1))),
        pl.Series(["0.5", "2", None]).cast(pl.Decimal(4, 1)),
    ],
)
def test_numbers_of_any_class_are_numbers(numbers):
    limit = Decimal("0.25")  # noqa: F841
    assert_allclose(model_matrix("~ I(x - limit)", {"x": numbers}).iloc[:, 1], [0.25, 1.75])


def test_a_large_fit_shares_no_memory_with_an_array():
    values = RANDOM.normal(size=(60_000, 2))
    fit = lm("y ~ x", pd.DataFrame(values, columns=["y", "x"], copy=False))
    values *= 10
    assert (residuals(fit) ** 2).sum() == pytest.approx(fit.deviance)


def centred(v):
    return v - v.mean()


def running(v):
    return v.cumsum()


def above_median(v):
    return np.where(v > np.median(v), "high", "low")


def ranks(v):
    return pd.Series(v).rank()


@pytest.mark.parametrize("function", ["centred", "running", "above_median", "ranks"])
def test_a_function_of_the_whole_column_refuses_other_rows(function):
    fit = lm(f"y ~ {function}(x)", D)
    assert_allclose(predict(fit, D), fitted(fit))
    with pytest.raises(AncovaError, match=rf"{function}\(x\).*other rows"):
        predict(fit, {"x": [30]})


def test_a_function_that_works_row_by_row_takes_new_rows():
    def bent(v, group, knot):
        return np.where(group == "a", 0, np.maximum(v - knot, 0))

    def middle(v):
        return np.median(v)

    fit = lm("y ~ bent(x, g, knot = middle(x))", D)
    assert_allclose(predict(fit, D[:2]), fitted(fit)[:2])


def test_means_at_the_centre_of_a_users_centred_column():
    assert_allclose(emmeans(lm("y ~ g + centred(x)", D), "g").emmean, emmeans(lm("y ~ g + x", D), "g").emmean)


@pytest.mark.parametrize(
    "formula",
    ["d[, 3] ~ d[, 2]", "d[, 'y'] ~ d[, j]", "d$y ~ d[, -c(1, 3)]", "d[['y']] ~ d[[j]]", "d['y'] ~ as.matrix(d[, j])"],
)
@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
def test_a_column_of_a_frame_by_number_or_name(formula, container):
    d, j = container(D), 2  # noqa: F841
    assert_allclose(coef(lm(formula)), coef(lm("y ~ x", D)))


GAPS = D.assign(g=D["g"].mask(D.index % 5 == 0), k=[1, 2, np.nan] * 4)


@pytest.mark.parametrize("term", ["factor(g, exclude = NULL)", "addNA(g)", "addNA(g, ifany = TRUE)"])
def test_missing_as_a_level(term):
    fit = lm(f"y ~ {term}", GAPS)
    assert coef(fit).index[-1] == f"{term}NA"
    assert_allclose(coef(fit), coef(lm("y ~ g", GAPS.fillna({"g": "z"}))))
    assert_allclose(predict(fit, GAPS[:1]), fitted(fit)[:1])
    assert_allclose(predict(fit, GAPS[1:2]), fitted(fit)[1:2])


@pytest.mark.parametrize(
    ("term", "names", "n"),
    [
        ("factor(k, exclude = NULL)", ["2", "NA"], 12),
        ("factor(g, exclude = 'a')", ["c", "NA"], 9),
        ("factor(g, exclude = c('a', NA))", ["c"], 6),
        ("factor(g, levels = c('c', NA, 'a'), exclude = NULL)", ["NA", "a"], 9),
    ],
)
def test_excluded_levels(term, names, n):
    fit = lm(f"y ~ {term}", GAPS)
    assert ([name.rpartition(")")[2] for name in coef(fit).index[1:]], nobs(fit)) == (names, n)


def test_means_never_leave_out_the_level_of_missing_values():
    with pytest.raises(AncovaError, match="addNA"):
        emmeans(lm("y ~ addNA(k)", GAPS), "k")
    by_hand = lm("y ~ g + x", GAPS.fillna({"g": "z"}))
    for term in ("addNA(g)", "factor(g, exclude = NULL)"):
        fit = lm(f"y ~ {term} + x", GAPS)
        assert emmeans(fit, "g").to_frame()["g"].tolist() == ["a", "b", "c", "NA"]
        assert_allclose(emmeans(fit, "g").emmean, emmeans(by_hand, "g").emmean)
        assert_allclose(*(emmeans(each, "1", weights="proportional").emmean for each in (fit, by_hand)))
    assert len(emmeans(lm("y ~ g", GAPS.assign(g=addNA(GAPS["g"]))), "g").emmean) == 4


def test_missing_as_a_level_of_a_column():
    g = ["a", None, "b", "c"]
    assert levels(factor(g)) == ["a", "b", "c"]
    assert levels(factor(g, exclude=None)) == levels(addNA(g)) == ["a", "b", "c", "NA"]
    assert levels(factor(g, exclude="a")) == ["b", "c", "NA"]
    assert levels(factor(g, ["c", None, "a"], exclude=None)) == ["c", "NA", "a"]
    with pytest.raises(AncovaError, match="already called NA"):
        addNA(["NA", None])


@pytest.mark.parametrize("holder", [lambda ids: pd.array(ids, "Int64"), pl.Series, pa.array])
def test_long_identifiers_never_merge(holder):
    assert len(levels(holder([1234567890123456, 1234567890123457, None]))) == 2
    with pytest.raises(AncovaError, match="too long"):
        levels(holder([2**60, 2**60 + 1, None]))


WORDS = pd.DataFrame({"s": ["Ab1", "b.2", None, "cab"], "a": [1, 2, np.nan, 4], "b": [3, 2, 1, 0]})


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("grepl('^a', s, ignore.case = TRUE)", [1, 0, 0, 0]),
        ("grepl('[[:digit:]]$', s)", [1, 1, 0, 0]),
        ("grepl('.', s, fixed = TRUE)", [0, 1, 0, 0]),
        ("I(substr(s, 2, 2) == 'b')", [1, 0, 0]),
        ("rowMeans(cbind(a, b))", [2, 2, 2]),
        ("rowMeans(WORDS[, c('a', 'b')], na.rm = TRUE)", [2, 2, 1, 2]),
        ("rowSums(WORDS[, 2:3], na.rm = TRUE)", [4, 4, 1, 4]),
        ("complete.cases(s, b)", [1, 1, 0, 1]),
        ("complete.cases(WORDS)", [1, 1, 0, 1]),
        ("complete.cases(WORDS[, 1:2])", [1, 1, 0, 1]),
    ],
)
def test_functions_of_text_and_of_rows(expression, expected):
    assert_array_equal(column(expression, WORDS), expected)


def test_update_loses_no_row_that_was_added_in_place():
    fit = lm("y ~ x", data := D.copy())
    data.loc[len(data)] = data.loc[0]
    with pytest.raises(AncovaError, match="changed since the fit"):
        update(fit, ". ~ . + g")


def test_double_brackets_take_one_column():
    d = pd.DataFrame({"a": [1, 2, 4, 3], "b": [0, 1, 0, 2], "y": [1, 3, 2, 6]})
    with pytest.raises(AncovaError, match="takes one column"):
        lm("y ~ d[[-3]]", d)


def test_as_matrix_makes_text_of_a_factor():
    d = pd.DataFrame({"k": pd.Categorical(list("abab"), ["b", "a"]), "y": [1, 5, 3, 7]})
    assert list(coef(lm("y ~ as.matrix(k)", d))) == pytest.approx([2, 4])
