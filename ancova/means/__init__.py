"""Adjusted means and their comparisons: R's emmeans family, written once against `Fit`."""

from ancova.means.comparing import cld, contrast, eff_size, pairs, pwpm, rbind, regrid, test
from ancova.means.covariates import make_meanint, make_symmint
from ancova.means.marginal import emmeans, emtrends, joint_tests, ref_grid
from ancova.means.options import emm_options
from ancova.means.scales import make_tran

__all__ = [
    "cld",
    "contrast",
    "eff_size",
    "emm_options",
    "emmeans",
    "emtrends",
    "joint_tests",
    "make_meanint",
    "make_symmint",
    "make_tran",
    "pairs",
    "pwpm",
    "rbind",
    "ref_grid",
    "regrid",
    "test",
]
