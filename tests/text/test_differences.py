"""Differences from R on purpose. docs/differences.md lists them all."""

from ancova import (
    anova,
    lm,
    load_dataset,
    options,
)

CARS = load_dataset("mtcars")


def test_the_legend_has_straight_quotes_unless_asked():
    table = anova(lm("mpg ~ wt", CARS))
    assert "0 '***' 0.001" in str(table)
    with options(useFancyQuotes=True):
        assert "0 \u2018***\u2019 0.001" in str(table)
