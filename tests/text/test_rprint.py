"""What rprint makes of Python's own kinds of objects."""

import pickle

import numpy as np
import pandas as pd
import pytest

from ancova import AncovaError, options, rprint
from ancova.text.numbers import UNDEFINED, format_numbers


@pytest.mark.parametrize(
    ("x", "text"),
    [
        (None, "NULL"),
        ([], "numeric(0)"),
        (100000, "[1] 100000"),
        (np.float32(0.5), "[1] 0.5"),
        (np.array(1e5), "[1] 1e+05"),
        (pd.Series({"lines": 1.5}), "lines \n  1.5 "),
        (range(3), "[1] 0 1 2"),
        ((1, 2.5, None), "[1] 1.0 2.5  NA"),
        (np.array([True, False]), "[1]  TRUE FALSE"),
        (pd.Series([1, None], dtype="Int64"), "[1]  1 NA"),
        (pd.Series(["a", None]), '[1] "a" NA '),
        (pd.Series([1.5, 2], index=[1, 2]), "  1   2 \n1.5 2.0 "),
        (pd.Index(["a"]), '[1] "a"'),
        (pd.Series(["b", None], dtype="category"), "[1] b    <NA>\nLevels: b"),
        (pd.DataFrame({"g": ["a", None], "n": [1, 20]}), "     g  n\n1    a  1\n2 <NA> 20"),
        (pd.DataFrame({"g": pd.Categorical([1, 2])}), "  g\n1 1\n2 2"),
        (pd.DataFrame(), "data frame with 0 columns and 0 rows"),
    ],
)
def test_prints_as_the_r_counterpart(x, text, capsys):
    rprint(x)
    assert capsys.readouterr().out == text + "\n"


def test_a_crosstab_has_the_names_of_its_variables(capsys):
    rprint(pd.crosstab(pd.Series(["female", "m", "m"], name="sex"), pd.Series(["no", "yes", "yes"], name="smoker")))
    assert capsys.readouterr().out == "        smoker\nsex      no yes\n  female  1   0\n  m       0   2\n"


def test_each_block_of_a_wide_crosstab_has_them(capsys):
    answers = pd.Series(["nooooooooo", "yessssssss", "yes"], name="s")
    with options(width=20):
        rprint(pd.crosstab(pd.Series(["a", "b", "b"], name="aaaa"), answers))
    assert capsys.readouterr().out.splitlines() == [
        *("    s", "aaaa nooooooooo yes", "   a          1   0", "   b          0   1"),
        *("    s", "aaaa yessssssss", "   a          0", "   b          1"),
    ]


@pytest.mark.parametrize("x", [np.zeros((2, 2, 2)), [[1], [2, 3]], object(), {"a": [1, 2]}])
def test_other_objects_are_refused(x):
    with pytest.raises(AncovaError, match="Use print"):
        rprint(x)


def test_bad_digits_are_refused():
    with pytest.raises(AncovaError, match="digits"):
        rprint(1.5, digits=0)


def test_undefined_stays_apart_from_missing_in_arrays_and_pickles():
    values = pickle.loads(pickle.dumps([UNDEFINED, np.nan]))
    assert format_numbers(np.array(values)) == ["NaN", " NA"]
