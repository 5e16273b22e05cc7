"""The kinds of argument that the emmeans family takes, and those that it hands on as R does through `...`."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias, TypedDict

from ancova.core.types import Covariance, Data, Numbers, NumberTable, Vector
from ancova.formula.formula import FormulaLike
from ancova.means.scales import Scale

# One variable of a grid, several, or none.
Names: TypeAlias = str | Sequence[str] | None

# Which means are wanted: names or a formula, or a list or dict of those.
MeansSpecs: TypeAlias = FormulaLike | Sequence[FormulaLike | Sequence[str]] | Mapping[str, FormulaLike | Sequence[str]]

# Values for some variables, in place of their means or of all their levels.
At: TypeAlias = Mapping[str, float | str | Vector]

# Contrasts: the name of a family, coefficients by label, or a function from the levels to those.
Method: TypeAlias = str | Mapping[str, Vector] | NumberTable | Callable[[list[str]], Mapping[str, Vector]]

# A method for each factor of an interaction contrast; True for the same one throughout.
Interaction: TypeAlias = bool | Method | Sequence[Method] | Mapping[str, Method]

# How to average: the name of a scheme, or the weights themselves.
Weights: TypeAlias = str | Vector | NumberTable

# A transformation: its name, the result of `make_tran`, or a dict of functions.
Transformation: TypeAlias = str | Scale | Mapping[str, Callable[..., Numbers] | str]

# How to summarize a covariate: a flag, a name such as "median", a formula, or a function of its values.
Reducer: TypeAlias = bool | str | Callable[..., Numbers]

Levels: TypeAlias = int | str | Sequence[int | str]


class GridArguments(TypedDict, total=False):
    """What `emmeans`, `emtrends` and `joint_tests` hand on to `ref_grid`, beside `at`."""

    cov_reduce: Reducer | Sequence[Reducer] | Mapping[str, Reducer]
    cov_keep: Levels | None
    nesting: Names | Mapping[str, Names]
    nuisance: Names
    non_nuisance: Names
    wt_nuis: str
    rg_limit: int
    vcov_: Covariance | None
    data: Data | None
    regrid: Transformation | bool | None


class SummaryArguments(TypedDict, total=False):
    """The arguments of `summary`, other than `by`, which the functions that make a grid also take."""

    infer: bool | Sequence[bool]
    level: float
    adjust: str
    cross_adjust: str
    type: str
    df: float | None
    calc: Mapping[str, str] | None
    null: float | Sequence[float]
    delta: float
    side: str | int
    bias_adjust: bool
    sigma: float | None
    scheffe_rank: float | None


class FamilyArguments(TypedDict, total=False):
    """What some families of contrasts take."""

    ref: Levels
    reverse: bool
    exclude: Levels
    include: Levels
    scores: Vector
    wts: Numbers


class MeansArguments(GridArguments, SummaryArguments, FamilyArguments, total=False):
    """All that `emmeans` hands on."""

    at: At | None
    tran: Transformation | None
    submodel: str


# A further argument whose type depends on its name, where the names above would clash with a function's own.
Setting: TypeAlias = Numbers | Interaction | Transformation | Reducer | At | Data | Covariance | None

GRID_ARGUMENTS = ("at", *GridArguments.__annotations__)
