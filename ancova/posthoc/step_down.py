"""Step-down p-values for correlated t statistics.

The hypotheses are taken from the most significant on. Each is tested in the company of those that could still be true
if all earlier ones are false. "Free" counts all later ones. Shaffer and Westfall use logic: once A = B is rejected,
A = C and B = C cannot both hold, so the company is one of the largest sets that imply no earlier hypothesis.
"""

import numpy as np

from ancova.core.errors import AncovaError
from ancova.numerics.distributions import t_tail
from ancova.numerics.multivariate_t import LargestT, unit_loadings

STEP_DOWN_METHODS = ("Shaffer", "Westfall", "free")
MAX_SETS = 3000
STEP_ERROR = 2e-4  # looser than a single step's, as each step has its own integral; R allows 1e-3


def step_down_p(t: np.ndarray, correlation: np.ndarray, df: float, sides: int, method: str) -> np.ndarray:
    """Adjusted p-values, where large t (or with two sides, large |t|) speak against the hypotheses."""
    t = np.abs(t) if sides == 2 else t
    order = np.argsort(-t, kind="stable")
    correlation = correlation[np.ix_(order, order)]
    rows = unit_loadings(correlation)
    steps, p = [], 0.0
    for step, value in enumerate(t[order]):
        companies = [list(range(step, len(t)))] if method == "free" else _largest_companies(rows, step)
        for company in sorted(companies, key=len, reverse=True):
            bound = min(len(company) * sides * t_tail(value, df), 1.0)
            if bound > p and method != "Shaffer":
                bound = LargestT(correlation[np.ix_(company, company)], df, sides, STEP_ERROR).tail(value)
            p = max(p, bound)
        steps.append(p)
    return np.array(steps)[np.argsort(order)]


def _largest_companies(rows: np.ndarray, step: int) -> list[list[int]]:
    """The maximal sets of rows that hold row `step` and whose span holds no earlier row."""
    everything = _implied(rows, list(range(step, len(rows))))
    if min(everything) == step:
        return [sorted(everything)]
    first = _implied(rows, [step])
    largest, seen, waiting = [], {first}, [first]
    while waiting:
        company = waiting.pop()
        grown = {_implied(rows, [*company, other]) for other in range(step + 1, len(rows)) if other not in company}
        allowed = {each for each in grown if min(each) == step}
        if not allowed:
            largest.append(sorted(company))
        waiting += allowed - seen
        seen |= allowed
        if len(seen) > MAX_SETS:
            raise AncovaError('These hypotheses are too many to work through their logic. Use adjusted("free").')
    return largest


def _implied(rows: np.ndarray, chosen: list[int]) -> frozenset[int]:
    """The rows that lie in the span of the chosen ones."""
    _, lengths, directions = np.linalg.svd(rows[chosen])
    outside = rows @ directions[np.count_nonzero(lengths > 1e-7) :].T
    return frozenset(np.flatnonzero(np.linalg.norm(outside, axis=1) < 1e-7).tolist())
