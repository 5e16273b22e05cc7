"""aov, with or without error strata."""

from collections.abc import Mapping
from typing import Any, cast

from ancova.arguments import public
from ancova.design.building import build_rows
from ancova.design.spec import model_spec
from ancova.formula.formula import Formula
from ancova.frontend.linear import LinearMethods
from ancova.hypotheses import strata_tables
from ancova.inference import coefficients, linear_summary, linear_tables
from ancova.models.linear import DEFAULT_TOL
from ancova.models.strata import StrataFit

AOV_ORDER = ("formula", "data", "contrasts")


class Aov(LinearMethods):
    """A linear model that prints and summarizes as an analysis of variance, as `aov` returns it."""

    summary = linear_tables.aov_summary
    glance = linear_summary.aov_glance
    lines = linear_tables.aov_fit_lines

    @public
    def coef(self, complete: bool = False) -> Any:
        """The coefficients. As in R, aliased ones are left out unless `complete`."""
        return coefficients.coef(self, complete)

    @public
    def vcov(self, complete: bool = False) -> Any:
        """The covariance of the coefficients, without the aliased ones unless `complete`."""
        return coefficients.vcov(self, complete)

    @public
    def tidy(self, intercept: bool = False) -> Any:  # type: ignore[override]
        """The table of the summary, with broom's column names."""
        return self.summary(intercept).tidy()


class AovList(StrataFit):
    """An analysis of variance in several error strata, as `aov` returns it for a formula with `Error()`."""

    summary = strata_tables.strata_summary
    coef = strata_tables.strata_coef

    @public
    def tidy(self) -> Any:
        """The tables of the summary as one, with broom's column names."""
        return self.summary().tidy()

    def __repr__(self) -> str:
        return "\n".join(strata_tables.strata_lines(self))


@public
def aov(
    formula: str | Formula,
    data: Any = None,
    *,
    contrasts: Mapping[str, Any] | None = None,
    subset: Any = None,
    weights: Any = None,
    na_action: str | None = None,
    offset: Any = None,
    tol: float = DEFAULT_TOL,
    data_name: str | None = None,
) -> Aov:
    """Fit an analysis of variance. The arguments are those of `lm`.

    With a term such as `Error(subject/time)`, each effect is tested within its stratum, and the fit is an `AovList`.

    >>> from ancova import load_dataset
    >>> aov("weight ~ group", load_dataset("PlantGrowth")).summary()
                Df Sum Sq Mean Sq F value Pr(>F)
    group        2  3.766  1.8832   4.846 0.0159 *
    Residuals   27 10.492  0.3886
    ---
    Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1
    """
    spec = model_spec(
        "aov", AOV_ORDER, formula, data, data_name,
        subset=subset, weights=weights, na_action=na_action, contrasts=contrasts, offset=offset,
    )  # fmt: skip
    spec = spec if tol is DEFAULT_TOL else spec.showing(tol=tol)
    # Editors are told of the usual kind of fit: a union would make them flag its methods.
    return cast(Aov, AovList.of(spec, tol)) if spec.formula.calls_to("Error") else Aov.of(build_rows(spec), tol)
