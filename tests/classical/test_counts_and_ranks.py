import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ancova as A

pytestmark = pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")


@pytest.mark.parametrize("seed", range(8))
def test_fishers_p_is_the_sum_over_all_tables(seed):
    table = np.random.default_rng(seed).integers(1, 3 + seed % 2, (3, 3))
    rows, columns = table.sum(axis=1), table.sum(axis=0)
    chances = []
    for corner in itertools.product(range(rows.max() + 1), repeat=4):
        top = np.reshape(corner, (2, 2))
        top = np.column_stack([top, rows[:2] - top.sum(axis=1)])
        other = np.vstack([top, columns - top.sum(axis=0)])
        if other.min() >= 0:
            chances.append(1 / math.prod(map(math.factorial, other.ravel())))
    own = 1 / math.prod(map(math.factorial, table.ravel()))
    exact = sum(chance for chance in chances if chance <= own * (1 + 1e-9)) / sum(chances)
    assert A.fisher_test(table).p_value == pytest.approx(exact, rel=1e-9)


def test_a_tiny_exact_p_keeps_its_digits():
    exact = 6 * math.factorial(30) ** 3 / math.factorial(90)
    assert A.fisher_test(30 * np.eye(3)).p_value == pytest.approx(exact, rel=1e-9, abs=0)


def test_simulated_p_values_are_near_the_exact_ones():
    table = [[5, 2, 1], [2, 6, 3], [1, 2, 7]]
    simulated = A.fisher_test(table, simulate_p_value=True, B=20_000, seed=1)
    assert simulated.p_value == pytest.approx(A.fisher_test(table).p_value, abs=0.005)
    assert "based on 20000 replicates" in simulated.method
    assert A.chisq_test([3, 9], simulate_p_value=True, B=20_000, seed=1).p_value == pytest.approx(0.146, abs=0.01)


def test_a_large_odds_ratio_is_the_root_where_rs_search_stops_far_from_it():
    table = [[500, 2], [3, 400]]
    exact, test = stats.contingency.odds_ratio(table), A.fisher_test(table)
    assert [test.estimate, *test.conf_int] == pytest.approx([exact.statistic, *exact.confidence_interval()], rel=0.01)


def test_wilcoxons_interval_holds_in_any_units():
    x, y = np.random.default_rng(2).normal([[0], [1]], size=(2, 61))
    usual, tiny = (A.wilcox_test(x * unit, y * unit, conf_int=True) for unit in (1, 1e-6))
    assert np.array([tiny.estimate, *tiny.conf_int]) * 1e6 == pytest.approx([usual.estimate, *usual.conf_int], abs=1e-3)


def test_mcnemar_pairs_categories_by_their_labels():
    table = pd.DataFrame([[30, 5], [15, 40]], ["no", "yes"], ["no", "yes"])
    assert A.mcnemar_test(table[["yes", "no"]]).statistic == A.mcnemar_test(table).statistic == 81 / 20


def test_the_bootstrap_of_durbin_watson_is_near_the_exact_test():
    fit = A.lm("mpg ~ wt + hp", A.load_dataset("mtcars"))
    test = A.durbinWatsonTest(fit, reps=20_000, method="normal", alternative="positive", seed=1)
    assert test.p[0] == pytest.approx(A.dwtest(fit).p_value, abs=0.004)
    assert str(test).splitlines()[::2] == [
        " lag Autocorrelation D-W Statistic p-value",
        " Alternative hypothesis: rho > 0",
    ]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: A.fisher_test(np.full((6, 6), 40)), "simulate_p_value"),
        (lambda: A.wilcox_test(np.arange(400), np.arange(400) + 0.5, exact=True), "exact=False"),
        (lambda: A.chisq_test([[0.2, 0.3], [0.1, 0.4]]), "whole counts"),
        (lambda: A.chisq_test(pd.DataFrame([[1, 2, 3], [4, 5, 9], [5, 7, 12]])), "totals"),
        (lambda: A.chisq_test([[1, 2], [0, 0]]), "no counts"),
        (lambda: A.chisq_test([1, 2], p=[0.5, 0.6]), "sum to 1"),
        (lambda: A.prop_test([1, 2, 3], [9, 9, 9], alternative="less"), "one-sided"),
        (lambda: A.chisq_test({"a": 1, "b": 2}, p={"a": 0.4, "c": 0.6}), "labels"),
        (lambda: A.cohens_d([1, 2, 4, 8], [0, 1, 0, 1]), "groups"),
        (lambda: A.binom_test(5, 3), "at least"),
        (lambda: A.wilcox_test([1, 1, 0], conf_int=True), "do not vary"),
        (lambda: A.cohens_d([1, 2, 4, 8], list("abab"), paired=True), "pairs"),
    ],
)
def test_what_has_no_answer_is_refused(call, words):
    with pytest.raises(A.AncovaError, match=words):
        call()


def test_friedmans_formula_takes_no_second_set_of_blocks():
    data = {"y": [1, 2, 4, 3], "treatment": list("abab"), "block": list("uuvv")}
    with pytest.raises(A.AncovaError, match="blocks goes with vectors"):
        A.friedman_test("y ~ treatment | block", data, blocks=list("uvvu"))


def test_a_sparse_table_gets_rs_exact_p():
    table = [
        [3, 0, 1, 2, 0, 4, 1],
        [0, 2, 0, 1, 3, 0, 2],
        [1, 1, 4, 0, 2, 1, 0],
        [2, 0, 0, 5, 1, 2, 1],
        [0, 3, 1, 1, 0, 2, 4],
    ]
    assert A.fisher_test(table).p_value == pytest.approx(0.00539901558595, rel=1e-7)


def test_digits_rank_ties_values_that_round_alike():
    test = A.wilcox_test([0.3, 0.1 + 0.2, 1234.5, -1234.4, -0.3, 2e-7], digits_rank=3)
    assert (test.statistic, test.p_value) == pytest.approx((12.5, 0.74980507273))
