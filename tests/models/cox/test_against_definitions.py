"""The running sums and radix counts give what the textbook's loops over events and pairs give."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ancova import cox_zph, coxph, model_matrix
from ancova.models.cox import partial_likelihood
from ancova.numerics import factored, sorted_runs


def sample(seed, n, grain):
    random = np.random.default_rng(seed)
    x = random.normal(size=n).round(seed % 3 * 4)
    stop = np.ceil(random.exponential(np.exp(-x / 2)) * grain) + 1
    return pd.DataFrame(
        {
            "start": np.floor(stop * random.random(n) * random.integers(2, size=n)),
            "stop": stop,
            "event": random.random(n) < 0.7,
            "x": x,
            "g": random.choice(list("abc"), n),
            "s": np.where(random.random(n) < 0.5, 0, random.integers(1, 30, n)),
            "w": random.integers(1, 4, n) if seed % 2 else np.ones(n),
        }
    )


def fit_and_data(seed, grain, is_stratified, has_entry):
    data = sample(seed, 300, grain)
    formula = f"Surv({'start, ' * has_entry}stop, event) ~ x + g{' + strata(s)' * is_stratified}"
    fit = coxph(formula, data, weights="w", ties="breslow" if seed == 2 else "efron")
    return fit, data.assign(s=data.s * is_stratified, start=data.start * has_entry)


def by_definition(data, matrix, beta, is_efron):
    """The log-likelihood, the score and the information, one event at a time."""
    weights, predictor = data.w.to_numpy(), matrix @ beta
    value, score, information = 0, 0, 0
    for (stratum, time), events in data[data.event].groupby(["s", "stop"]):
        at_risk = ((data.s == stratum) & (data.start < time) & (data.stop >= time)).to_numpy()
        dies = data.index.isin(events.index)
        value, score = value + weights[dies] @ predictor[dies], score + weights[dies] @ matrix[dies]
        for turn in range(len(events)):
            risks = weights * np.exp(predictor) * (at_risk - dies * is_efron * turn / len(events))
            share = weights[dies].mean()
            value -= share * np.log(risks.sum())
            score = score - share * np.average(matrix, axis=0, weights=risks)
            information = information + share * np.cov(matrix.T, aweights=risks, bias=True)
    return value, score, information


CASES = pytest.mark.parametrize(
    ("seed", "grain", "is_stratified", "has_entry"),
    [(0, 3, 0, 0), (1, 1e5, 0, 0), (2, 10, 1, 0), (3, 10, 1, 1), (4, 1e5, 0, 1), (5, 1e5, 1, 0), (6, 5, 0, 1)],
)


@CASES
def test_likelihood(seed, grain, is_stratified, has_entry):
    fit, data = fit_and_data(seed, grain, is_stratified, has_entry)
    value, score, information = by_definition(data, model_matrix(fit).to_numpy(), fit.beta, seed != 2)
    assert fit.log_likelihood == pytest.approx(value, rel=1e-12)
    assert_allclose(score, 0, atol=1e-5)
    assert_allclose(fit.vcov(), np.linalg.inv(information), rtol=1e-9)


@CASES
def test_concordance(seed, grain, is_stratified, has_entry):
    fit, data = fit_and_data(seed, grain, is_stratified, has_entry)
    start, stop, event, stratum, weights = (data[name].to_numpy() for name in ("start", "stop", "event", "s", "w"))
    risk = fit.fitted().to_numpy().round(12)
    outlives = (stop > stop[:, None]) | ((stop == stop[:, None]) & ~event)
    is_pair = event[:, None] & outlives & (start < stop[:, None]) & (stratum == stratum[:, None])
    pairs = is_pair * np.outer(weights, weights)
    credit = (np.sign(risk[:, None] - risk) + 1) / 2
    expected = (pairs * credit).sum() / pairs.sum()
    excess = pairs * (credit - expected) / pairs.sum()
    assert_allclose(fit.concordance, [expected, np.linalg.norm(excess.sum(axis=0) + excess.sum(axis=1))])


@pytest.mark.parametrize("has_entry", [0, 1])
def test_dfbeta_is_the_derivative_by_a_weight(has_entry):
    fit, data = fit_and_data(1, 5, 1, has_entry)
    for row in (0, 1, 2):
        nudged = coxph(fit.formula, data, weights=data.w * np.where(data.index == row, 1 + 1e-5, 1), ties="breslow")
        plain = coxph(fit.formula, data, weights="w", ties="breslow")
        assert_allclose((nudged.beta - plain.beta) / 1e-5, plain.residuals("dfbeta").loc[row], rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize("most_held", [0, 10**9])
def test_blocks_do_not_matter(monkeypatch, most_held):
    data = sample(1, 600, 200)

    def results():
        fit = coxph("Surv(start, stop, event) ~ x + g + strata(s > 9)", data, cluster="s")
        test, expected = cox_zph(fit), fit.predict(type="expected", se_fit=True)
        return fit.vcov(), fit.summary().robscore, fit.residuals("score"), test.table, test.y, expected.se_fit

    whole = results()
    monkeypatch.setattr(factored, "BLOCK_NUMBERS", 8)
    monkeypatch.setattr(factored, "MIN_BLOCK_ROWS", 7)
    monkeypatch.setattr(sorted_runs, "SHORT_SUM", 5)
    monkeypatch.setattr(sorted_runs, "SAMPLE", 100)
    monkeypatch.setattr(partial_likelihood, "MAX_HELD", most_held)
    for got, expected in zip(results(), whole):
        assert_allclose(got, expected, rtol=1e-7, atol=1e-10)


def test_row_order_and_units_do_not_matter():
    data, formula = sample(1, 400, 10), "Surv(stop, event) ~ x + g + strata(s)"
    other = data.sample(frac=1, random_state=0).assign(x=lambda d: (d.x + 1e4) * 1e9, stop=lambda d: d.stop**2)
    first, second = coxph(formula, data), coxph(formula, other)
    assert_allclose(second.beta * [1e9, 1, 1], first.beta, rtol=1e-8)
    assert_allclose(second.glance(), first.glance(), rtol=1e-7)


def test_one_stratum_does_not_swamp_another():
    data, formula = sample(1, 400, 10), "Surv(stop, event) ~ x + strata(s)"
    assert_allclose(coxph(formula + " + offset(-200 * (s > 0))", data).beta, coxph(formula, data).beta, rtol=1e-9)


def test_strata_far_apart_do_not_overflow():
    data, formula = sample(1, 400, 10), "Surv(stop, event) ~ x:strata(g)"
    near, far = coxph(formula, data), coxph(formula, data.assign(x=data.x + 1e4))
    assert_allclose(far.beta, near.beta, rtol=1e-6)
    assert_allclose(far.predict(data.assign(x=data.x + 1e4), "survival"), near.predict(data, "survival"), rtol=1e-5)


def test_split_rows_give_the_same_fit_whatever_the_level_of_each_period():
    data = sample(1, 200, 5).assign(id=np.arange(200))
    split = data.merge(pd.DataFrame({"cut": np.arange(0, data.stop.max(), 3)}), how="cross").query("cut < stop")
    whole = coxph("Surv(stop, event) ~ x", data, robust=True)
    parts = coxph("Surv(cut, pmin(stop, cut + 3), event & stop <= cut + 3) ~ I(x + 40 * cut)", split, cluster="id")
    assert_allclose(
        parts.glance(), whole.glance().assign(n=len(split), **parts.glance().filter(like="r.squared")), 1e-6
    )
    assert_allclose(parts.residuals(collapse=True), whole.residuals(), atol=1e-7)


@pytest.mark.parametrize("outlier", [40, 150, 600])
def test_a_huge_risk_that_enters_late_takes_no_digits_from_the_rest(outlier):
    data = sample(4, 300, 1e5).assign(s=0)
    row = data[data.event].stop.sort_values().index[100]
    data.loc[row, ["start", "x"]] = data.stop[row] - 1, outlier
    fit = coxph("Surv(start, stop, event) ~ x + g", data)
    value, score, information = by_definition(data, model_matrix(fit).to_numpy(), fit.beta, True)
    assert fit.log_likelihood == pytest.approx(value, rel=1e-12)
    assert_allclose(score, 0, atol=1e-5)
    assert_allclose(fit.vcov(), np.linalg.inv(information), rtol=1e-8)
    assert_allclose(fit.residuals("score").sum(), 0, atol=1e-5)
    assert_allclose(fit.predict(data, type="expected"), data.event - fit.residuals(), atol=1e-9)


def test_a_covariate_that_rises_with_time_moves_only_the_baseline_hazard():
    periods = pd.concat([sample(seed, 100, 1e5).assign(period=seed) for seed in (1, 2)], ignore_index=True)
    periods[["start", "stop"]] += 1e7 * periods[["period"]].to_numpy()
    data = periods.assign(x=periods.x + 150 * periods.period)
    fit, plain = (coxph("Surv(start, stop, event) ~ x", each) for each in (data, periods))
    got, expected = fit.predict(data, "expected", True), plain.predict(periods, "expected", True)
    assert_allclose([got.fit, got.se_fit], [expected.fit, expected.se_fit], rtol=1e-7, atol=1e-12)
