"""Where an estimate that depends on x crosses the border of significance."""

import math
from collections.abc import Callable

import numpy as np

from ancova.numerics.factored import Array

SPLITS = 64
ROUNDS = 8  # 64^8 leaves 4e-15 of a step of the grid


def line_crossings(estimates: Array, root: Array, critical: float) -> list[float]:
    """The x at which |a + b x| is `critical` standard errors, where (a, b) has the covariance `root @ root.T`."""
    # The quadratic takes fourth powers, so a and b are brought near 1 first, by powers of two, which cost no digits.
    powers = np.frexp(np.maximum(np.abs(estimates), np.abs(root).max(axis=1, initial=0)))[1]
    crossings = _crossings_near_one(np.ldexp(estimates, -powers), np.ldexp(root, -powers[:, None]), critical)
    return [math.ldexp(x, int(powers[0] - powers[1])) for x in crossings]


def _crossings_near_one(estimates: Array, root: Array, critical: float) -> list[float]:
    slope_variance = float(root[1] @ root[1])
    if slope_variance == 0:
        spread = critical * float(np.linalg.norm(root[0]))
        return sorted({(side * spread - estimates[0]) / estimates[1] for side in (-1, 1)}) if estimates[1] else []
    # About the x of least variance the two estimates are uncorrelated, and no digits cancel.
    centre = -float(root[0] @ root[1]) / slope_variance
    height, slope = float(estimates[0] + centre * estimates[1]), float(estimates[1])
    variance = float(np.square(root[0] + centre * root[1]).sum())
    square = slope**2 - critical**2 * slope_variance
    constant = height**2 - critical**2 * variance
    discriminant = critical**2 * (height**2 * slope_variance + square * variance)
    if discriminant <= 0:
        # Groups that are made to meet at one x, as in y ~ x + g:x, change places there.
        return [centre + 0.0] if not variance and square > 0 else []
    pivot = -(height * slope + math.copysign(math.sqrt(discriminant), height * slope))
    return sorted([centre + constant / pivot, *([centre + pivot / square] if square else [])])


def state_changes(state_at: Callable[[Array], Array], grid: Array) -> list[float]:
    """The x at which a whole-numbered state changes, as far as a rising grid shows its changes."""
    states = state_at(grid)
    found = []
    for step in np.flatnonzero(states[1:] != states[:-1]):
        low, high, state = grid[step], grid[step + 1], states[step]
        # One step may hold two changes, as from negative through unclear to positive.
        for _ in range(SPLITS):
            low, state = _next_change(state_at, low, high, state)
            found.append(float(low))
            if state == states[step + 1]:
                break
    return found


def _next_change(state_at: Callable[[Array], Array], low: float, high: float, state: int) -> tuple[float, int]:
    for _ in range(ROUNDS):
        points = np.linspace(low, high, SPLITS + 1)
        states = state_at(points)
        first = 1 + int(np.argmax(states[1:] != state))
        low, high = points[first - 1], points[first]
    return high, states[first]
