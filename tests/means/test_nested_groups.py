"""The contrasts of a nested grid have their groups sorted as text, which must not move a test to another group."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ancova import emmeans, joint_tests, lm, pwpm

pytestmark = pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")


@pytest.fixture
def fit():
    """Only city A stands out, and only at the low dose. No factor's levels are in alphabetical order."""
    data = pd.DataFrame({"city": np.repeat(list("ABCDEF"), 40)})
    data["state"] = pd.Categorical(np.repeat(["west", "east"], 120), ["west", "east"])
    data["dose"] = pd.Categorical(np.tile(["low", "high"], 120), ["low", "high"])
    data["y"] = np.random.default_rng(1).normal(size=240) + 3 * ((data.city == "A") & (data.dose == "low"))
    return lm("y ~ (state / city) * dose", data)


def test_joint_tests_belong_to_their_group(fit):
    table = joint_tests(fit, by="dose").to_frame()
    for dose in ("low", "high"):
        assert_allclose(table["F.ratio"][table.dose == dose], joint_tests(fit, at={"dose": dose})["F.ratio"])


def test_each_square_of_pwpm_has_its_own_comparisons(fit):
    means = emmeans(fit, "~ city | state")
    estimates = means.to_frame().set_index("city").emmean
    for _, cities, _, cells in pwpm(means).squares:
        assert float(cells[1, 0]) == pytest.approx(estimates[cities[0]] - estimates[cities[1]], abs=1e-3)
