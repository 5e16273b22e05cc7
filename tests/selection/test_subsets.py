import itertools
import warnings

import numpy as np
import pandas as pd
import pytest

from ancova import AncovaError, AncovaWarning, load_dataset, regsubsets

# As R prints it at the console.
SUMMARY = """\
Subset selection object
Call: regsubsets.formula(mpg ~ wt + hp + qsec, data = mtcars, nbest = 2)
3 Variables  (and intercept)
     Forced in Forced out
wt       FALSE      FALSE
hp       FALSE      FALSE
qsec     FALSE      FALSE
2 subsets of each size up to 3
Selection Algorithm: exhaustive
         wt  hp  qsec
1  ( 1 ) "*" " " " " |
1  ( 2 ) " " "*" " " |
2  ( 1 ) "*" "*" " " |
2  ( 2 ) "*" " " "*" |
3  ( 1 ) "*" "*" "*" |"""


def frame(columns, response):
    return pd.DataFrame(columns).add_prefix("x").assign(y=response)


def best_by_enumeration(columns, response, size, count):
    found = []
    for subset in itertools.combinations(range(columns.shape[1]), size):
        chosen = columns[:, subset] - columns[:, subset].mean(axis=0)
        chosen /= np.linalg.norm(chosen, axis=0)
        solution, _, rank, _ = np.linalg.lstsq(chosen, response - response.mean(), rcond=1e-9)
        if rank == size:
            found.append(np.sum((response - response.mean() - chosen @ solution) ** 2))
    return sorted(found)[:count]


@pytest.mark.parametrize("kind", ["plain", "correlated", "odd scales", "aliased", "wide"])
@pytest.mark.parametrize("seed", range(3))
def test_branch_and_bound_finds_what_enumeration_finds(kind, seed):
    generator = np.random.default_rng(seed)
    n = 8 if kind == "wide" else 40
    columns = generator.normal(size=(n, 9))
    if kind == "correlated":
        columns = columns * 1e-5 + generator.normal(size=(n, 1))
    if kind == "aliased":
        columns[:, 3], columns[:, 8] = columns[:, 0] - columns[:, 1], columns[:, 2] + columns[:, 4]
    response = columns[:, :3].sum(axis=1) + generator.normal(size=n)
    if kind == "odd scales":
        columns *= 10.0 ** generator.integers(-8, 12, 9)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", AncovaWarning)
        found = regsubsets("y ~ .", frame(columns, response), nbest=3, nvmax=5).summary()
    expected = [rss for size in range(1, 6) for rss in best_by_enumeration(columns, response, size, 3)]
    np.testing.assert_allclose(found.rss, expected, rtol=1e-6)


def test_summary_prints_as_in_r():
    mtcars = load_dataset("mtcars")
    found = regsubsets("mpg ~ wt + hp + qsec", mtcars, nbest=2).summary()
    assert str(found) == SUMMARY.replace("|", "")
    assert found.to_frame()["variables"].tolist()[1:3] == ["hp", "wt + hp"]


def test_forced_variables_are_flagged_by_their_own_names():
    lines = str(regsubsets("mpg ~ wt + hp + qsec", load_dataset("mtcars"), force_in="hp", force_out=1)).split("\n")
    assert [line.split() for line in lines[-5:-2]] == [
        ["hp", "TRUE", "FALSE"],
        ["qsec", "FALSE", "FALSE"],
        ["wt", "FALSE", "TRUE"],
    ]


def test_a_formula_without_intercept_keeps_its_first_variable():
    mtcars = load_dataset("mtcars")
    assert list(regsubsets("mpg ~ wt + hp - 1", mtcars).summary().which.columns) == ["wt", "hp"]


def test_a_hopeless_search_is_refused_and_the_alternatives_run():
    generator = np.random.default_rng(0)
    data = frame(generator.normal(size=(300, 90)), generator.normal(size=300))
    with pytest.raises(AncovaError, match=r'method="forward".*really_big'):
        regsubsets("y ~ .", data, nvmax=30)
    assert len(regsubsets("y ~ .", data, nvmax=30, method="forward").models) == 30
    assert len(regsubsets("y ~ .", data, nvmax=2).models) == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"nbest": 0}, "nbest must be"),
        ({"nvmax": "all"}, "nvmax must be"),
        ({"force_in": "wgt"}, "Did you mean 'wt'"),
        ({"force_out": 7}, "Unknown column"),
        ({"force_in": 1, "force_out": "wt"}, "both in and out"),
        ({"force_in": [1, 2, 3]}, "nothing to select"),
        ({"method": "seqrep"}, "Unknown method"),
    ],
)
def test_bad_arguments_are_named(arguments, words):
    with pytest.raises(AncovaError, match=words):
        regsubsets("mpg ~ wt + hp + qsec", load_dataset("mtcars"), **arguments)
