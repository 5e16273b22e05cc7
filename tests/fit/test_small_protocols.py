"""A model gains each group of functions by one small protocol, and no others with it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ancova as A
from ancova.fit.augmented import AugmentableFit
from ancova.fit.influence import Influence, InfluenceFit
from ancova.fit.scores import SandwichFit, Scores
from tests.fit.toy_model import toy

CARS = A.load_dataset("mtcars")
TOY, LM = toy("mpg ~ wt + hp", CARS), A.lm("mpg ~ wt + hp", CARS)


def toy_with(protocol, **members):
    kind = type("Extended", (type(TOY), protocol), members)
    return kind(TOY.rows, TOY.estimated, TOY.root)


def residuals_of(fit, frame):
    return frame.response - frame.matrix.dot(fit.beta)


def test_scores_give_clustered_errors():
    columns = TOY.rows.matrix.dense()
    fit = toy_with(
        SandwichFit,
        bread=np.linalg.inv(columns.T @ columns),
        scores_of=lambda fit, frame: Scores(frame.matrix, residuals_of(fit, frame), np.ones(frame.n, dtype=bool)),
    )
    assert_allclose(A.vcovCL(fit, "~ carb"), A.vcovCL(LM, "~ carb", "HC0"))
    with pytest.raises(A.AncovaError, match=r"vcovCL\(\) does not apply"):
        A.vcovCL(fit, "~ carb", "HC3")


def test_influence_gives_leverages_and_the_outlier_test():
    class Borrowed(Influence):
        hat = A.hatvalues(LM).to_numpy()
        deviance = pearson = A.residuals(LM).to_numpy()

        def studentized(self):
            return A.rstudent(LM).to_numpy()

        def cooks_distance(self):
            return A.cooks_distance(LM).to_numpy()

    fit = toy_with(InfluenceFit, cases=lambda fit, frame: Borrowed(fit, frame, LM.sigma), df_studentized=28)
    for function in (A.hatvalues, A.rstudent, A.cooks_distance, A.outlierTest):
        assert str(function(fit)) == str(function(LM))
    with pytest.raises(A.AncovaError, match=r"dfbeta\(\) does not apply"):
        A.dfbeta(fit)


def test_its_own_columns_give_augment():
    def augmented(fit, newdata, se_fit):
        return {".fitted": fit.rows.per_row(lambda frame: frame.matrix.dot(fit.beta))}

    fit = toy_with(AugmentableFit, augmented=augmented)
    pd.testing.assert_frame_equal(A.augment(fit), A.augment(LM).iloc[:, :4])
    with pytest.raises(A.AncovaError, match="interval does not apply"):
        A.augment(fit, interval="confidence")
