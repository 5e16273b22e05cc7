"""What adjusted means of an ordinal model are means of: emmeans' modes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ancova.core.arguments import finite_numbers, match_choice
from ancova.core.errors import AncovaError
from ancova.fit.protocol import MeansTraits
from ancova.models.ordinal.fit import OrdinalFit
from ancova.models.ordinal.latent import METHODS
from ancova.numerics.factored import Array

# Each mode, with the heading of its estimates.
MODES = {
    "latent": "prediction",
    "linear.predictor": "prediction",
    "cum.prob": "cumprob",
    "exc.prob": "exc.prob",
    "prob": "prob",
    "mean.class": "mean.class",
}


@dataclass(frozen=True, eq=False, repr=False)
class OrdinalMeans(OrdinalFit):
    """`rescale` is the origin and the unit of the latent scale."""

    mode: str = "latent"
    rescale: tuple[float, float] = (0.0, 1.0)

    means_options = ("mode", "rescale")

    def for_means(self, **options: Any) -> OrdinalMeans:
        mode = match_choice("mode", options.get("mode", "latent"), MODES)
        rescale = finite_numbers(options.get("rescale", (0, 1)))
        if rescale is None or rescale.shape != (2,) or ("rescale" in options and mode != "latent"):
            raise AncovaError('rescale is two numbers, an origin and a unit, and goes with mode="latent".')
        return type(self)(self.rows, self.method, self.lev, self.estimated, mode, (rescale[0], rescale[1]))

    @property
    def link(self) -> str:
        return METHODS[self.method].link if self.mode == "linear.predictor" else "identity"

    @property
    def means_traits(self) -> MeansTraits:
        return MeansTraits(estimate_name=MODES[self.mode], response_name="cumprob")

    @property
    def grid_variables(self) -> Mapping[str, tuple[str, ...]]:
        if self.mode in ("latent", "mean.class"):
            return {}
        return {self.formula.response_label: self.lev} if self.mode == "prob" else {"cut": self.cuts}

    def grid_functions(self, design_rows: Array, offset: Array, added: Mapping[str, Array]) -> tuple[Array, Array]:
        count = len(self.cuts)
        if self.mode == "latent":
            origin, unit = self.rescale
            functions = np.hstack([design_rows, np.full((len(design_rows), count), -1 / count)])
            return unit * functions, origin + unit * offset
        if self.mode == "linear.predictor":
            return np.hstack([-design_rows, np.eye(count)[added["cut"]]]), -offset
        predictor = design_rows @ self.beta[: self.width] + offset
        scores = self._scores(added)
        values = (self.chances_at(predictor) * scores).sum(axis=1)
        slopes = -np.diff(scores) * self.tails_at(predictor).density
        tangents = np.hstack([-slopes.sum(axis=1, keepdims=True) * design_rows, slopes])
        return tangents, values - tangents @ self.beta

    def _scores(self, added: Mapping[str, Array]) -> Array:
        """Each of the other modes is the expected value of some score for the levels."""
        levels = np.arange(len(self.lev))
        if self.mode == "mean.class":
            return levels + 1.0
        compare = {"prob": np.equal, "cum.prob": np.less_equal, "exc.prob": np.greater}[self.mode]
        (codes,) = added.values()
        return compare(levels, codes[:, None]).astype(np.float64)
