"""Compact letter displays, from the tests of all pairs of one factor's levels."""

import itertools
import string

import numpy as np

from ancova.core.arguments import check_level, public
from ancova.core.errors import AncovaError
from ancova.means.letters import letter_labels, letter_sets
from ancova.numerics.factored import Array
from ancova.posthoc.glht_tables import Letters, SimultaneousTests
from ancova.posthoc.pairs_of_means import Pairs


class GlhtSummary(SimultaneousTests):
    """The tests of a glht, which `cld` turns into letters if they are those of `mcp(factor="Tukey")`."""

    @public
    def cld(self, level: float = 0.05, decreasing: bool = False) -> Letters:
        """A compact letter display: levels that share a letter were not shown to differ.

        Parameters
        ----------
        level : float
            The significance level.
        decreasing : bool
            Give out the letters in reverse.

        Returns
        -------
        Letters
            The letters of each level.
        """
        family, level = self.family, check_level("level", level)
        if family.kind != "Tukey" or len(set(family.factors)) > 1 or family.alternative != "two.sided":
            raise AncovaError('Letters need two-sided tests of all pairs of one factor: glht(fit, mcp(f="Tukey")).')
        count = len(family.levels)
        pairs = itertools.compress(itertools.combinations(range(count), 2), self.table[:, -1] < level)
        sets = _without_idle_members(sorted(letter_sets(count, pairs), key=len))
        direction = -1 if decreasing else 1
        sets.sort(key=lambda members: (direction * min(members), len(members)))
        labels = letter_labels(count, sets, string.ascii_letters)
        return Letters(family.factors[0], family.levels, [label.replace(" ", "") for label in labels], family.fit)


def letters_from_top(pairs: Pairs, p: Array, level: float) -> list[str]:
    """Each mean's letters, given out from the highest mean down. One that cannot be estimated has none."""
    is_tested, count = ~np.isnan(p), len(pairs.means)
    known = np.union1d(pairs.first[is_tested], pairs.second[is_tested])
    if is_tested.sum() < len(known) * (len(known) - 1) / 2 or not len(known):
        raise AncovaError("Some pairs of means cannot be compared, so letters would mislead. Look at the pairs.")
    ranks = np.full(count, -1)
    ranks[known[np.argsort(-pairs.means[known], kind="stable")]] = np.arange(len(known))
    separated = np.sort(ranks[np.column_stack([pairs.first, pairs.second])[p <= level]], axis=1)
    sets = sorted(letter_sets(len(known), sorted(separated.tolist())))
    labels = [*letter_labels(len(known), sets, string.ascii_letters), ""]
    return [labels[rank].replace(" ", "") for rank in ranks]


def _without_idle_members(sets: list[list[int]]) -> list[list[int]]:
    """Piepho's sweep: a level leaves a set if other sets already join it to each of its fellows."""
    swept = [set(members) for members in sets]
    for members in swept:
        for level in sorted(members):
            others = [other for other in swept if other is not members and level in other]
            if others and members <= set().union(*others):
                members.remove(level)
    return [sorted(members) for members in swept if members]
