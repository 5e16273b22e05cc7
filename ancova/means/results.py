"""The grid that users hold, with R's methods."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, Unpack

import numpy as np
import pandas as pd

from ancova.core.arguments import as_items, check_level, match_choice, public
from ancova.core.errors import AncovaError
from ancova.core.types import Numbers
from ancova.means.arguments import Interaction, Method, Names, Setting, SummaryArguments
from ancova.means.contrasts import ContrastRequest, contrasted, row_labels, stacked
from ancova.means.display import CHECKS
from ancova.means.families import FAMILY_ARGUMENTS
from ancova.means.grid import UPDATES, Grid
from ancova.means.grid_variables import plain_column
from ancova.means.joint import grouped_tests
from ancova.means.keywords import as_names, sort_keywords
from ancova.means.letters import SYMBOLS, letter_display
from ancova.means.lists import EmmList
from ancova.means.options import EMM_OPTIONS
from ancova.means.structure import structure_lines
from ancova.means.summaries import null_values, summarize, summary_of
from ancova.means.table import EmmSummary
from ancova.text.result import Table

SAME: Any = type("Same", (), {"__repr__": lambda _: "<as in the object>"})()
"""The default of an argument such as `by`, for which None means no groups."""


@dataclass(frozen=True, eq=False, repr=False)
class EmmGrid(Grid, Table):
    """A reference grid, adjusted means, trends or contrasts. It prints as its summary.

    `linfct` has each estimate's weights on the coefficients, `levels` the values of each variable, and `by` the
    variables that group the rows. The columns of the summary are attributes too: `means.emmean`, `means.SE`.
    """

    def __getattr__(self, name: str) -> pd.Series:
        if name.startswith("_") or "display" not in self.__dict__ or hasattr(type(self), name):
            raise AttributeError(name)
        return getattr(self.summary(), name)

    def __getitem__(self, rows: int | slice | Sequence[int] | str) -> Any:
        """A column of the summary by name, or some rows (counted from 0) as a family of their own."""
        if isinstance(rows, str):
            return self.summary()[rows]
        try:
            chosen = np.atleast_1d(np.arange(len(self))[rows])
        except IndexError:
            chosen = np.arange(0)
        if not chosen.size:
            raise AncovaError(f"Choose one or more rows by their positions from 0 to {len(self) - 1}, not {rows!r}.")
        return replace(self.take(chosen), parent=self.former_parent, is_reference=False).updated({"by": None})

    __iter__ = None

    def lines(self) -> list[str]:
        return structure_lines(self) if self.is_reference else self.summary().lines()

    def to_frame(self) -> pd.DataFrame:
        return self.summary().to_frame()

    def _grouped(self, by: Any) -> Self:
        return self if by is SAME else self.updated({"by": by})

    @public
    def update(self, *, by: Names = SAME, **arguments: Setting) -> Self:
        """The same grid with other defaults for `summary`, or with another transformation.

        Parameters
        ----------
        by : str or list of str, optional
            The variables that split the rows into families; None for one family. By default, those of the object.
        **arguments
            Those of `summary`; `tran`, a transformation of the response; `inv_lbl` and `estName`, the headings of back-
            transformed and of plain estimates.

        Returns
        -------
        EmmGrid
            A changed copy.
        """
        return self._grouped(by).updated(arguments)

    @public
    def summary(self, infer: bool | Sequence[bool] = SAME, *, by: Names = SAME, **arguments: Setting) -> EmmSummary:
        """The estimates with their intervals and tests.

        Parameters
        ----------
        infer : bool or pair of bool
            Whether to show intervals, and whether tests.
        by : str or list of str, optional
            The variables that split the rows into families; None for one family. By default, those of the object.
        **arguments
            `level` is the confidence level. `adjust` is "tukey", "scheffe", "sidak", "dunnettx", "mvt" or a method of
            `p_adjust`; `cross_adjust` adjusts across the groups too, and `scheffe_rank` sets Scheffe's rank.
            `type="response"` back-transforms, and `bias_adjust` with `sigma` then estimates the mean. `null` is the
            value to test, `side` is "<", "=" or ">", and `delta` a threshold of equivalence. `df` replaces the degrees
            of freedom. `calc` adds columns, as in {"n": ".wgt."}.

        Returns
        -------
        EmmSummary
            The table.
        """
        return summary_of(self._grouped(by), arguments if infer is SAME else {"infer": infer, **arguments})

    @public
    def confint(self, *, by: Names = SAME, **arguments: Unpack[SummaryArguments]) -> EmmSummary:
        """The estimates with confidence intervals.

        Parameters
        ----------
        by : str or list of str, optional
            The variables that split the rows into families; None for one family. By default, those of the object.
        **arguments
            Those of `EmmGrid.summary`, such as `adjust`, `level` and `type`.

        Returns
        -------
        EmmSummary
            The table.
        """
        return summary_of(self._grouped(by), {"level": 0.95, **arguments}, infer=[True, False])

    @public
    def test(
        self,
        null: Numbers = 0,
        joint: bool = False,
        *,
        rows: int | Sequence[int] | None = None,
        by: Names = SAME,
        status: bool = False,
        **arguments: Setting,
    ) -> EmmSummary:
        """Test each estimate against `null`, or several at once.

        Parameters
        ----------
        null : float or array
            The value under the hypothesis, on the model's scale.
        joint : bool
            Test all the rows of each group at once.
        rows : int or list of int, optional
            The rows to test jointly, counted from 1.
        by : str or list of str, optional
            The variables that split the rows into families; None for one family. By default, those of the object.
        status : bool
            Always show the column of notes on a joint test.
        **arguments
            Those of `EmmGrid.summary`, such as `adjust`, `level` and `type`.

        Returns
        -------
        EmmSummary
            The tests.
        """
        grid = self._grouped(by).updated({"null": null, **arguments})
        if not joint:
            if rows is not None or status:
                raise AncovaError("rows and status apply to a joint test. Add joint=True.")
            return summary_of(grid, arguments, infer=[False, True])
        sort_keywords(arguments, ["df"])
        return grouped_tests(grid, null_values(grid.display, grid.groups(grid.by)), rows, status)

    @public
    def tidy(self, conf_int: bool = False, conf_level: float = 0.95, **arguments: Setting) -> pd.DataFrame:
        """The estimates and their tests, under broom's column names.

        Parameters
        ----------
        conf_int : bool
            Add confidence intervals.
        conf_level : float
            Their level.
        **arguments
            Those of `EmmGrid.summary`, such as `adjust`, `level` and `type`.

        Returns
        -------
        DataFrame
            A row for each estimate.
        """
        return summary_of(self, {"infer": [conf_int, True], "level": conf_level, **arguments}).tidy()

    @public
    def predict(
        self, type: str = SAME, interval: str = "none", level: float = 0.95, **arguments: Setting
    ) -> pd.Series | EmmSummary:
        """The estimates alone, or a summary with "confidence" or "prediction" intervals.

        Parameters
        ----------
        type : str
            "link" or "response". By default, that of the object.
        interval : {"none", "confidence", "prediction"}
            Prediction intervals need normal errors of one size, or `sigma`.
        level : float
            The level of the intervals.
        **arguments
            Those of `EmmGrid.summary`, such as `adjust`, `level` and `type`.

        Returns
        -------
        Series or EmmSummary
            A table if there are intervals.
        """
        kind = match_choice("interval", interval, ("none", "confidence", "prediction"))
        changes = {"level": level, "infer": [kind != "none", False], **({} if type is SAME else {"type": type})}
        table = summarize(self.updated(changes | arguments), kind == "prediction")
        return table[str(table.estimate_name)].rename(None) if kind == "none" else table

    @public
    def vcov(self) -> pd.DataFrame:
        """The covariance of the estimates, on the model's scale.

        Returns
        -------
        DataFrame
            A row and a column for each estimate.
        """
        rooted = np.where(self.is_estimable[:, None], self.estimates().rooted, np.nan)
        labels = row_labels(self, list(self.variables))
        return pd.DataFrame(rooted @ rooted.T, labels, labels)

    @public
    def coef(self) -> pd.DataFrame:
        """The estimates that these contrasts were made of, with a column of coefficients for each contrast.

        Returns
        -------
        DataFrame
            A row for each of those estimates.
        """
        if self.parent is None or self.parent.weights is None:
            raise AncovaError("coef() applies to the result of contrast() or pairs().")
        columns = {name: plain_column(variable) for name, variable in self.parent.variables.items()}
        return pd.DataFrame(columns | {f"c.{i}": row for i, row in enumerate(self.parent.weights.toarray(), 1)})

    @public
    def contrast(
        self,
        method: Method = "eff",
        interaction: Interaction = False,
        by: Names = SAME,
        offset: Numbers | None = None,
        scale: Numbers | None = None,
        name: str = "contrast",
        *,
        simple: Names | Sequence[Sequence[str]] = None,
        combine: bool = False,
        ratios: bool = True,
        parens: Names = SAME,
        enhance_levels: bool | str | Sequence[str] = True,
        **arguments: Setting,
    ) -> EmmGrid | EmmList:
        """Contrasts among the rows of each group.

        Parameters
        ----------
        method : str, dict or function
            A family, such as "pairwise", "trt.vs.ctrl", "consec", "poly" or "eff"; or coefficients by label.
        interaction : bool, str, list or dict
            A method for each factor, to get contrasts of contrasts. True takes `method` for all.
        by : str or list of str, optional
            The variables that split the rows into families; None for one family. By default, those of the object.
        offset, scale : float or array, optional
            Add to each contrast, and multiply it beforehand.
        name : str
            The heading of the labels.
        simple : str or list, optional
            The variables to compare, with all others in `by`; a list of lists, or "each", for several sets.
        combine : bool
            Join those sets into one family.
        ratios : bool
            Let differences of logs go back to ratios.
        parens : str, optional
            A regular expression for the labels to put in parentheses.
        enhance_levels : bool or list of str
            Put a variable's name before its levels: where they are numbers, or for these variables.
        **arguments
            A family may take `ref`, `reverse`, `exclude`, `include`, `max_degree`, `scores` or `wts`. Others go to
            `EmmGrid.summary`.

        Returns
        -------
        EmmGrid or EmmList
            A list if `simple` gives several sets.
        """
        own, updates = sort_keywords(arguments, FAMILY_ARGUMENTS, UPDATES)
        if not isinstance(enhance_levels, bool):
            enhance_levels = as_names("enhance_levels", enhance_levels, self.variables)
        parens = EMM_OPTIONS.current.parens if parens is SAME else parens
        request = ContrastRequest(method, interaction, str(name), own, enhance_levels, parens, ratios, scale, offset)
        grid = self.updated({key: updates[key] for key in updates.keys() & {"type"}})

        def among(names: Any) -> EmmGrid:
            compared = as_names("simple", names, grid.variables)
            groups = grid._grouped(by).by if simple is None else grid.other_than(compared)
            return contrasted(grid, groups, request).updated(EMM_OPTIONS.current.contrast)

        if isinstance(simple, str) and simple == "each" and simple not in grid.variables:
            simple = [[each] for each in grid.variables]
        if simple is None or (all(isinstance(item, str) for item in as_items(simple)) and not combine):
            return among(simple).updated(updates)
        parts = {f"simple contrasts for {'*'.join(as_names('simple', each))}": among(each) for each in as_items(simple)}
        if combine:
            return stacked(list(parts.values())).updated(updates)
        return EmmList({title: part.updated(updates) for title, part in parts.items()})

    @public
    def pairs(self, reverse: bool = False, **arguments: Setting) -> EmmGrid | EmmList:
        """All pairwise differences in each group.

        Parameters
        ----------
        reverse : bool
            Subtract the earlier level from the later.
        **arguments
            Those of `contrast`.

        Returns
        -------
        EmmGrid or EmmList
            As from `contrast`.
        """
        settings: dict[str, Any] = arguments
        return self.contrast("revpairwise" if reverse else "pairwise", **settings)

    @public
    def cld(
        self,
        details: bool = False,
        sort: bool = True,
        by: Names = SAME,
        alpha: float = 0.05,
        Letters: str | Sequence[str] = SYMBOLS,
        reversed: bool = False,
        decreasing: bool = False,
        signif_sets: bool = False,
        **arguments: Unpack[SummaryArguments],
    ) -> EmmSummary | EmmList:
        """A compact letter display: means that share a symbol were not shown to differ.

        Parameters
        ----------
        details : bool
            Also give the comparisons.
        sort : bool
            Order the rows by their estimates.
        by : str or list of str, optional
            The variables that split the rows into families; None for one family. By default, those of the object.
        alpha : float
            The significance level.
        Letters : str or list of str
            The symbols to use.
        reversed, decreasing : bool
            Give the first symbol to the largest estimate.
        signif_sets : bool
            Let a shared symbol mean that estimates do differ.
        **arguments
            Those of `EmmGrid.summary`, such as `adjust`, `level` and `type`.

        Returns
        -------
        EmmSummary or EmmList
            A list if `details`.
        """
        (given,) = sort_keywords(arguments, CHECKS)
        grid = self._grouped(by).updated({key: given[key] for key in given.keys() & {"type"}})
        alpha = check_level("alpha", alpha)
        means, comparisons = letter_display(grid, sort, alpha, Letters, reversed or decreasing, signif_sets, given)
        return EmmList({"emmeans": means, "comparisons": comparisons}) if details else means
