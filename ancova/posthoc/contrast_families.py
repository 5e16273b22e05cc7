"""The families of contrasts that `mcp` knows by name, as multcomp defines them."""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations

import numpy as np

# A contrast as two sets of positions: the first set's mean is subtracted from the second's.
Sides = tuple[Iterable[int], Iterable[int]]

_PAIRS: dict[str, Callable[[int], Iterable[tuple[int, int]]]] = {
    "Dunnett": lambda k: ((0, j) for j in range(1, k)),
    "Tukey": lambda k: combinations(range(k), 2),
    "Sequen": lambda k: ((j - 1, j) for j in range(1, k)),
}
_POOLED: dict[str, Callable[[int], Iterable[Sides]]] = {
    "AVE": lambda k: ((set(range(k)) - {j}, [j]) for j in range(k)),
    "Changepoint": lambda k: ((range(j), range(j, k)) for j in range(1, k)),
    "Williams": lambda k: (([0], range(j, k)) for j in range(k - 1, 0, -1)),
    "Marcus": lambda k: ((range(i), range(j, k)) for j in range(1, k) for i in range(1, j + 1)),
    "McDermott": lambda k: ((range(j), [j]) for j in range(1, k)),
    "UmbrellaWilliams": lambda k: (([0], range(j, end)) for end in range(k, 1, -1) for j in range(end - 1, 0, -1)),
}
FAMILIES = (*_PAIRS, *_POOLED, "GrandMean")


def family_contrasts(family: str, levels: Sequence[str], counts: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The label and the weights of each contrast. Levels that are pooled are weighted by their `counts`."""
    identity = np.eye(len(levels))
    if family in _PAIRS:
        first, second = map(list, zip(*_PAIRS[family](len(levels))))
        return [f"{levels[j]} - {levels[i]}" for i, j in zip(first, second)], identity[second] - identity[first]
    if family not in _POOLED:
        return list(levels), identity - counts / counts.sum()

    def pooled(positions: Iterable[int]) -> np.ndarray:
        weights = identity[list(positions)].sum(axis=0) * counts
        return weights / weights.sum()

    rows = [pooled(second) - pooled(first) for first, second in _POOLED[family](len(levels))]
    return [f"C {number}" for number in range(1, len(rows) + 1)], np.array(rows)
