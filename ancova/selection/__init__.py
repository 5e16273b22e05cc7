"""Choose among models: one term at a time, stepwise, or among all subsets."""

from ancova.selection.single_terms import add1, drop1, extractAIC
from ancova.selection.stepwise import step
from ancova.selection.subsets import regsubsets

__all__ = ["add1", "drop1", "extractAIC", "regsubsets", "step"]
