"""Every function with a `vcov_` takes the same things."""

import numpy as np
import pytest

import ancova
from ancova import vcovCL, vcovHC

FIT = ancova.lm("mpg ~ factor(am) * wt", ancova.load_dataset("mtcars"))


def bands(**arguments):
    panel = ancova.plot_fit(FIT, **arguments).axes[0]
    return np.concatenate([path.vertices for band in panel.collections for path in band.get_paths()]).round(8).tolist()


USES = {
    "emmeans": lambda **given: ancova.emmeans(FIT, "am", **given),
    "emtrends": lambda **given: ancova.emtrends(FIT, "am", var="wt", **given),
    "joint_tests": lambda **given: ancova.joint_tests(FIT, **given),
    "glht": lambda **given: ancova.summary(ancova.glht(FIT, "wt = 0", **given)),
    "Anova": lambda **given: ancova.Anova(FIT, **given).to_frame(),
    "linearHypothesis": lambda **given: ancova.linearHypothesis(FIT, "wt = 0", **given).to_frame(),
    "coeftest": lambda **given: ancova.coeftest(FIT, **given),
    "coefci": lambda **given: ancova.coefci(FIT, **given),
    "johnson_neyman": lambda **given: ancova.johnson_neyman(FIT, "am", "wt", **given).to_frame(),
    "modelsummary": lambda **given: ancova.modelsummary(FIT, gof_omit="Std", **given),
    "plot_fit": bands,
}


@pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")
@pytest.mark.parametrize("use", USES.values(), ids=USES)
@pytest.mark.parametrize(
    ("name", "function", "arguments"), [("HC1", vcovHC, {"type": "HC1"}), ("~ carb", vcovCL, {"cluster": "~ carb"})]
)
def test_a_name_and_a_function_with_arguments_stand_for_the_matrix(use, name, function, arguments):
    expected = str(use(vcov_=function(FIT, **arguments)))
    assert str(use(vcov_=name)) == str(use(vcov_=function, **arguments)) == expected != str(use())
