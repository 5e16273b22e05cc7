"""A fit to a Dask frame gives the answers of a fit in memory."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ancova
from ancova import glm, lm, poisson

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")

FOR_ANY = {
    "hatvalues": ancova.hatvalues,
    "dfbetas": ancova.dfbetas,
    "augment": lambda fit: ancova.augment(fit)[[".fitted", ".hat", ".sigma"]],
    "outlierTest": lambda fit: ancova.outlierTest(fit, 20).to_frame().reset_index(),
    "vcovHC": lambda fit: ancova.vcovHC(fit, "HC5"),
    "vcovCL": lambda fit: ancova.vcovCL(fit, "~ id + a + count", multi0=True),
}
FOR_LINEAR = {
    "ncvTest": lambda fit: ancova.ncvTest(fit, "~ z").p,
    "bptest": lambda fit: ancova.bptest(fit).p_value,
    "dwtest": lambda fit: [ancova.dwtest(fit, exact=exact).p_value for exact in (True, False)],
}


def check(data, model, measure):
    data.loc[3, "x"] = np.nan
    # Among these partitions are one of a single row and one without a complete row.
    parts = dd.from_pandas(data, npartitions=1).repartition(divisions=[0, 1, 3, 4, 30, 59])
    with dask.config.set(scheduler="sync"):
        assert_allclose(dask.compute(measure(model(parts)))[0], measure(model(data)), rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("name", FOR_ANY | FOR_LINEAR)
def test_linear(data, name):
    check(data, lambda rows: lm("y ~ x * a", rows, na_action="na.exclude"), (FOR_ANY | FOR_LINEAR)[name])


@pytest.mark.parametrize("name", FOR_ANY)
def test_generalized_with_zero_weights(data, name):
    check(data, lambda rows: glm("count ~ x + a", poisson, rows, weights="w"), FOR_ANY[name])
