"""Differences from R on purpose. docs/differences.md lists them all."""

import pytest

from ancova import (
    AncovaError,
    glm,
    lm,
    load_dataset,
    step,
)

CARS = load_dataset("mtcars")


@pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")
def test_rounding_errors_choose_no_terms():
    with pytest.raises(AncovaError, match="fits perfectly"):
        step(lm("I(wt / 3 + hp / 7) ~ wt + hp + qsec", CARS), trace=0)
    chosen = step(lm("I(wt / 3 + hp / 7) ~ 1", CARS), "~ wt + hp + qsec + drat", trace=0)
    assert sorted(chosen.formula.term_labels) == ["hp", "wt"]


@pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")
def test_step_refuses_a_glm_that_leaves_no_dispersion():
    fit = glm("y ~ a * b", "Gamma", {"y": [1.3, 2.9, 4.1, 7.7], "a": list("aabb"), "b": list("cdcd")})
    with pytest.raises(AncovaError, match="cannot proceed"):
        step(fit, trace=0)
