"""Profiles that follow a foreseen path give the intervals of those that fit each point anew."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ancova import Gamma, binomial, confint, glm
from ancova.models.glm.profiles import GeneralizedProfiler


@pytest.mark.parametrize(
    ("response", "family"),
    [("y", binomial), ("y", binomial("cloglog")), ("count", "quasipoisson"), ("size", Gamma("log"))],
)
def test_a_large_model_is_profiled_without_refitting(response, family, monkeypatch):
    random, n = np.random.default_rng(3), 2000
    d = pd.DataFrame({"g": random.integers(20, size=n).astype(str), "x": random.normal(9, 1, n)})
    d = d.assign(y=d.x + random.logistic(size=n) > 9, count=random.poisson(d.x), size=random.gamma(2, d.x))
    fit = glm(f"{response} ~ x + g", family, d, weights=random.integers(1, 4, n), epsilon=1e-12)
    refitting = GeneralizedProfiler(fit, by_score=False)
    refitting.always_refits = True
    expected = refitting.intervals([0, 1, 2], 0.95)
    monkeypatch.setattr(GeneralizedProfiler, "refitted", None)
    assert_allclose(confint(fit, [1, 2, 3]), expected, atol=1e-7)
