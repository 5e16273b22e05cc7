"""Refuse random terms whose variances the data cannot tell apart."""

import numpy as np
from scipy.linalg import lapack

from ancova.core.errors import AncovaError, listing
from ancova.models.mixed.structure import RandomEffects
from ancova.numerics.factored import Array

UNINFORMED = 1e-11  # of the information that a parameter would have alone
INVOLVED = 0.05


def require_identified(information: Array, sizes: Array, random: RandomEffects, rounding: float = 0.0) -> None:
    """The information about the variances has the same rank at all their values. Any residual variance comes first.

    `sizes` has the information that each would have alone.
    """
    scales = np.sqrt(np.where(sizes == 0, 1, sizes))
    informations, directions = lapack.dsyevd(information / scales / scales[:, None], lower=True)[:2]
    if informations[0] > max(UNINFORMED, rounding):
        return
    has_residual, is_involved = np.split(np.abs(directions[:, 0]) > INVOLVED, [-random.layout.count])
    rows = random.layout.rows[is_involved].tolist()
    terms = [part.term.label for part in random.parts if any(part.span.start <= row < part.span.stop for row in rows)]
    raise AncovaError(
        f"The data cannot determine the variances of {listing(dict.fromkeys(terms))}"
        + (" apart from the residual variance" if has_residual.any() else "")
        + ": different values fit equally well. That happens if a grouping factor is also a fixed term, if two terms "
        "make the same groups, or if a slope's variable does not vary within the groups. Drop that term or slope. For "
        "a variance at each level of a factor between groups, write (0 + factor || group)."
    )
