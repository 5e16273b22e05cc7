"""afex's table of effects: its numbers, its two printed forms, and its sentences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ancova.core.arguments import as_items, check_flag, match_choice, with_full_names
from ancova.core.errors import AncovaError, look_up, unknown
from ancova.core.settings import OPTIONS
from ancova.design.design import INTERCEPT
from ancova.models.multivariate.results import MultivariateTests
from ancova.numerics.adjusted_p import P_ADJUST_METHODS, adjust_p
from ancova.numerics.distributions import f_tail
from ancova.text.anova_table import AnovaTable
from ancova.text.frames import frame_lines
from ancova.text.result import Table
from ancova.text.wording import df_words, effect_words, f_words, share_words, significance

CORRECTIONS = {"GG": "Greenhouse-Geisser", "HF": "Huynh-Feldt", "none": ""}
EFFECT_SIZES = {"ges": "generalized eta squared", "pes": "partial eta squared"}
SYMBOLS = ((0.001, " ***"), (0.01, " **"), (0.05, " *"), (0.1, " +"))
LEGEND = "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '+' 0.1 ' ' 1"
ALPHA = 0.05


@dataclass(frozen=True)
class Settings:
    """The arguments of afex's anova method."""

    es: tuple[str, ...] = ("ges",)
    observed: tuple[str, ...] = ()
    correction: str = "GG"
    MSE: bool = True
    intercept: bool = False
    p_adjust_method: str = "none"

    def changed(self, given: Mapping[str, Any]) -> Self:
        """None leaves a setting as it is."""
        readers = {
            "es": lambda es: tuple(match_choice("es", each, (*EFFECT_SIZES, "none")) for each in as_items(es)),
            "observed": lambda names: tuple(as_items(names)),
            "correction": lambda name: match_choice("correction", name, CORRECTIONS),
            "MSE": lambda flag: check_flag("MSE", flag),
            "intercept": lambda flag: check_flag("intercept", flag),
            "p_adjust_method": lambda name: match_choice("p_adjust_method", name, P_ADJUST_METHODS),
        }
        if not isinstance(given, Mapping):
            raise AncovaError('anova_table must be a dict of arguments for anova(), such as {"es": "pes"}.')
        given = with_full_names(given, readers)
        for name in given.keys() - readers.keys():
            raise unknown("argument", name, readers)
        changes: dict[str, Any] = {name: readers[name](value) for name, value in given.items() if value is not None}
        return replace(self, **changes)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class EffectTable(AnovaTable):
    """The table of `anova` for an `aov_ez` fit. `correction` is "none" too where no effect needs one."""

    correction: str
    p_adjust_method: str
    variables: Sequence[Sequence[str]]

    @classmethod
    def of(
        cls, tests: MultivariateTests, variables: Mapping[str, Sequence[str]], settings: Settings, heading: list[str]
    ) -> Self:
        """`variables` has those of each effect."""
        spherical = tests.spherical_tests()
        names = list(spherical.tests.row_names)
        sums, df, error_sums, df2, f, _ = spherical.tests.columns.values()
        correction = settings.correction if spherical.corrections.row_names else "none"
        if correction != "none":
            epsilons = dict(zip(spherical.corrections.row_names, spherical.corrections.columns[f"{correction} eps"]))
            share = np.minimum([epsilons.get(name, 1) for name in names], 1)
            df, df2 = share * df, share * df2
        columns = {"num Df": df, "den Df": df2} | ({"MSE": error_sums / df2} if settings.MSE else {}) | {"F": f}
        if "pes" in settings.es:
            columns["pes"] = sums / (sums + error_sums)
        known = {name for each in variables.values() for name in each}
        for name in set(settings.observed) - known:
            raise unknown("variable in observed", name, sorted(known))
        if "ges" in settings.es:
            is_observed = np.array([not set(variables[name]).isdisjoint(settings.observed) for name in names])
            errors = sum(dict(zip((effect.within for effect in tests.effects), error_sums)).values())
            columns["ges"] = sums / (sums * ~is_observed + sums[is_observed].sum() + errors)
        shown = [settings.intercept or name != INTERCEPT for name in names]
        columns = {name: values[shown] for name, values in columns.items()}
        columns["Pr(>F)"] = adjust_p(f_tail(f, df, df2)[shown], settings.p_adjust_method)
        names = [name for name, is_shown in zip(names, shown) if is_shown]
        return cls(
            heading, names, columns, tests.notes,
            correction=correction, p_adjust_method=settings.p_adjust_method, variables=[variables[n] for n in names],
        )  # fmt: skip

    def sentences(self, opening: str, count: int) -> str:
        """One for each effect. What is not significant is said to be unproven, and never absent."""
        details = [f"N = {count:,}"]
        if self.correction != "none":
            details.append(f"{CORRECTIONS[self.correction]} corrected degrees of freedom")
        if self.p_adjust_method != "none":
            details.append(f"{self.p_adjust_method}-adjusted p-values")
        clauses = []
        for factors, row in zip(self.variables, self.to_frame().to_dict("records")):
            subject, p = effect_words(factors) if factors else "the grand mean", row["Pr(>F)"]
            sizes = [share_words(words, row[name]) for name, words in EFFECT_SIZES.items() if name in row]
            test = f_words(row["F"], (row["num Df"], row["den Df"]), p)
            clauses.append(", ".join([f"{subject} {significance(p, ALPHA)}", test, *sizes]))
        first, *others = clauses
        return " ".join([f"{opening} ({', '.join(details)}), {first}.", *(f"T{each[1:]}." for each in others)])


@dataclass(frozen=True, repr=False, eq=False)
class NiceTable(Table):
    """The table as a paper has it, rounded and as text. `numbers` has it at full precision."""

    numbers: EffectTable

    def _cells(self) -> dict[str, list[str]]:
        columns = self.numbers.columns
        p_values, starred = columns["Pr(>F)"], OPTIONS.current.show_signif_stars
        cells = {"Effect": list(self.numbers.row_names)}
        cells["df"] = [df_words(pair) for pair in zip(columns["num Df"], columns["den Df"])]
        if "MSE" in columns:
            cells["MSE"] = [f"{value:.2f}" for value in columns["MSE"]]
        symbols = [next((symbol for bound, symbol in SYMBOLS if starred and p < bound), "") for p in p_values]
        cells["F"] = [f"{f:.2f}{symbol}" for f, symbol in zip(columns["F"], symbols)]
        cells |= {name: list(map(_share, columns[name])) for name in EFFECT_SIZES if name in columns}
        return cells | {"p.value": list(map(_share, p_values))}

    def __getitem__(self, column: str) -> pd.Series:
        return look_up("column", column, dict(self.to_frame().items()))

    def to_frame(self) -> pd.DataFrame:
        """The cells as they print."""
        return pd.DataFrame(self._cells())

    def lines(self) -> list[str]:
        table = self.numbers
        lines = [*table.heading, *frame_lines(self._cells(), [str(row + 1) for row in range(len(table.row_names))])]
        if OPTIONS.current.show_signif_stars:
            lines += ["---", LEGEND]
        if table.correction != "none":
            lines += ["", f"Sphericity correction method: {table.correction} "]
        return [*lines, *table.notes]


def _share(value: float) -> str:
    return "<.001" if value < 0.001 else ">.999" if value > 0.999 else f"{value:.3f}".removeprefix("0")
