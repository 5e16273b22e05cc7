"""The profiles of a generalized mixed model's likelihood."""

from dataclasses import replace

import numpy as np
from scipy.linalg import null_space

from ancova.core.errors import AncovaError
from ancova.models.mixed.generalized.criteria import approximation
from ancova.models.mixed.generalized.fit import GeneralizedMixedFit
from ancova.models.mixed.generalized.modes import Modes
from ancova.models.mixed.generalized.search import Place, Plane, PlaneAt, Search, whole_plane
from ancova.models.mixed.intervals import Profile, Profiles
from ancova.models.mixed.solver.spreads import Spreads
from ancova.models.mixed.variance_profile import Parameter, Settle, VarianceProfile
from ancova.numerics.factored import Array


class GeneralizedProfiles(Profiles):
    fit: GeneralizedMixedFit

    def __init__(self, fit: GeneralizedMixedFit, critical: float) -> None:
        if not fit.nAGQ:
            raise AncovaError('A fit with nAGQ=0 is at no maximum of a likelihood to profile. Give method="Wald".')
        super().__init__(fit, critical, fit.criterion)
        self.problem = fit.problem()

    def _least(self, coefficients: Array, root: Array, plane_at: PlaneAt) -> Place:
        modes = Modes.from_zero(self.problem, coefficients, Spreads.of_root(self.fit.random.layout, root))
        start = Place(approximation(modes, self.fit.nAGQ), root)
        if np.isfinite(start.criterion) and not plane_at(start).size:
            return start
        try:
            search = Search(start, plane_at)
            search.approach()
            return search.finish()
        except AncovaError:
            raise AncovaError('A profile of the likelihood did not converge. Give method="Wald".') from None

    def coefficient_profile(self, position: int) -> Profile:
        fit, column = self.fit, self.fit.kept[position]
        function, root = fit.basis_root[column], fit.tested_root
        # How the others are expected to move with this coefficient.
        along = root @ (function @ root) / np.square(function @ root).sum()
        others = null_space(function[None]).T

        def plane_at(place: Place) -> Plane:
            plane = whole_plane(place)
            return replace(plane, coefficients=others @ plane.coefficients)

        def profile(value: float) -> float:
            coefficients = fit.in_basis + along * (value - fit.beta[column])
            return self._least(coefficients, fit.spreads.root, plane_at).criterion

        return profile

    def variance_profile(self, parameter: Parameter) -> VarianceProfile:
        def least(root: Array, directions: Array, settled: Settle) -> tuple[float, Array]:
            def plane_at(place: Place) -> Plane:
                return Plane(place, whole_plane(place).coefficients, directions, settled)

            best = self._least(self.fit.in_basis, root, plane_at)
            return best.criterion, best.root

        return VarianceProfile(self.fit, parameter, least)
