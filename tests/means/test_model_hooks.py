"""What a model may add to a grid: a factor of its own, curved predictions, its own options and its own df."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

from ancova import emmeans, emtrends, joint_tests, lm, pairs, regrid
from ancova.fit.protocol import MeansTraits
from tests.fit.toy_model import Toy, toy

TERMS = "group + site + x"


@dataclass(frozen=True, eq=False, repr=False)
class TwoResponses(Toy):
    """Independent fits to y and to w. In the mode "exp", it predicts the exponential of each."""

    mode: str = "plain"
    means_options = ("mode",)

    def for_means(self, **options):
        return replace(self, **options)

    @property
    def grid_variables(self):
        return {"which": ("y", "w")}

    def grid_functions(self, design_rows, offset, added):
        functions = np.hstack([design_rows * (added["which"] == code)[:, None] for code in (0, 1)])
        if self.mode == "plain":
            return functions, offset
        values = np.exp(functions @ self.beta + offset)
        tangents = functions * values[:, None]
        return tangents, values - tangents @ self.beta

    def df_of(self, functions):
        return np.where(functions[:, len(self.beta) // 2 :].any(axis=1), 7.0, self.nobs - len(self.beta) // 2)

    @property
    def means_traits(self):
        return MeansTraits(df_method="made-up")


@pytest.fixture
def fit(trial):
    y, w = (toy(f"{response} ~ {TERMS}", trial) for response in "yw")
    return TwoResponses(y.rows, np.append(y.beta, w.beta), block_diag(y.root, w.root))


def test_an_added_factor_is_like_any_other(fit, trial):
    y, w = (emmeans(lm(f"{response} ~ {TERMS}", trial), "group") for response in "yw")
    both = emmeans(fit, "~ group | which", nuisance="site")
    assert_allclose(both.SE, [*y.SE, *w.SE])
    assert both.df.tolist() == [85] * 3 + [7] * 3
    assert_allclose(emmeans(fit, "group").emmean, (y.emmean + w.emmean) / 2)
    assert_allclose(emmeans(fit, "group", at={"which": "w"}).emmean, w.emmean)
    assert "Degrees-of-freedom method: made-up" in pairs(both).summary().notes
    assert {"which", "group:which", "x:which"} < set(joint_tests(fit)["model term"])


def test_a_curved_prediction_is_averaged_and_differenced_on_its_own_scale(fit, trial):
    plain, own = lm(f"y ~ {TERMS}", trial), {"mode": "exp", "at": {"which": "y"}}
    expected = emmeans(regrid(emmeans(plain, "~ group * site", tran="log")), "group")
    assert_allclose(emmeans(fit, "group", **own).to_frame().iloc[:, 1:], expected.to_frame().iloc[:, 1:])
    slopes = emtrends(plain, "group", "x", tran="log", regrid="response")
    assert_allclose(emtrends(fit, "group", "x", **own)["x.trend"], slopes["x.trend"])
