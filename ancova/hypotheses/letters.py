"""multcomp's compact letter display, from the tests of all pairs of one factor's levels."""

import itertools
import string

from ancova.arguments import check_flag, check_level, public
from ancova.errors import AncovaError
from ancova.means.letters import letter_labels, letter_sets
from ancova.printers.simultaneous import Letters, SimultaneousTests


class GlhtSummary(SimultaneousTests):
    """The tests of a glht, which `cld` turns into letters if they are those of `mcp(factor="Tukey")`."""

    @public
    def cld(self, level: float = 0.05, decreasing: bool = False) -> Letters:
        """Levels that share a letter were not shown to differ. `decreasing` gives out the letters in reverse."""
        family, level = self.family, check_level("level", level)
        if family.kind != "Tukey" or len(set(family.factors)) > 1 or family.alternative != "two.sided":
            raise AncovaError('Letters need two-sided tests of all pairs of one factor: glht(fit, mcp(f="Tukey")).')
        count = len(family.levels)
        pairs = itertools.compress(itertools.combinations(range(count), 2), self.table[:, -1] < level)
        sets, is_reversed = letter_sets(count, pairs), check_flag("decreasing", decreasing)
        labels = letter_labels(count, sets, string.ascii_letters, is_reversed)
        return Letters(family.factors[0], family.levels, [label.replace(" ", "") for label in labels])
