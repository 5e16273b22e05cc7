"""How R spells each of the report's models, and the standardization that its packages lack."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ancova.models.glm.glm import glm
from ancova.models.lm.lm import lm
from ancova.models.mixed.lmer import lmer
from ancova.models.mmrm.mmrm import mmrm


class RModel(NamedTuple):
    """`call` and `hypothesis` have a place for their arguments. `test` is what `Anova` needs beside the type."""

    call: str
    setup: tuple[str, ...] = ()
    shown: tuple[str, ...] = ()
    coefficients: str = "na.omit(coef(m))"
    hypothesis: str = "linearHypothesis({}, singular.ok = TRUE)"
    test: str = ""


MODELS: dict[Callable[..., Any], RModel] = {
    lm: RModel("lm({})"),
    glm: RModel("glm({})"),
    lmer: RModel(
        "lmer({})",
        ("library(lmerTest)", "emm_options(pbkrtest.limit = Inf)"),
        ("print(VarCorr(fit))",),
        "fixef(m)",
        'linearHypothesis({}, test = "F")',
        ', test.statistic = "F"',
    ),
    mmrm: RModel(
        'mmrm({}, method = "Kenward-Roger", vcov = "Kenward-Roger-Linear")',
        ("library(mmrm)",),
        hypothesis="unlist(df_md({}))",
    ),
}

STANDARDIZATION = """\
cells <- expand.grid(lapply(used[factors], function(x) sort(unique(x))))
X <- lapply(seq_len(nrow(cells)), function(i) {
  everyone <- used
  everyone[factors] <- cells[i, , drop = FALSE]
  model.matrix(terms(fit), model.frame(terms(fit), everyone, xlev = fit$xlevels))[, !is.na(coef(fit))]
})
eta <- sapply(X, function(x) x %*% na.omit(coef(fit)))
predicted <- family(fit)$linkinv(eta)"""

RANDOMIZED_VARIANCE = """\
# The variance of Ye, Bannick, Yi and Shao (2023)
members <- split(seq_along(response), used[factors])
Q <- sapply(members, function(rows) cov(response[rows], predicted[rows, ]))
unexplained <- sapply(seq_along(members), function(i) var((response - predicted[, i])[members[[i]]]))
V <- diag(unexplained / lengths(members)) + (Q + t(Q) - cov(predicted)) / length(response)"""

SANDWICH_VARIANCE = """\
# The sandwich variance: a row moves a mean as one of those averaged over, and through the coefficients
gradients <- sapply(seq_along(X), function(i) colMeans(X[[i]] * family(fit)$mu.eta(eta[, i])))
influence <- (scale(predicted, scale = FALSE) + estfun(fit) %*% bread(fit) %*% gradients) / length(response)
sums <- rowsum(influence, {})
V <- crossprod(sums) * nrow(sums) / (nrow(sums) - 1)"""
