import pickle

import numpy as np
import pytest
from scipy import integrate, stats

import ancova as A

KNOWN = [
    (A.power_t_test, {"n": 12, "delta": 2, "sd": 1.5}),
    (A.power_prop_test, {"n": 60, "p1": 0.2, "p2": 0.45}),
    (A.power_anova_test, {"groups": 4, "n": 6, "between_var": 1, "within_var": 3}),
    (A.pwr_t_test, {"n": 30, "d": 0.4}),
    (A.pwr_anova_test, {"k": 5, "n": 20, "f": 0.25}),
    (A.pwr_f2_test, {"u": 6, "v": 50, "f2": 0.15}),
]


@pytest.mark.parametrize(("function", "known"), KNOWN)
def test_each_quantity_is_recovered_from_the_power(function, known):
    known = {**known, "sig_level": 0.02}
    power = function(**known).power
    for name, value in known.items():
        assert getattr(function(**{**known, name: None}, power=power), name) == pytest.approx(value, rel=1e-6)


def test_a_test_for_less_is_solved_for_a_negative_effect():
    assert A.pwr_t_test(n=20, power=0.8, alternative="less").d == pytest.approx(-0.80068, abs=1e-4)


@pytest.mark.parametrize("sizes", [[8, 8, 8], [4, 6, 14]])
def test_the_power_of_ancova_is_the_share_of_simulated_rejections(sizes):
    random, repeats, means, covariates = np.random.default_rng(1), 20_000, np.array([0, 0.5, 1.5]), 6
    groups = np.repeat(np.eye(3), sizes, axis=0)
    draws = random.normal(size=(repeats, 24, covariates + 1))
    draws[:, :, -1] += groups @ means

    def rss(columns):
        whole = np.concatenate([np.broadcast_to(columns, (repeats, *columns.shape)), draws], axis=2)
        return np.linalg.qr(whole, mode="r")[:, -1, -1] ** 2

    df = 24 - 3 - covariates
    f = (rss(np.ones((24, 1))) / rss(groups) - 1) * df / 2
    power = A.power_ancova(n=sizes, mu=means, nr_covs=covariates).power
    assert power == pytest.approx(np.mean(f > stats.f.isf(0.05, 2, df)), abs=0.01)


def test_ancova_is_solved_for_the_size_and_is_anova_without_covariates():
    assert A.power_ancova(mu=[0, 0.5, 1.5], nr_covs=6, power=0.55172).n == pytest.approx(8, abs=1e-3)
    plain = A.power_anova_test(groups=2, n=9, between_var=0.5, within_var=2).power
    assert A.power_ancova(n=9, mu=[0, 1], var=2, nr_covs=0).power == pytest.approx(plain)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: A.power_prop_test(n=30, p1=0.9, power=0.8), "No p2 gives a power of 0.8.*lower"),
        (lambda: A.power_t_test(delta=0, power=0.8), "No n gives"),
        (lambda: A.power_t_test(n=20, power=0.01), "No delta gives.*higher"),
        (lambda: A.power_t_test(n=20, delta=1, power=0.5), "all are given"),
        (lambda: A.power_t_test(delta=1, power=80), "power must be a number between 0 and 1"),
        (lambda: A.power_ancova(n=2, mu=[0, 1], nr_covs=3), "n must be a number above 2.5"),
        (lambda: A.power_ancova(n=[5, 6, 7], mu=[0, 1]), "one for each of the 2"),
    ],
)
def test_what_has_no_answer_is_refused(call, words):
    with pytest.raises(A.AncovaError, match=words):
        call()


def test_a_result_pickles():
    result = A.power_t_test(n=[10, 20], delta=1)
    assert pickle.loads(pickle.dumps(result)).to_frame().equals(result.to_frame())


def test_a_far_tail_keeps_its_digits():
    """R's noncentral t is good to 1e-12 alone, and gives 1.182272e-09 here."""
    bound = stats.t.isf(0.05, 19)
    tail = integrate.quad(
        lambda v: stats.chi2.pdf(v, 19) * stats.norm.sf(bound * np.sqrt(v / 19) + np.sqrt(20)), 0, 100, epsabs=0
    )[0]
    power = A.power_t_test(n=20, delta=-1, type="paired", alternative="one.sided").power
    assert power == pytest.approx(tail, rel=1e-6, abs=0)
