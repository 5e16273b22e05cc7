"""glmer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from ancova.core.arguments import public
from ancova.core.types import Coding, Data, RowValues
from ancova.design.building import build_rows
from ancova.design.rows import ModelFrame
from ancova.design.spec import ModelSpec, model_spec
from ancova.fit.neighbours import Candidate
from ancova.formula.formula import FormulaLike
from ancova.models.glm.families import FamilyLike, as_written
from ancova.models.mixed.comparison import MixedCandidate
from ancova.models.mixed.generalized import per_row, tables
from ancova.models.mixed.generalized.fit import GeneralizedMixedFit
from ancova.models.mixed.generalized.profiles import GeneralizedProfiles
from ancova.models.mixed.methods import MixedMethods
from ancova.models.mixed.terms import with_random_terms
from ancova.models.mixed.wald_tests import chi_square_tests, hypothesis_chi_square

GLMER_ORDER = ("formula", "data", "family", "nAGQ", "subset", "weights", "na.action", "offset", "contrasts")


class Glmer(MixedMethods, GeneralizedMixedFit):
    """A generalized linear mixed model, as `glmer` returns it."""

    lines = tables.lines
    fitted = per_row.fitted
    residuals = per_row.residuals
    anova = tables.anova
    term_tests = chi_square_tests
    hypothesis_test = hypothesis_chi_square
    summary = tables.summary

    def cases(self, frame: ModelFrame) -> per_row.GeneralizedInfluence:
        return per_row.GeneralizedInfluence(self, frame)

    def profiles(self, critical: float) -> GeneralizedProfiles:
        return GeneralizedProfiles(self, critical)

    def candidate(self) -> Candidate:
        return MixedCandidate(self, self.formula)

    def updated(self, spec: ModelSpec, **own_arguments: Any) -> Self:
        return super().updated(_showing_family(spec, own_arguments.get("family")), **own_arguments)


def _showing_family(spec: ModelSpec, family: FamilyLike | None) -> ModelSpec:
    return spec if family is None else replace(spec, call=spec.call.changed({"family": as_written(family, "family")}))


@public
def glmer(
    formula: FormulaLike,
    data: Data | None = None,
    family: FamilyLike | None = None,
    *,
    nAGQ: int = 1,
    subset: RowValues | None = None,
    weights: RowValues | None = None,
    na_action: str | None = None,
    offset: RowValues | None = None,
    contrasts: Mapping[str, Coding] | None = None,
    data_name: str | None = None,
) -> Glmer:
    """Fit a generalized linear mixed model to binomial responses or counts, by maximum likelihood.

    Parameters
    ----------
    formula : str
        A response as for `glm`, and fixed and random terms as for `lmer`.
    data : DataFrame, optional
        The variables.
    family : family or str
        `binomial` or `poisson`, or one with another link, such as `binomial(link="probit")`.
    nAGQ : int
        The points of the quadrature over a random effect. 1 is Laplace's approximation. More are more exact, and need
        a single random effect for each group. 0 is rougher: the coefficients are found along with the random effects.
    subset : str or array, optional
        The rows to use: an R expression on the data, such as "age > 30", or true or false for each row.
    weights : str or array, optional
        Prior weights, such as the trials behind each proportion.
    na_action : {"na.omit", "na.exclude", "na.fail"}, optional
        What becomes of rows with missing values.
    offset : str or array, optional
        A part of the linear predictor that is known, such as the log of an exposure.
    contrasts : dict, optional
        The coding of some factors, such as `{"group": "contr.sum"}`.
    data_name : str, optional
        The name of the data in printed text.

    Returns
    -------
    Glmer
        The fit, for `summary`, `Anova`, `drop1`, `emmeans`, `VarCorr`, `ranef`, `predict` and the rest.

    Examples
    --------
    >>> from ancova import binomial, fixef, load_dataset
    >>> fit = glmer("cbind(incidence, size - incidence) ~ period + (1 | herd)", load_dataset("cbpp"), binomial)
    >>> fixef(fit).round(2).to_dict()
    {'(Intercept)': -1.4, 'period2': -0.99, 'period3': -1.13, 'period4': -1.58}
    """
    spec = model_spec(
        "glmer", GLMER_ORDER, formula, data, data_name,
        subset=subset, weights=weights, na_action=na_action, offset=offset, contrasts=contrasts,
    )  # fmt: skip
    spec = _showing_family(with_random_terms(spec), family)
    return Glmer.of(build_rows(spec if nAGQ == 1 else spec.showing(nAGQ=nAGQ)), family, nAGQ).announced()
