"""The coefficients of an aov fit with Error() strata, as one basis."""

from ancova.design.rows import Rows
from ancova.errors import AncovaError
from ancova.means.basis import Basis
from ancova.models.strata import StrataFit

BIASED = "Warning: EMMs are biased unless design is perfectly balanced"


def strata_basis(fit: StrataFit) -> tuple[Rows, Basis]:
    raise AncovaError("Adjusted means of a fit with Error() strata are not supported.")
