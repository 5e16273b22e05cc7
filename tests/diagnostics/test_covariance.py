"""The forms that `vcov_` takes."""

import formulaic
import pytest

from ancova import AncovaError, coeftest, lm, load_dataset, modelsummary, vcovCL

FIT = lm("mpg ~ wt", load_dataset("mtcars"))


@pytest.mark.parametrize("clusters", ["~ carb", formulaic.Formula("~ carb")])
def test_a_formula_names_the_clusters(clusters):
    assert str(coeftest(FIT, clusters)) == str(coeftest(FIT, vcovCL(FIT, "~ carb")))
    assert "by: carb" in str(modelsummary(FIT, vcov_=clusters))


def test_a_formula_of_clusters_has_no_response():
    with pytest.raises(AncovaError, match="no left side"):
        coeftest(FIT, "mpg ~ carb")


def test_fixing_negative_variances_keeps_the_digits_of_a_column_in_large_units():
    fits = (lm(f"mpg ~ I(hp * {units}) + wt + qsec", load_dataset("mtcars")) for units in (1e3, 1e10))
    first, second = (coeftest(fit, vcovCL(fit, "~ gear + am", fix=True)).to_frame().iloc[:, 2] for fit in fits)
    assert list(first) == pytest.approx(list(second), rel=1e-6)
