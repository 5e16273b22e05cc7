"""An offset of the user's replaces the model's own, and nothing else."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ancova import AncovaError, emmeans, glm, lm, ref_grid, regrid


@pytest.fixture
def rates(trial):
    return glm("count ~ group + offset(log(w))", "poisson", trial.assign(count=np.round(3 * trial.y)))


def test_it_enters_before_the_link_is_undone(rates):
    expected = emmeans(rates, "group", offset=1, type="response").rate
    assert_allclose(emmeans(rates, "group", offset=1, regrid="response").rate, expected)
    assert_allclose(emmeans(regrid(ref_grid(rates, offset=1)), "group").rate, expected)


def test_each_mean_may_have_its_own(rates):
    shifted = emmeans(rates, "group", offset=[0, 1, 2]).emmean - emmeans(rates, "group", offset=0).emmean
    assert_allclose(shifted, [0, 1, 2], atol=1e-12)


def test_it_is_refused_once_the_link_is_undone(rates):
    with pytest.raises(AncovaError, match="Give offset to ref_grid"):
        emmeans(regrid(ref_grid(rates)), "group", offset=0)


@pytest.mark.parametrize("offset", [0, [0, 0]])
def test_an_empty_cell_stays_without_an_estimate(trial, offset):
    fit = lm("y ~ group + site + factor(dose)", trial.query("group != 'ctl' or site != 'north'"))
    means = emmeans(fit, ["group", "site"], weights="cells", offset=offset).emmean
    assert means.isna().tolist() == [True] + [False] * 5


def test_ref_grid_refuses_it_for_a_grid_that_is_built(rates):
    with pytest.raises(AncovaError, match=r"offset applies when the grid is built. Give ref_grid\(\) the fit"):
        ref_grid(ref_grid(rates), offset=0)
