"""R's linear-model toolkit: R's formulas in, R's numbers and R's text out."""

from ancova import (
    classical,
    datasets,
    design,
    diagnostics,
    frontend,
    hypotheses,
    inference,
    layout,
    means,
    papers,
    plots,
    reading,
    reporting,
    selection,
)
from ancova.classical import *
from ancova.datasets import *
from ancova.design import *
from ancova.diagnostics import *
from ancova.errors import AncovaError, AncovaWarning
from ancova.frontend import *
from ancova.hypotheses import *
from ancova.inference import *
from ancova.layout import *
from ancova.means import *
from ancova.papers import *
from ancova.plots import *
from ancova.reading import *
from ancova.reporting import *
from ancova.selection import *
from ancova.settings import options

__all__ = ["AncovaError", "AncovaWarning", "options"]
__all__ += classical.__all__
__all__ += datasets.__all__
__all__ += design.__all__
__all__ += diagnostics.__all__
__all__ += frontend.__all__
__all__ += hypotheses.__all__
__all__ += inference.__all__
__all__ += layout.__all__
__all__ += means.__all__
__all__ += papers.__all__
__all__ += plots.__all__
__all__ += reading.__all__
__all__ += reporting.__all__
__all__ += selection.__all__
