"""A test that would not answer the user's question is refused."""

import pytest

from ancova import AncovaError, bptest, dwtest, glm, lm, load_dataset

CARS = load_dataset("mtcars")


@pytest.mark.parametrize("test", [bptest, dwtest])
def test_a_glm_is_tested_only_if_it_is_least_squares(test):
    assert test(glm("mpg ~ wt", data=CARS)).p_value == pytest.approx(test(lm("mpg ~ wt", CARS)).p_value)
    with pytest.raises(AncovaError, match=f"{test.__name__}.*least-squares.*vcovHC"):
        test(glm("carb ~ wt", "poisson", CARS))


def test_the_variance_regression_needs_a_constant():
    with pytest.raises(AncovaError, match="varformula"):
        bptest(lm("mpg ~ 0 + wt + hp", CARS))
    cells, contrasts = (bptest(lm(f"mpg ~ {first} + factor(cyl)", CARS)) for first in (0, 1))
    assert cells.p_value == pytest.approx(contrasts.p_value)
    fit = lm("mpg ~ wt", CARS)
    assert bptest(fit, "~ 0 + hp").p_value == pytest.approx(bptest(fit, "~ hp").p_value)


@pytest.mark.parametrize(("rows", "exact"), [(3, True), (4, False)])
def test_dwtest_makes_up_no_p_value(rows, exact):
    with pytest.raises(AncovaError, match="at least"):
        dwtest(lm("mpg ~ wt", CARS.head(rows)), exact=exact)
