"""The columns that a model adds to its data in `augment`."""

from abc import abstractmethod
from typing import Any, ClassVar

from ancova.core.types import Data
from ancova.fit.protocol import Fit

# Series on the data's index, under broom's names, of which ".fitted" is one.
RowColumns = dict[str, Any]


class AugmentableFit(Fit):
    # The arguments of `augment` that this model takes, beside the data and `se_fit`.
    augment_options: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def augmented(self, newdata: Data | None, se_fit: bool, **options: Any) -> RowColumns:
        """For `newdata`, or else the fitted rows. `options` are those of `augment_options` that the user gave."""
