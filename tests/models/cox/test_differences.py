"""Where a Cox model departs from R, which would lose rows or give a wrong number."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ancova import AncovaError, add1, coxph, drop1, load_dataset

LUNG = load_dataset("lung")


@pytest.mark.parametrize("status", ["ph.ecog %% 3", "2 * (status - 1)", "status + 1", "2 * status - 3", "status / 2"])
def test_other_status_codes_are_refused(status):
    with pytest.raises(AncovaError, match=r"the status must be 0/1, 1/2 or true/false.*status == "):
        coxph(f"Surv(time, {status}) ~ age", LUNG)


def test_intervals_that_end_before_they_start_are_refused():
    with pytest.raises(AncovaError, match=r"Stop time must be > start time, and in 19 row"):
        coxph("Surv(age, time, status) ~ sex", LUNG)


@pytest.mark.parametrize("time", ["time * 1e-12", "time + 1.7e9"])
def test_ties_do_not_depend_on_the_unit_or_origin_of_time(time):
    assert_allclose(coxph(f"Surv({time}, status) ~ age", LUNG).beta, coxph("Surv(time, status) ~ age", LUNG).beta)


def test_the_error_of_a_risk_is_the_delta_method():
    fit = coxph("Surv(time, status) ~ age + sex", LUNG)
    logs, risks = (fit.predict(type=kind, se_fit=True) for kind in ("lp", "risk"))
    assert_allclose(risks.se_fit, np.exp(logs.fit) * logs.se_fit)


def test_the_error_of_events_expected_after_a_late_entry():
    """Breslow's increments d / S0 have the variance d / S0^2, and the slope (x - mean at risk) d / S0."""
    data = LUNG.assign(start=LUNG.age / 20)
    fit = coxph("Surv(start, time, status) ~ age", data, ties="breslow")
    start, stop, age = 200, 400, 50
    risks, variance, slope = np.exp(fit.beta[0] * (data.age - age)), 0, 0
    for time in data.time[(data.status == 2) & (data.time > start) & (data.time <= stop)]:
        at_risk = risks[data.time >= time]
        variance += 1 / at_risk.sum() ** 2
        slope += (age - np.average(data.age[at_risk.index], weights=at_risk)) / at_risk.sum()
    new = {"start": [start], "time": [stop], "status": [1], "age": [age]}
    expected = np.sqrt(variance + slope**2 * fit.covariance[0, 0])
    assert_allclose(fit.predict(new, "expected", se_fit=True).se_fit, expected)


def test_likelihood_ratio_tests_of_single_terms_do_not_ignore_clusters():
    fit = coxph("Surv(time, status) ~ age", LUNG, cluster="inst")
    assert list(drop1(fit).to_frame().columns) == ["Df", "AIC"]
    for call in (lambda: drop1(fit, test="Chisq"), lambda: add1(fit, "~ . + sex", test="Chisq")):
        with pytest.raises(AncovaError, match="Wald"):
            call()
