"""Data to model matrix: missing rows, factors, contrasts and transforms, learned once and applied to any rows."""

from ancova.design.factor_tools import (
    contr_helmert,
    contr_poly,
    contr_SAS,
    contr_sum,
    contr_treatment,
    contrasts,
    factor,
    fct_infreq,
    fct_recode,
    fct_relevel,
    fct_rev,
    levels,
    relevel,
)

__all__ = [
    "contr_SAS",
    "contr_helmert",
    "contr_poly",
    "contr_sum",
    "contr_treatment",
    "contrasts",
    "factor",
    "fct_infreq",
    "fct_recode",
    "fct_relevel",
    "fct_rev",
    "levels",
    "relevel",
]
