"""What an aov fit with `Error()` shows: that of an ordinary one, for each stratum."""

from dataclasses import replace

from ancova.arguments import public
from ancova.inference.coefficients import coef
from ancova.inference.linear_tables import Split, aov_summary, is_balanced, sequential_sums
from ancova.models.strata import StrataFit
from ancova.printers.anova_table import StrataSummary
from ancova.printers.linear import aov_lines
from ancova.printers.strata import StrataCoefficients, aovlist_lines


@public
def strata_summary(fit: StrataFit, split: Split | None = None, expand_split: bool = True) -> StrataSummary:
    """The sequential table of each stratum. `split` gives rows to some of a factor's contrasts."""
    tables = {name: aov_summary(each.fit, False, split, expand_split) for name, each in fit.strata.items()}
    return StrataSummary({name: replace(table, intercept=False, n_missing=0) for name, table in tables.items()})


@public
def strata_coef(fit: StrataFit) -> StrataCoefficients:
    """The coefficients that each stratum estimates, after the grand mean."""
    return StrataCoefficients.of(fit.grand_mean, {name: coef(each.fit, False) for name, each in fit.strata.items()})


def strata_lines(fit: StrataFit) -> list[str]:
    strata = {}
    for name, (within, n_effects) in fit.strata.items():
        variations = sequential_sums(within)
        strata[name] = aov_lines(
            None,
            [row.name for row in variations],
            [row.sum_of_squares for row in variations],
            [row.df for row in variations],
            rss=within.deviance,
            df_residual=within.df_residual,
            n_effects=n_effects,
            n_aliased=n_effects - within.rank,
            balanced=is_balanced(within.solved.factor),
        )
    return aovlist_lines(fit.call, fit.grand_mean, strata)
