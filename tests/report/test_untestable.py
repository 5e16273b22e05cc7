"""What the report leaves out or refuses, where a test would mislead."""

import numpy as np
import pandas as pd
import pytest

from ancova import AncovaError, ancova


@pytest.fixture
def d():
    random = np.random.default_rng(0)
    d = pd.DataFrame({"school": np.arange(240) // 12, "arm": ["a", "b"] * 120, "dose": list("abcdef") * 40})
    d["region"] = d.school.map(lambda school: {0: "north", 1: "south"}.get(school, "west"))
    d["count"] = random.poisson(2, 240) * (d.dose != "f")
    return d.assign(site=d.school // 5, x=random.normal(size=240), y=random.normal(size=240) + np.sin(d.school))


def test_a_second_factor_needs_clusters_too(d):
    with pytest.raises(AncovaError, match=r'group of region lies within one school.*compare="arm"'):
        ancova("y ~ arm + region + x", d, cluster="school")
    report = ancova("y ~ arm + region + x", d, cluster="school", compare="arm", slopes="equal")
    assert report.table["Pr(>F)"][:3].isna().tolist() == [False, True, False]
    assert "too few clusters" in str(report)
    assert all(check.passed is not False for check in report.checks.values())  # nor has region:x a test


def test_a_factor_needs_fewer_coefficients_than_there_are_clusters(d):
    with pytest.raises(AncovaError, match="the 4 clusters of site are too few"):
        ancova("y ~ dose + x", d, cluster="site")
    table = ancova("y ~ half + dose", d.assign(half=d.x > 0), cluster="site", compare="half").table
    assert table["Df"]["dose"] == 5
    assert np.isnan(table["Pr(>F)"]["dose"])


def test_a_level_without_events_has_no_wald_test(d):
    report = ancova("count ~ dose + x", d, family="poisson")
    assert np.isnan(report.tests["dose"].p_value)
    assert report.tests["x"].p_value > 0


def test_among_several_outcomes_no_group_drops_out_of_the_test_in_silence(d):
    with pytest.raises(AncovaError, match=r"outcome any: .* never varies where dose is f"):
        ancova("cbind(any, y) ~ dose + x", d.assign(any=d["count"] > 1))
    gap = d[(d.dose != "f") | (d.site != 0)]
    assert "could not be estimated" in ancova("cbind(x, y) ~ dose * factor(site)", gap).text
