"""A sandwich must not make a coefficient that is on its way to infinity look precise."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from ancova import AncovaWarning, binomial, coeftest, coxph, emmeans, glm, pairs, summary, vcov, vcovCL, vcovHC

FAMILIES = ["binomial", binomial("probit"), binomial("cloglog"), "quasibinomial", "poisson", "quasipoisson"]
FINITE = ["gb", "x"]


def study(n=200):
    """Groups c and d have three rows each, and no events."""
    rng = np.random.default_rng(1)
    group = np.concatenate([rng.choice(["a", "b"], n - 6), list("cccddd")])
    event = rng.binomial(1, 0.4, n) * np.isin(group, ["a", "b"])
    columns = {"x": rng.normal(size=n), "time": rng.exponential(size=n), "w": rng.uniform(0.5, 2, n)}
    return pd.DataFrame({"g": group, "event": event, "site": rng.integers(30, size=n), **columns})


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("robust", ["HC0", "HC3", "~ site"])
def test_groups_without_events_are_not_significant(family, robust):
    fit = glm("event ~ g + x", data=study(), family=family)
    assert (coeftest(fit, vcov_=robust).to_frame().iloc[:, 3][["gc", "gd"]] > 0.9).all()


@pytest.mark.parametrize("family", FAMILIES)
def test_the_other_errors_are_those_of_the_other_rows(family):
    data = study()
    whole, rest = (vcovHC(glm("event ~ g + x", data=rows, family=family), "HC0") for rows in (data, data[:-6]))
    assert whole.loc[FINITE, FINITE].to_numpy() == pytest.approx(rest.loc[FINITE, FINITE].to_numpy(), rel=2e-3)


def test_two_such_groups_do_not_differ_by_a_known_amount():
    fit = glm("event ~ g + x", data=study(), family="poisson")
    errors = pairs(emmeans(fit, "g", vcov_="HC0")).to_frame().set_index("contrast")["SE"]
    assert errors["a - b"] < 1
    assert (errors.drop("a - b") > 100).all()


def test_many_rows_stop_the_iterations_early_and_change_nothing():
    fit = glm("event ~ g + x", data=study(300_000), family="binomial")
    assert (coeftest(fit, vcov_="HC0").to_frame().iloc[:, 3][["gc", "gd"]] > 0.3).all()


def test_partitions_agree():
    data = study()
    whole, parted = (glm("event ~ g + x", data=rows, family="poisson") for rows in (data, dd.from_pandas(data, 3)))
    assert np.diag(vcovCL(parted, "~ site")) == pytest.approx(np.diag(vcovCL(whole, "~ site")), rel=1e-4)


def test_a_coefficient_of_zero_is_not_taken_for_infinite():
    data = pd.DataFrame({"g": list("aaaabbbb"), "event": [0, 0, 0, 1] * 2})
    assert vcovHC(glm("event ~ g", data=data, family="binomial"), "HC0").iloc[1, 1] == pytest.approx(8 / 3, rel=1e-3)


@pytest.mark.parametrize("arguments", [{"weights": "w"}, {"cluster": "site"}])
def test_cox_groups_without_events_are_not_significant(arguments):
    data = study()
    with pytest.warns(AncovaWarning, match="infinite"):
        fit = coxph("Surv(time, event) ~ g + x", data, **arguments)
    assert (summary(fit).coefficients["Pr(>|z|)"][["gc", "gd"]] > 0.9).all()
    assert summary(fit).waldtest["pvalue"] > 0.05
    rest = vcov(coxph("Surv(time, event) ~ g + x", data[:-6], **arguments))
    assert vcov(fit).loc[FINITE, FINITE].to_numpy() == pytest.approx(rest.to_numpy(), rel=1e-5)
