"""A fit to a Dask frame gives the text of the fit in memory."""

import pytest

from ancova import Anova, TukeyHSD, aov, eta_squared, glht, glm, linearHypothesis, mcp, model_tables

dd = pytest.importorskip("dask.dataframe")
pytestmark = pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")


def texts(data):
    fit = aov("y ~ a * b + a * x", data, weights="w", data_name="d")
    results = [
        Anova(fit),
        Anova(fit, 3, white_adjust=True),
        Anova(glm("y ~ a * b", data=data), 3),
        eta_squared(fit),
        TukeyHSD(fit),
        model_tables(aov("y ~ a / b", data, weights="w")),
        glht(fit, mcp(a="GrandMean", interaction_average=True, covariate_average=True)).summary(),
        linearHypothesis(fit, "x = 1"),
    ]
    return list(map(str, results))


def test_partitions_that_lack_levels(mixed):
    data = mixed.sort_values("a").reset_index(drop=True)
    assert texts(dd.from_pandas(data, npartitions=3)) == texts(data)
