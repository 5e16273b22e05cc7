"""mmrm beside the same model on whole matrices, and beside the exact tests that it must reproduce."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from ancova import Anova, VarCorr, emmeans, lm, load_dataset, mmrm, model_matrix, pairs, predict, residuals, tidy
from ancova.models.mmrm.structures import STRUCTURES
from tests.models.mmrm.trials import FIXED, covariance_of, free_parameters, generalized_least_squares, term, trial

STEP = 1e-4


@pytest.mark.parametrize("reml", [True, False])
@pytest.mark.parametrize("structure", STRUCTURES)
def test_the_gradient_is_zero_and_the_curvature_gives_the_df(structure, reml):
    data = trial(subjects=26, missing=0.1)
    fit = mmrm(f"{FIXED} + {term(structure)}", data, "w", reml=reml)
    x, y = model_matrix(fit).to_numpy(), data["y"].to_numpy()
    estimates = free_parameters(structure, VarCorr(fit).to_numpy())

    def at(change):
        return generalized_least_squares(covariance_of(structure, estimates + change, data), x, y, reml)

    deviance, beta, covariance = at(0)
    assert_allclose([fit.deviance, *fit.beta], [deviance, *beta], rtol=1e-9)
    assert_allclose(fit.vcov(), covariance, atol=1e-10)
    steps = STEP * np.eye(len(estimates))
    assert_allclose([(at(step / 10)[0] - at(-step / 10)[0]) * 5 / STEP for step in steps], 0, atol=1e-5)
    hessian = np.array([[at(a + b)[0] - at(a - b)[0] - at(b - a)[0] + at(-a - b)[0] for a in steps] for b in steps])
    slopes = np.array([(at(step)[2] - at(-step)[2]).diagonal() for step in steps])
    dfs = covariance.diagonal() ** 2 / (slopes * np.linalg.solve(hessian, slopes)).sum(axis=0)
    assert_allclose(tidy(fit)["df"], dfs, rtol=1e-3)


def test_a_common_pattern_is_condensed_without_loss():
    data = trial(subjects=150, visits=3, missing=0.05)
    fit = mmrm(f"{FIXED} + time + us(visit | id)", data, "w")
    covariance = covariance_of("us", free_parameters("us", VarCorr(fit).to_numpy()), data)
    deviance, beta, _ = generalized_least_squares(covariance, model_matrix(fit).to_numpy(), data["y"].to_numpy(), True)
    assert len(fit.estimated.likelihood.parts[0].block.values) < 60
    assert_allclose([fit.deviance, *fit.beta], [deviance, *beta], rtol=1e-10)


@pytest.mark.parametrize("structure", ["us", "cs", "csh", "ar1h"])
@pytest.mark.parametrize("method", ["Kenward-Roger", "Satterthwaite"])
def test_two_visits_give_the_paired_t_test(structure, method):
    sleep = load_dataset("sleep")
    row = tidy(mmrm(f"extra ~ group + {structure}(group | ID)", sleep, method=method)).iloc[1]
    paired = stats.ttest_rel(sleep["extra"][10:], sleep["extra"][:10])
    assert_allclose(row[["std.error", "df"]].astype(float), [0.38896, 9], rtol=1e-5)
    assert row["p.value"] == pytest.approx(paired.pvalue, rel=1e-8)


def test_kenward_roger_gives_hotellings_test_on_complete_data():
    data = trial(subjects=12, missing=0)
    changes = np.diff(data["y"].to_numpy().reshape(12, 4), axis=1)
    t_squared = 12 * changes.mean(axis=0) @ np.linalg.solve(np.cov(changes.T), changes.mean(axis=0))
    row = Anova(mmrm("y ~ visit + us(visit | id)", data, method="Kenward-Roger")).to_frame().iloc[0]
    assert_allclose(row[["Df", "Res.Df", "F"]], [3, 9, t_squared * 9 / 33], rtol=1e-8)


def test_a_covariance_for_each_arm_gives_welchs_test():
    data = trial(missing=0)
    fit = mmrm("y ~ arm * visit + us(visit | arm/id)", data)
    row = pairs(emmeans(fit, "~ arm | visit")).to_frame().iloc[-1]
    last = data[data["visit"] == "v4"]
    welch = stats.ttest_ind(*(values for _, values in last.groupby("arm")["y"]), equal_var=False)
    assert_allclose([row["t.ratio"], row["df"]], [welch.statistic, welch.df], rtol=1e-8)


def test_one_visit_gives_the_linear_model():
    data = trial(visits=1)
    pd.testing.assert_frame_equal(
        tidy(mmrm("y ~ base + arm + us(visit | id)", data)).drop(columns="df"), tidy(lm("y ~ base + arm", data))
    )


def test_sp_exp_reaches_a_correlation_of_zero():
    data = trial(correlation=-0.6).assign(time=lambda d: d["visit"].cat.codes)
    fit = mmrm(f"{FIXED} + sp_exp(time | id)", data)
    assert VarCorr(fit).iloc[0, 1] == pytest.approx(0, abs=1e-9)
    assert_allclose(tidy(fit)["p.value"], tidy(lm(FIXED, data))["p.value"], rtol=1e-6)


def test_the_jackknife_leaves_out_one_subject_at_a_time():
    data = trial(subjects=15)
    fit = mmrm(f"{FIXED} + ar1(visit | id)", data, "w", vcov="Empirical-Jackknife")
    x, y = model_matrix(fit).to_numpy(), data["y"].to_numpy()
    covariance = covariance_of("ar1", free_parameters("ar1", VarCorr(fit).to_numpy()), data)
    kept = [(data["id"] != subject).to_numpy() for subject in data["id"].unique()]
    changes = np.array([generalized_least_squares(covariance[k][:, k], x[k], y[k], True)[1] for k in kept]) - fit.beta
    assert_allclose(fit.vcov(), changes.T @ changes, atol=1e-10)


@pytest.mark.parametrize("structure", ["us", "ar1", "sp_exp"])
def test_a_conditional_prediction_is_the_normal_distributions(structure):
    data = trial(missing=0).assign(y=lambda d: d["y"].mask(d.index % 7 == 2))
    fit = mmrm(f"{FIXED} + {term(structure)}", data, "w")
    new = data[:8]
    covariance = covariance_of(structure, free_parameters(structure, VarCorr(fit).to_numpy()), new)
    seen, x = new["y"].notna().to_numpy(), model_matrix("~ base + arm * visit", new).to_numpy()
    gain = covariance[2, seen] @ np.linalg.inv(covariance[seen][:, seen])
    function = x[2] - gain @ x[seen]
    mean, variance = function @ fit.beta + gain @ new["y"][seen], function @ fit.covariance @ function
    predicted = predict(fit, new[::-1], conditional=True, se_fit=True).sort_index()
    assert_allclose(predicted.loc[2], [mean, np.sqrt(variance)])
    assert_allclose(predicted[seen], np.column_stack([new["y"][seen], np.zeros(7)]))
    known_parameters = np.sqrt(variance + covariance[2, 2] - gain @ covariance[seen, 2])
    assert 1 < predict(fit, new, se_fit=True, interval="prediction").loc[2, "se"] / known_parameters < 1.05


@pytest.mark.parametrize("structure", ["us", "cs", "sp_exp"])
def test_scaled_residuals_follow_the_covariance(structure):
    data = trial(subjects=20, visits=6)
    fit = mmrm(f"{FIXED} + {term(structure)}", data.sample(frac=1, random_state=0), "w")
    covariance = covariance_of(structure, free_parameters(structure, VarCorr(fit).to_numpy()), data)
    raw, pearson, normalized = (residuals(fit, kind).sort_index() for kind in ("response", "pearson", "normalized"))
    assert_allclose(pearson, raw / np.sqrt(covariance.diagonal()))
    assert_allclose(normalized, np.linalg.solve(np.linalg.cholesky(covariance), raw))
