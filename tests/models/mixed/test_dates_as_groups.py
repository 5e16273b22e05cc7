"""Dates that name groups keep their look, though a model counts them in days."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ancova import AncovaError, fitted, lmer, load_dataset, ranef


@pytest.fixture(scope="module")
def data():
    data = load_dataset("sleepstudy")
    return data.assign(began=pd.Timestamp("2020-01-01") + pd.to_timedelta(data["Subject"].cat.codes, "D"))


@pytest.fixture(scope="module")
def fit(data):
    return lmer("Reaction ~ Days + (1 | began)", data)


def test_levels_are_labelled_as_dates(fit):
    assert ranef(fit)["began"].index[:2].tolist() == ["2020-01-01", "2020-01-02"]


@pytest.mark.parametrize("began", [pd.Timestamp("2020-01-01"), "2020-01-01"])
def test_new_data_finds_its_level_by_date_or_by_text(fit, data, began):
    assert_allclose(fit.predict(data.iloc[:1].assign(began=began)), fitted(fit).iloc[:1])


def test_a_new_level_is_named_as_a_date(fit, data):
    with pytest.raises(AncovaError, match="2021-01-01"):
        fit.predict(data.iloc[:1].assign(began=pd.Timestamp("2021-01-01")))
