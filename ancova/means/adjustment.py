"""Multiplicity: p-values and critical values for each group of a grid as one family, and R's words for them."""

import math
from dataclasses import dataclass

import numpy as np

from ancova.core.errors import AncovaError, warn
from ancova.means.grid import Estimates, Grid
from ancova.means.joint import independent_rows
from ancova.numerics.adjusted_p import P_ADJUST_METHODS
from ancova.numerics.factored import Array
from ancova.numerics.multiplicity import adjusted_alone, family_critical, family_p, means_with_pairs
from ancova.numerics.multivariate_t import max_t_critical, max_t_tail
from ancova.text.numbers import format_number

TWO_SIDED_ONLY = ("tukey", "scheffe", "dunnettx")


@dataclass(frozen=True, eq=False)
class Multiplicity:
    """The rows of each group that count: those with an estimate, or with a statistic."""

    grid: Grid
    estimates: Estimates
    groups: list[Array]
    is_counted: Array

    def p_values(self, t: Array, sides: int) -> tuple[Array, list[str]]:
        """With one side, a large t speaks against the hypothesis."""
        method, df = self._method(sides), self.estimates.df
        p = np.full(len(t), np.nan)
        for rows, size in self._families(method):
            if method == "mvt":
                for alike, correlations, whole_df in self._multivariate(rows):
                    p[alike] = max_t_tail(t[alike], correlations, whole_df, sides)
            else:
                p[rows] = family_p(method, t[rows], df[rows], sides, size)
        return p, self._notes("P value", method, "tests")

    def critical_values(self, level: float, sides: int) -> tuple[Array, list[str]]:
        method, df, alpha = self._method(sides), self.estimates.df, 1 - level
        if method in P_ADJUST_METHODS and method != "none":
            method = "bonferroni"
        critical = np.full(len(df), np.nan)
        for rows, size in self._families(method):
            if method == "mvt":
                for alike, correlations, whole_df in self._multivariate(rows):
                    critical[alike] = max_t_critical(alpha, correlations, whole_df, sides)
            else:
                distinct, positions = np.unique(df[rows], return_inverse=True)
                critical[rows] = np.asarray(family_critical(method, alpha, distinct, size, sides))[positions]
        return critical, self._notes("Conf-level", method, "estimates")

    def _method(self, sides: int) -> str:
        """The method asked for or, with a warning, Sidak's where that one does not apply."""
        display, parent = self.grid.display, self.grid.parent
        if max(map(len, self.groups)) == 1 and not display.scheffe_rank:
            return "none"
        if display.adjust == "tukey" and not (parent and parent.pairs_within == frozenset(display.by)):
            reason = "only appropriate for one set of pairwise comparisons"
        elif display.adjust in TWO_SIDED_ONLY and sides == 1:
            reason = "not appropriate for one-sided inferences"
        else:
            return display.adjust
        warn(f'Note: adjust = "{display.adjust}" was changed to "sidak"\nbecause "{display.adjust}" is {reason}')
        return "sidak"

    def _families(self, method: str) -> list[tuple[Array, float]]:
        """Rows and their `_size`. Those of one size are joined if they share a distribution, as it is costly."""
        groups = [group for group in self.groups if self.is_counted[group].any()]
        found = [(group[self.is_counted[group]], self._size(method, group)) for group in groups]
        if method not in (*TWO_SIDED_ONLY, "sidak", "none"):
            return found
        sizes = {size for _, size in found}
        return [(np.concatenate([rows for rows, own in found if own == size]), size) for size in sizes]

    def _size(self, method: str, group: Array) -> float:
        """A count of tests, or for Scheffe's method their rank."""
        if method == "scheffe":
            least = int(not self.is_counted[group].any())  # contrasts that are all exactly zero have rank 0
            return self.grid.display.scheffe_rank or max(least, len(independent_rows(self.grid, group)))
        return max(1, int(np.count_nonzero(self.is_counted[group])))

    def _multivariate(self, rows: Array) -> list[tuple[Array, Array, float]]:
        """For each whole number of df, rounded as in R: the rows that have it, the family's correlations, and it."""
        with np.errstate(all="ignore"):
            units = self.estimates.rooted[rows] / self.estimates.errors[rows, None]
        correlations, df = units @ units.T, np.fmax(1, np.floor(self.estimates.df[rows] + 0.25))
        return [(rows[df == each], correlations, each) for each in np.unique(df).tolist()]

    def _notes(self, subject: str, method: str, unit: str) -> list[str]:
        parent = self.grid.parent
        means = math.prod(len(parent.variables[name].levels) for name in parent.compared) if parent else len(self.grid)
        if method == "none" or (method == "scheffe" and means <= 2):  # R has no note on Scheffe's method for two
            return []
        is_complete, is_grouped = self.is_counted.all(), len(self.groups) > 1
        sized = [group for group in self.groups if len(group) > 1] or self.groups
        sizes = {self._size(method, group) for group in sized}
        if len(sizes) > 1 or (is_grouped and not is_complete):
            words = {"tukey": "for varying family sizes", "scheffe": "with varying rank"}
            text = words.get(method, f"for varying numbers of {unit}")
        else:
            size = format_number(means_with_pairs(sizes.pop()) if method == "tukey" else sizes.pop(), 15)
            words = {"tukey": f"for comparing a family of {size} estimates", "scheffe": f"with rank {size}"}
            text = words.get(method, f"for {size} {unit}")
            if method == "scheffe" and not is_complete:
                text = "with rank (varies)"
        return [f"{subject} adjustment: {method} method {text}"]


def cross_adjusted(p: Array, groups: list[Array], method: str) -> tuple[Array, list[str]]:
    """Adjust the first p-values of all groups together, then the second ones, and so on."""
    if method == "none" or len(groups) < 2:
        return p, []
    if len(set(map(len, groups))) > 1:
        raise AncovaError("cross_adjust needs groups of one size. Use by=None and adjust= to treat all as one family.")
    p = p.copy()
    for rows in np.array(groups).T:
        p[rows] = adjusted_alone(method, p[rows], len(rows))
    return p, [f"Cross-group P-value adjustment: {method} method for {len(groups)} tests"]
