"""What is computed for each row must not cost a whole model matrix."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from ancova import glm, hatvalues, lm, predict, vcovHC

ROWS = 60_000
NUMERIC = [f"x{i}" for i in range(80)]
MODELS = {
    "factors": lambda d: lm("y ~ g * x0 + x1", d, weights="w"),
    "numbers": lambda d: lm("y ~ " + " + ".join(NUMERIC), d),
    "aliased": lambda d: lm("y ~ g * x0 + I(2 * x0)", d),
    "glm": lambda d: glm("y > 0 ~ g * x0 + x1", "binomial", d),
}
CALLS = {
    "predict": lambda fit, d: predict(fit, d, **({"se_fit": True} if hasattr(fit, "iter") else {"interval": "conf"})),
    "hatvalues": lambda fit, _: hatvalues(fit),
    "vcovHC": lambda fit, _: vcovHC(fit),
}


@pytest.fixture(scope="module", params=MODELS)
def fit_and_data(request):
    random = np.random.default_rng(1)
    data = pd.DataFrame({name: random.normal(size=ROWS) for name in ("y", *NUMERIC)})
    data = data.assign(g=pd.Categorical(random.integers(40, size=ROWS)), w=random.uniform(1, 2, ROWS))
    return MODELS[request.param](data), data


@pytest.mark.parametrize("call", CALLS)
def test_no_model_matrix_is_built(fit_and_data, call):
    fit, data = fit_and_data
    tracemalloc.start()
    try:
        CALLS[call](fit, data)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * ROWS * len(fit.beta) / 3
