"""The treatments that agricolae's tests compare: their means, the pairs of those, and a description of each."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ancova.classical.samples import vector_groups, vector_names
from ancova.core.arguments import as_items, check_positive
from ancova.core.caller import called_function, name_of
from ancova.core.collation import sorted_as_r
from ancova.core.errors import AncovaError, look_up
from ancova.fit.least_squares import require_least_squares, working_response
from ancova.fit.protocol import Fit
from ancova.fit.variables import predictors
from ancova.numerics.factored import Array
from ancova.posthoc.cells import cell_codes, cell_functions
from ancova.posthoc.pairs_of_means import Pairs, cell_names, pairs_of


class Treatments(NamedTuple):
    """`described` has a row for each treatment: its mean, under the response's name, then `std`, `r`, `se` and more."""

    title: str
    name: str
    described: pd.DataFrame
    pairs: Pairs
    mean_square: float
    df: float
    grand_mean: float


def treatments_of(y: Any, trt: Any, df: float | None, mean_square: float | None) -> Treatments:
    if not isinstance(y, Fit):
        return _of_vectors(y, trt, check_positive("DFerror", df), check_positive("MSerror", mean_square))
    if df is not None or mean_square is not None:
        raise AncovaError("DFerror and MSerror go with responses and their treatments. A fit brings its own.")
    return _of_fit(y, as_items(trt))


def _of_vectors(y: Any, trt: Any, df: float, mean_square: float) -> Treatments:
    groups, (response, name) = vector_groups(y, trt), (vector_names(y=y), vector_names(trt=trt))
    described = _described(response, groups.values, np.array(groups.levels, dtype=object)[groups.codes], mean_square)
    described = described.loc[sorted_as_r(groups.levels)]
    means, errors = described.iloc[:, 0].to_numpy(), described["se"].to_numpy()
    first, second = np.triu_indices(len(described), 1)
    pairs = Pairs(means, first, second, means[second] - means[first], np.hypot(errors[first], errors[second]), False)
    return Treatments(f"{response} ~ {name}", name, described, pairs, mean_square, df, float(groups.values.mean()))


def _of_fit(model: Fit, names: list[str]) -> Treatments:
    fit = require_least_squares(called_function(), model)
    reads = {label: read for label, read in predictors(fit.rows).items() if fit.design.shapes[label].levels}
    factors = {read[0]: label for label, read in reads.items() if len(read) == 1} | {label: label for label in reads}
    for name in (predictors(fit.rows).keys() - reads) & set(names):
        raise AncovaError(f"{name} is a covariate of the fit. To compare its values, fit factor({name}) in its place.")
    term = tuple(dict.fromkeys(look_up("factor of the fit", name, factors) for name in names))
    if not term:
        raise AncovaError("trt must name a factor of the fit.")
    pairs, frame = pairs_of(fit, term), fit.rows.in_memory(called_function())
    cells, values = cell_codes(frame, term), working_response(frame)
    described, labels = _described(fit.formula.response_label, values, cells, fit.sigma**2), cell_names(fit, term)
    # agricolae sorts the treatments as text, whatever the order of the levels.
    ranks = {label: rank for rank, label in enumerate(sorted_as_r(labels))}
    described = described.loc[sorted(described.index, key=lambda cell: ranks[labels[cell]])]
    if pairs.is_adjusted:
        rows = cell_functions(fit, term)[described.index]
        if not fit.null_space.is_estimable(rows).all():
            raise AncovaError(
                f"The adjusted means of {':'.join(names)} cannot be estimated. Use TukeyHSD() or pairs()."
            )
        described.iloc[:, 0], described["se"] = rows @ fit.beta, np.linalg.norm(rows @ fit.covariance_root, axis=1)
    pairs = _among(pairs, described.index.to_numpy())
    described.index = np.array(labels)[described.index]
    quoted = ", ".join(f'"{name}"' for name in names)
    title = f"{name_of(fit) or fit.formula.response_label} ~ {quoted if len(names) == 1 else f'c({quoted})'}"
    return Treatments(title, ":".join(names), described, pairs, fit.sigma**2, fit.df_residual, float(values.mean()))


def _among(pairs: Pairs, cells: Array) -> Pairs:
    """The pairs of these cells, in their order."""
    differences, errors = np.zeros((2, len(pairs.means), len(pairs.means)))
    differences[pairs.first, pairs.second], errors[pairs.first, pairs.second] = pairs.differences, pairs.errors
    first, second = np.triu_indices(len(cells), 1)
    kept = cells[first], cells[second]
    differences, errors = (differences - differences.T)[kept], (errors + errors.T)[kept]
    return Pairs(pairs.means[cells], first, second, differences, errors, pairs.is_adjusted)


def _described(response: str, values: Array, labels: Array, mean_square: float) -> pd.DataFrame:
    table = pd.Series(values).groupby(labels).describe()
    table["se"], table["count"] = np.sqrt(mean_square / table["count"]), table["count"].astype(int)
    names = {"mean": response, "std": "std", "count": "r", "se": "se", "min": "Min", "max": "Max"}
    names |= {f"{percent}%": f"Q{percent}" for percent in (25, 50, 75)}
    if response in list(names.values())[1:]:
        names["mean"] = f"{response} (mean)"
    return table[list(names)].rename(columns=names)
