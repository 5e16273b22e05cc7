"""A fit as the report tests it, with what the analysis knows of its variables."""

from dataclasses import dataclass

from ancova.core.errors import AncovaError
from ancova.fit.protocol import Fit
from ancova.models.glm.fit import GeneralizedFit
from ancova.report.estimation.fitting import Method
from ancova.report.estimation.inference import as_tested, is_exact
from ancova.report.estimation.roles import Roles
from ancova.report.plan import Plan

NO_DEVIANCE = 1e-6


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """`tested` is `fit` under the report's errors."""

    plan: Plan
    method: Method
    roles: Roles
    fit: Fit
    tested: Fit


def tested_model(plan: Plan, method: Method, roles: Roles, fit: Fit) -> Model:
    if is_exact(fit):
        cause = "the response is constant or follows exactly from the rest"
        cause = cause if fit.df_residual else "it has too few rows"
        raise AncovaError(f"The model {fit.formula} leaves no residual variation to test against: {cause}.")
    if isinstance(fit, GeneralizedFit) and (not fit.converged or fit.deviance < NO_DEVIANCE):
        raise AncovaError(
            f"The model {fit.formula} has no finite estimates, as when its terms tell the outcome exactly. "
            "Adjust for less, or use fisher_test()."
        )
    if (tested := as_tested(fit, plan)) is None:
        raise AncovaError(
            "Robust tests are not defined here: a cell is empty, a term is redundant, or a group is so small that the "
            "model passes through one of its rows. Merge or leave out such groups, or do without robust errors."
        )
    return Model(plan, method, roles, fit, tested)
