from pathlib import Path

import pandas as pd
import pytest

from ancova import AncovaError, load_dataset
from ancova.data.bundled import catalog
from tests.support.transcripts import load


@pytest.mark.parametrize("name", catalog())
def test_holds_the_data_that_r_was_given(name):
    expected = load(name)
    if name == "teengamb":
        expected["sex"] = pd.Categorical(expected["sex"].map({0: "Male", 1: "Female"}))
    frame = load_dataset(name)
    pd.testing.assert_frame_equal(frame.set_axis(expected.index), expected, check_exact=True)
    assert frame.attrs["name"] == name


@pytest.mark.parametrize(
    ("name", "first"), [("iris", 1), ("mtcars", "Mazda RX4"), ("swiss", "Courtelary"), ("birthwt", 85)]
)
def test_rows_have_the_labels_of_r(name, first):
    assert load_dataset(name).index[0] == first


def test_a_change_does_not_reach_the_next_call():
    changed = load_dataset("clot")
    changed.loc[1, "time"] = 0
    changed.attrs["name"] = "mine"
    assert load_dataset("clot").loc[1, "time"] == 118
    assert load_dataset("clot").attrs["name"] == "clot"


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(AncovaError, match="Did you mean 'ToothGrowth'"):
        load_dataset("toothgrowth")


@pytest.mark.parametrize("name", catalog())
def test_the_manual_gives_the_credit(name):
    manual = (Path(__file__).parents[2] / "docs" / "datasets.md").read_text(encoding="utf-8")
    assert f"| {catalog()[name]['study']} | {catalog()[name]['package']} |" in manual
