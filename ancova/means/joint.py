"""Joint tests that several rows of a grid are all zero, as far as they can be estimated."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ancova.core.arguments import as_items, check_count
from ancova.core.errors import AncovaError
from ancova.means.contrasts import ContrastRequest, contrasted, row_labels
from ancova.means.grid import Grid
from ancova.means.grid_variables import Variable, text_variable
from ancova.means.nesting import enclosing, is_only_with
from ancova.means.printing import Columns
from ancova.means.table import EmmSummary
from ancova.numerics.distributions import f_tail
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import ESTIMABLE, without_response
from ancova.numerics.triangles import triangle_of
from ancova.numerics.wald import wald_chi_square
from ancova.text.rounding import round_all, round_one

MIN_BLOCK = 64
DEPENDENT = 1e-9
REMARKS = {"d": "df1 reduced due to linear dependence", "e": "df1 reduced due to non-estimability"}


class JointTest(NamedTuple):
    """`values` are the independent, estimable combinations that were tested, and `rooted` their covariance's root."""

    chi_square: float
    df1: int
    df2: float
    is_dependent: bool
    is_reduced: bool
    values: Array
    rooted: Array


def independent_rows(grid: Grid, rows: Array) -> Array:
    """Those that are no combination of earlier ones. They are sought in blocks, as most pairs of many levels are."""
    kept, step = rows[:0], max(grid.linfct.shape[1], MIN_BLOCK)
    for start in range(0, len(rows), step):
        candidates = np.concatenate([kept, rows[start : start + step]])
        scaled = grid.linfct[candidates] / grid.basis.null_space.scales
        kept = candidates[without_response(scaled.T, DEPENDENT).kept]
    return kept


def joint_test(grid: Grid, rows: Array, null: Array | float = 0.0) -> JointTest:
    basis, known = grid.basis, rows[~np.isnan(grid.offset[rows])]
    kept = independent_rows(grid, known)
    if len(kept) < len(known) and np.any(null):
        raise AncovaError("The rows are linearly dependent, so they can be tested jointly only against a null of 0.")
    functions = grid.linfct[kept]
    values = functions @ basis.beta + (grid.offset - null)[kept]
    if not grid.is_estimable[kept].all():
        # Among unit combinations of the rows, keep those that have no part in the null space.
        triangle = triangle_of((functions / basis.null_space.scales).T)
        functions, values = np.linalg.solve(triangle.T, functions), np.linalg.solve(triangle.T, values)
        directions, outside, _ = np.linalg.svd(functions @ basis.null_space.basis)
        estimable = directions[:, np.count_nonzero(outside**2 > ESTIMABLE) :].T
        functions, values = estimable @ functions, estimable @ values
    rooted = functions @ basis.root
    chi_square, df1 = _wald(values, rooted)
    # As in R, the least df among the rows, once each is made orthogonal to those before it.
    df2 = math.nan if not df1 else grid.display.df or float(basis.df_of(np.linalg.qr(functions.T)[0].T).min())
    is_reduced = len(values) < len(kept) or len(known) < len(rows) or not df1
    return JointTest(chi_square, df1, df2, len(kept) < len(known) or not df1, is_reduced, values, rooted)


def _test_of_rows(grid: Grid, rows: Array, null: Array | float = 0.0) -> JointTest:
    """Curved functions may outnumber their tangents' rank, and yet not follow from one another. They have no test."""
    test = joint_test(grid, rows, null)
    weights = grid.parent.weights if grid.parent else sparse.eye_array(len(grid), format="csr")
    if not (grid.is_tangent and test.is_dependent and test.df1) or weights is None:
        return test
    known = rows[~np.isnan(grid.offset[rows])]
    used = weights[known][:, np.unique(weights[known].indices)]
    rank = int(np.linalg.matrix_rank((used.T @ used).toarray(), hermitian=True))
    is_singular = rank > len(independent_rows(grid, known))
    return test._replace(chi_square=math.nan, df1=rank, df2=math.nan) if is_singular else test


def _wald(values: Array, rooted: Array) -> tuple[float, int]:
    return wald_chi_square(values, rooted) if len(values) and np.isfinite(rooted).all() else (math.nan, len(values))


def joint_table(
    labels: dict[str, Variable], tests: Sequence[JointTest], by: Sequence[str] = (), status: bool = False
) -> EmmSummary:
    """As in R, the statistics are rounded to three decimals, though not before the p-values are found."""
    df1, df2 = np.array([float(test.df1) for test in tests]), np.array([test.df2 for test in tests])
    f = np.array([test.chi_square / test.df1 if test.df1 else math.nan for test in tests])
    rounded = np.array(round_all(f, 3))
    columns: Columns = {**labels, "df1": df1, "df2": df2, "F.ratio": rounded}
    if np.isinf(df2).any():
        columns["Chisq"] = rounded * df1 if "model term" in labels else np.array(round_all(f * df1, 3))
    columns["p.value"] = f_tail(f, df1, df2)
    marks = [f" {'d' if test.is_dependent else ' '} {'e' if test.is_reduced else ' '}" for test in tests]
    notes = tuple(f"{mark}: {remark}" for mark, remark in REMARKS.items() if mark in "".join(marks))
    return EmmSummary(columns | ({"note": text_variable(marks)} if notes or status else {}), None, tuple(by), notes)


def grouped_tests(grid: Grid, nulls: Array, rows: Any, status: bool) -> EmmSummary:
    """A joint test of each group, or one of these `rows`, counted from 1."""
    groups, names = grid.groups(grid.by), grid.by
    if rows is not None:
        groups, names = [np.array([check_count("rows", row) - 1 for row in as_items(rows)], dtype=np.intp)], ()
        if not len(groups[0]) or groups[0].max() >= len(grid):
            raise AncovaError(f"rows takes positions from 1 to {len(grid)}.")
    labels = {name: grid.variables[name].take([group[0] for group in groups]) for name in names}
    return joint_table(labels, [_test_of_rows(grid, group, nulls) for group in groups], status=status)


def term_tests(
    grid: Grid, by: Sequence[str], means_of: Callable[[list[str]], Grid], show0df: bool, showconf: bool
) -> EmmSummary:
    """A test of the interaction contrasts among the means of each combination of variables in the model."""
    names = [name for name, v in grid.variables.items() if len(v.levels) > 1 and name not in (*by, *grid.predicted)]
    if not names:
        raise AncovaError("There are no factors to test: every variable is in by, or has one value in the grid.")
    # In y ~ group / x, the slopes in all groups make one term, as the levels of a nested factor do.
    slopes = {
        x: tuple(name for name in names if is_only_with(x, name, grid.terms))
        for x in names
        if isinstance(grid.variables[x].levels[0], float)
    }
    found: dict[tuple[str, ...], dict[str, JointTest]] = {}
    for term in term_subsets(grid, names):
        outers = [name for name in enclosing(slopes | grid.nesting, term) if name not in by]
        inner = dict.fromkeys((name for name in term if name not in outers), "consec")
        means = means_of([*term, *by])
        if set(outers) <= set(term) and inner:
            contrasts = contrasted(means, means.other_than(inner), ContrastRequest(None, inner, parens=None))
            for key, rows in _groups_by_levels(contrasts, by).items():
                # A group with one nested level has nothing to compare, which is no failure to estimate.
                real = rows[contrasts.linfct[rows].any(axis=1) | ~np.isnan(contrasts.offset[rows])]
                found.setdefault(key, {})[":".join(term)] = _test_of_rows(contrasts, real)
    shown = []
    for key, rows in _groups_by_levels(grid, by).items():
        own = found.get(key, {})
        shown += [(label, rows[0], test) for label, test in own.items() if test.df1 or show0df]
        if showconf and not grid.nesting and not grid.is_estimable[rows].all():
            rest = _confounded(grid.take(rows), list(own.values()))
            shown += [("(confounded)", rows[0], rest)] if rest.df1 else []
    labels, firsts, tests = zip(*shown) if shown else ((), (), ())
    groups = {name: grid.variables[name].take(list(firsts)) for name in by}
    return joint_table({"model term": text_variable(labels), **groups}, tests, by)


def _groups_by_levels(grid: Grid, by: Sequence[str]) -> dict[tuple[str, ...], Array]:
    """Not by codes, since the contrasts of a nested grid have their groups in another order."""
    labels = [row_labels(grid, [name]) for name in by]
    return {tuple(each[rows[0]] for each in labels): rows for rows in grid.groups(by)}


def term_subsets(grid: Grid, names: list[str]) -> list[tuple[str, ...]]:
    """The subsets of the model's terms, smallest first. Without terms, as for contrasts, all subsets."""
    added = grid.basis.fit.grid_variables  # each term has its own effects at each of their levels
    covering = [term.union(enclosing(grid.nesting, term), added) for term in grid.terms] or [frozenset(names)]
    positions = [[i for i, name in enumerate(names) if name in term] for term in covering]
    subsets = {
        each for term in positions for size in range(len(term)) for each in itertools.combinations(term, size + 1)
    }
    return [tuple(names[i] for i in subset) for subset in sorted(subsets, key=lambda subset: (len(subset), subset))]


def _confounded(grid: Grid, tests: list[JointTest]) -> JointTest:
    """What is left of the test of all contrasts among the rows, after that of all terms together."""
    base = np.argmax(~np.isnan(grid.offset))
    differences = replace(grid, linfct=grid.linfct - grid.linfct[base], offset=grid.offset - grid.offset[base])
    whole = joint_test(differences, np.arange(len(grid)))
    values, rooted = [test.values for test in tests], [test.rooted for test in tests]
    chi_square, df1 = _wald(np.concatenate([[], *values]), np.vstack([whole.rooted[:0], *rooted]))
    # R takes the difference of the two F ratios as it prints them.
    of_whole, of_terms = (df * round_one(x / df, 3) if df else 0 for x, df in (whole[:2], (chi_square, df1)))
    return JointTest(of_whole - of_terms, max(0, whole.df1 - df1), whole.df2, False, False, whole.values, whole.rooted)
