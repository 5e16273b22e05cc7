"""From the arguments of a classical test, be they vectors or a formula, to its numbers and groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from ancova.classical.groups import Groups
from ancova.core.caller import frames_passed, name_of
from ancova.core.errors import AncovaError, listing
from ancova.core.types import Vector
from ancova.design.building import select_in_memory
from ancova.design.columns import to_value
from ancova.design.leveling import occurring_pairs, to_factor
from ancova.design.memory import Memory
from ancova.design.spec import model_spec
from ancova.design.values import Column, Factor, Matrix, array_of, as_numeric, kind_of
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Call, Constant, Name, is_call_to
from ancova.formula.formula import Formula, FormulaLike
from ancova.text.numbers import format_number

# Sums of the squares of larger values may overflow.
LARGEST = 1e140
MAX_ECHOED = 30

# Several samples: in a list, a dict, or the columns of a table.
Samples: TypeAlias = Sequence[Vector] | Mapping[str, Vector] | pd.DataFrame


def vector_names(**vectors: Any) -> str:
    """R's "x and y": the caller's names for the vectors, else their column names, else the arguments' names."""
    given = {argument: vector for argument, vector in vectors.items() if vector is not None}
    return " and ".join(_name(argument, given) or argument for argument in given)


def _name(argument: str, given: Mapping[str, Any]) -> str | None:
    vector = given[argument]
    if isinstance(vector, int | float | np.integer):
        return format_number(float(vector))
    # pandas 2 hands out the same Series for a column each time, so d["x"] may be some other variable's very object.
    if (name := name_of(vector, must_be_mentioned=True)) or isinstance(vector, pd.DataFrame):
        return name
    if isinstance(vector, list) and len(vector) <= MAX_ECHOED and all(type(x) in (int, float) for x in vector):
        return f"c({', '.join(deparse(Constant(float(x))) for x in vector)})"  # typed into the call, which R echoes
    if getattr(vector, "name", None) is None:
        return getattr(vector, "attrs", {}).get("label")  # such as residuals(m)
    # A column is d$x, if the call has d["x"] or d.x there.
    name = str(vector.name)
    namesakes = [each for each in given if isinstance(given[each], pd.Series) and given[each].name == vector.name]
    owners = frames_passed(name)
    is_plain = argument in namesakes and len(owners) == len(namesakes)
    return f"{owners[namesakes.index(argument)]}${deparse(Name(name))}" if is_plain else name


def _column(name: str, vector: Any) -> Column:
    if vector is None:
        raise AncovaError(f"'{name}' is missing.")
    if isinstance(vector, str):
        raise AncovaError(f"'{name}' must be the values themselves, such as data[{vector!r}], and not a string.")
    value = to_value(vector)
    if isinstance(value, Matrix) and len(value.names) != 1:
        raise AncovaError(f"'{name}' must be one column, not {len(value.names)}.")
    if not isinstance(value, Column):
        raise AncovaError(f"'{name}' holds dates or durations. Convert them to numbers first.")
    return value


def numbers(name: str, vector: Any, ordinal: bool = False) -> np.ndarray:
    """A vector as doubles, with NaN where missing. If `ordinal`, an ordered factor gives its levels' positions."""
    value = _column(name, vector)
    if isinstance(value, Factor):
        if ordinal and value.ordered:
            return np.where(value.codes < 0, np.nan, value.codes)
        raise AncovaError(f"'{name}' must be numeric, but it is {kind_of(value)}.")
    values = np.atleast_1d(as_numeric(value))
    if (values > LARGEST).any() or (values < -LARGEST).any():
        kind = "infinite values (Inf)" if np.isinf(values).any() else f"values beyond {LARGEST:g}"
        raise AncovaError(f"There are {kind} in '{name}'. Drop them, or recode them.")
    return values


def sample(name: str, vector: Any, ordinal: bool = False) -> np.ndarray:
    """The numbers that are not missing."""
    values = numbers(name, vector, ordinal)
    return values[values == values]


def as_factor(name: str, vector: Any) -> Factor:
    """Any vector as group labels."""
    return to_factor(_column(name, vector), Memory(), name)


def aligned(x: Any, partner: Any) -> Any:
    """Partners go by position, as in R; but two Series with the same labels in another order go by label."""
    if isinstance(x, pd.Series) and isinstance(partner, pd.Series) and not x.index.equals(partner.index):
        same_labels = len(x) == len(partner) and x.index.is_unique and x.index.isin(partner.index).all()
        return partner.reindex(x.index) if same_labels else partner
    return partner


def check_lengths(first: np.ndarray, second: np.ndarray) -> None:
    if first.shape != second.shape:
        raise AncovaError(f"The two vectors must have the same length, but have {first.size} and {second.size} values.")


def paired_samples(x: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of which neither half is missing."""
    first, second = numbers("x", x), numbers("y", aligned(x, y))
    check_lengths(first, second)
    complete = (first == first) & (second == second)
    return first[complete], second[complete]


def _grouped(values: np.ndarray, factor: Factor, data_name: str) -> Groups:
    check_lengths(values, factor.codes)
    complete = (values == values) & (factor.codes >= 0)
    if not complete.all():
        values, factor = values[complete], replace(factor, codes=factor.codes[complete])
    factor = factor.with_levels(factor.used_levels())
    return Groups(values, factor.codes.astype(np.intp), factor.levels, data_name)


def vector_groups(x: Any, g: Any, ordinal: bool = False) -> Groups:
    """Two or more groups, from values and their labels."""
    return _grouped(numbers("x", x, ordinal), as_factor("g", aligned(x, g)), vector_names(x=x, g=g)).several()


def _listed_groups(x: Any, ordinal: bool) -> Groups:
    listed = [vector for _, vector in x.items()] if isinstance(x, Mapping | pd.DataFrame) else x
    if not isinstance(listed, Sequence) or not listed or not all(map(np.ndim, listed)):
        raise AncovaError('Give values and their groups, a list of samples, or a formula such as "y ~ group".')
    samples = [sample("x", vector, ordinal) for vector in listed]
    if not all(map(len, samples)):
        raise AncovaError("All groups must contain data, but a sample in the list is empty.")
    codes = np.repeat(np.arange(len(samples)), [len(values) for values in samples])
    names = [vector_names(**{f"x{i + 1}": vector}) for i, vector in enumerate(listed)]
    return Groups(np.concatenate(samples), codes, names, name_of(x) or f"list({', '.join(names)})").several()


@dataclass(frozen=True, eq=False)
class Variables:
    """A formula's variables on its complete rows."""

    formula: Formula
    response: Column | None
    predictors: Mapping[str, Column]

    @property
    def predictor_names(self) -> list[str]:
        """As in R's model frame, a bare name loses its backticks."""
        nodes = {label: self.formula.variables[label] for label in self.predictors}
        return [node.name if isinstance(node, Name) else label for label, node in nodes.items()]

    def groups(self, *, crossed: bool = False, ordinal: bool = False) -> Groups:
        """The response, split by the predictor or, if several may be `crossed`, by each combination that occurs."""
        has_too_many = len(self.predictors) > 1 and not crossed
        if self.response is None or not self.predictors or has_too_many:
            advice = " To cross factors, use interaction(a, b)." if has_too_many else ""
            raise AncovaError(f'The formula should be of the form "response ~ group", not "{self.formula}".{advice}')
        first, *others = (as_factor(label, value) for label, value in self.predictors.items())
        for other in others:
            size = len(other.levels)
            codes, cells = occurring_pairs(first.codes, other.codes, size)
            first = Factor(codes, tuple(f"{first.levels[c // size]}:{other.levels[c % size]}" for c in cells))
        name = self.formula.response_label
        return _grouped(numbers(name, self.response, ordinal), first, " by ".join([name, *self.predictor_names]))

    def two_groups(self) -> Groups:
        groups = self.groups()
        if len(groups.levels) != 2:
            raise AncovaError(
                f"The grouping factor must have exactly 2 levels, but has {len(groups.levels)}: "
                f"{listing(groups.levels)}. Choose two with subset=."
            )
        return groups


def read_formula(formula: Any, data: Any, subset: Any, na_action: str | None) -> Variables:
    """Evaluate a formula as a model would."""
    spec = model_spec("test", (), formula, data, "data", subset=subset, na_action=na_action)
    written = spec.formula
    if isinstance(written.response, Call) and written.response.function == "Pair":
        if len(written.response.arguments) != 2:
            raise AncovaError('Pair() takes two variables, as in "Pair(before, after) ~ 1".')
        spec = replace(spec, formula=replace(written, response=replace(written.response, function="cbind")))
    if written.offsets:
        raise AncovaError("A classical test takes no offset. Subtract it from the response, inside I().")
    selection = select_in_memory(spec, "A classical test")
    return Variables(written, selection.response, {v: selection.variables[v] for v in written.used_variables})


def formula_variables(
    x: Any, second: Any, formula: Any, data: Any, subset: Any, na_action: str | None
) -> Variables | None:
    """Read the formula, which may come first, and its data second. None if the test was called with vectors."""
    if formula is None and not isinstance(x, FormulaLike):
        if data is not None or subset is not None or na_action is not None:
            raise AncovaError('data, subset and na_action go with a formula, such as "y ~ group".')
        return None
    formulas, tables = [f for f in (x, formula) if f is not None], [t for t in (second, data) if t is not None]
    if len(formulas) > 1 or len(tables) > 1:
        raise AncovaError("Give either vectors, or one formula and its data. Name any further arguments.")
    return read_formula(formulas[0], tables[0] if tables else None, subset, na_action)


def one_way_groups(variables: Variables | None, x: Any, g: Any, ordinal: bool = False) -> Groups:
    """Two or more groups, from a formula, from values and their labels, or from a list of samples."""
    if variables is not None:
        return variables.groups(ordinal=ordinal).several()
    return _listed_groups(x, ordinal) if g is None else vector_groups(x, g, ordinal)


class OneOrTwo(NamedTuple):
    """One sample or two. For pairs, `x` holds their differences. `levels` names two groups that a formula made."""

    x: np.ndarray
    y: np.ndarray | None
    is_paired: bool
    data_name: str
    levels: Sequence[str] = ()


def read_samples(x: Any, y: Any, paired: bool, variables: Variables | None) -> OneOrTwo:
    """From vectors, or from a formula: "y ~ group", "y ~ 1" or "Pair(before, after) ~ 1"."""
    if variables is None:
        data_name = vector_names(x=x, y=y)
    elif paired:
        raise AncovaError("Cannot use 'paired' with a formula. Give two vectors, or write \"Pair(before, after) ~ 1\".")
    elif variables.predictors:
        groups = variables.two_groups()
        first, second = groups.split()
        return OneOrTwo(first, second, False, groups.data_name, groups.levels)
    else:
        x, y, data_name = variables.response, None, variables.formula.response_label
        if paired := is_call_to(variables.formula.response, "Pair"):
            x, y = array_of(x).T
    if paired:
        return OneOrTwo(np.subtract(*paired_samples(x, y)), None, True, data_name)
    return OneOrTwo(sample("x", x), None if y is None else sample("y", y), False, data_name)
