"""The same data gives the same answer, whatever holds it."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from ancova import (
    AncovaError,
    Anova,
    coef,
    coxph,
    emmeans,
    glm,
    hatvalues,
    lm,
    predict,
    residuals,
    summary,
    update,
    vcovCL,
)

FORMULA = "y ~ g * x + k + I(k * k) + flag"


def plain():
    random = np.random.default_rng(2)
    n = 60
    return pd.DataFrame(
        {
            "y": np.where(np.arange(n) == 3, np.nan, random.integers(1, 400, n) / 8),
            "x": random.integers(-99, 99, n) / 4,
            "k": random.integers(1, 120, n),  # its square overflows a small integer
            "g": pd.Series([None, *random.choice(["b", "A", "c"], n - 1)], dtype=object),
            "flag": random.random(n) < 0.5,
            "e": random.integers(0, 2, n),
        }
    )


def arrow_table(frame):
    return pa.Table.from_pandas(frame, preserve_index=False)


CONTAINERS = {
    "string": lambda d: d.astype({"g": "string"}),
    "str as pandas infers it": lambda d: d.assign(g=d["g"].tolist()),
    "nullable": lambda d: d.convert_dtypes(),
    "arrow dtypes": lambda d: arrow_table(d).to_pandas(types_mapper=pd.ArrowDtype),
    "objects": lambda d: d.astype(object),
    "categorical": lambda d: d.assign(g=pd.Categorical(d["g"], ["A", "b", "c"])),
    "int8": lambda d: d.astype({"k": "int8", "e": "int8"}),
    "uint8": lambda d: d.astype({"k": "uint8", "e": "uint8"}),
    "float32": lambda d: d.astype({"x": "float32", "y": "float32"}),
    "sparse": lambda d: d.astype({"x": pd.SparseDtype(float)}),
    "repeated index": lambda d: d.set_axis([1, 2] * 30),
    "multi-level index": lambda d: d.set_axis(pd.MultiIndex.from_product([range(30), ["a", "b"]])),
    "polars": lambda d: pl.from_arrow(arrow_table(d)),
    "polars categorical": lambda d: pl.from_arrow(arrow_table(d)).cast({"g": pl.Categorical}),
    "polars enum": lambda d: pl.from_arrow(arrow_table(d)).cast({"g": pl.Enum(["A", "b", "c"])}),
    "pyarrow": arrow_table,
    "dict of arrays": lambda d: {name: column.to_numpy() for name, column in d.items()},
    "dict of lists": lambda d: d.to_dict("list"),
    "record array": lambda d: d.to_records(index=False),
}


def answers(data):
    fit = lm(FORMULA, data, data_name="d")
    return [
        *map(str, (summary(fit), Anova(fit), emmeans(fit, "g"))),
        str(summary(glm("e ~ g + k", "binomial", data, data_name="d"))),
        str(coxph("Surv(k, e) ~ g + x", data, data_name="d")),
        *(np.round(values, 9).tolist() for values in (residuals(fit), hatvalues(fit), predict(fit, data).dropna())),
    ]


@pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")
@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_answer(container):
    assert answers(CONTAINERS[container](plain())) == answers(plain())


DAYS = [0, 1, 5, 9, 30, 31]
START = datetime.date(2020, 1, 1)  # day 18262 in R


@pytest.mark.parametrize(
    ("column", "numbers"),
    [
        ([START + datetime.timedelta(days) for days in DAYS], np.add(DAYS, 18262)),
        (pd.Timestamp(START) + pd.to_timedelta(DAYS, "D"), np.add(DAYS, 18262)),
        (pd.Timestamp(START, tz="UTC") + pd.to_timedelta(DAYS, "h"), 18262 * 86400 + np.multiply(DAYS, 3600)),
        (pd.to_timedelta(DAYS, "D"), DAYS),
        (pd.to_timedelta(DAYS, "s"), DAYS),
    ],
    ids=["dates", "midnights", "times", "whole days", "seconds"],
)
def test_dates_and_durations_are_the_numbers_that_r_keeps(column, numbers):
    y = [1.0, 3, 2, 5, 9, 7]
    fit = lm("y ~ t", {"y": y, "t": column})
    np.testing.assert_allclose(coef(fit), coef(lm("y ~ t", {"y": y, "t": numbers})))
    assert predict(fit, {"t": column[:1]}).iloc[0] == pytest.approx(predict(fit).iloc[0])


def test_a_weights_series_is_aligned_by_index():
    data = plain()
    weights = pd.Series(np.arange(1.0, 61))
    expected = coef(lm("y ~ x", data, weights=weights))
    pd.testing.assert_series_equal(coef(lm("y ~ x", data, weights=weights[::-1])), expected)
    pd.testing.assert_series_equal(coef(lm("y ~ x", data[::-1], weights=weights)), expected)


@pytest.mark.parametrize("index", [range(1, 61), [0, 1] * 30])
def test_a_weights_series_that_cannot_be_aligned_is_refused(index):
    with pytest.raises(AncovaError, match="cannot be aligned"):
        lm("y ~ x", plain(), weights=pd.Series(1.0, index=index))


@pytest.mark.parametrize("n", [20, 60_000])
def test_a_fit_and_its_data_do_not_change_each_other(n):
    random = np.random.default_rng(0)
    data = pd.DataFrame({"y": random.random(n), "x": random.random(n), "g": pd.Categorical(["a", "b"] * (n // 2))})
    before = data.copy()
    fit = lm("y ~ x + g", data, weights="x")
    text = str(summary(fit))
    pd.testing.assert_frame_equal(data, before)
    data.loc[:5, ["x", "y"]] = 99.0
    data.loc[:5, "g"] = "a"
    assert str(summary(fit)) == text


def test_a_pickled_fit_keeps_only_the_columns_that_it_used():
    data = plain().assign(secret="do not keep this")
    fit = lm("y ~ g + x", data)
    stored = pickle.dumps(fit)
    loaded = pickle.loads(stored)
    assert b"do not keep this" not in stored
    assert str(summary(loaded)) == str(summary(fit))
    with pytest.raises(AncovaError, match="data="):
        update(loaded, ". ~ . + k")
    assert str(update(loaded, ". ~ . + k", data=data)) == str(update(fit, ". ~ . + k"))
    pd.testing.assert_frame_equal(vcovCL(loaded, cluster="~ k", data=data), vcovCL(fit, cluster="~ k"))
