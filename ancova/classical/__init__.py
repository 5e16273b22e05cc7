"""The classical tests on samples and groups, which need no fitted model."""

from ancova.classical.correlation import cor_test
from ancova.classical.normality import shapiro_test
from ancova.classical.oneway import kruskal_test, oneway_test
from ancova.classical.pairwise import p_adjust, pairwise_t_test
from ancova.classical.student import t_test
from ancova.classical.variance import bartlett_test, leveneTest, var_test

__all__ = [
    "bartlett_test",
    "cor_test",
    "kruskal_test",
    "leveneTest",
    "oneway_test",
    "p_adjust",
    "pairwise_t_test",
    "shapiro_test",
    "t_test",
    "var_test",
]
