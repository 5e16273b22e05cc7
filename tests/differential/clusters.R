# What the kinds lmer and glmer share.
suppressMessages(library(lme4))
converge_fully("lme4")

MENDS <- c(MENDS, list(
  # ancova's optimum must be at least as good as the one that lme4 found, and lme4 then starts from it.
  from_the_better_optimum = function(env) env$after_fit <- function(m) {
    stopifnot(env$ancova$AIC <= AIC(m) + 1e-7)
    has_coefficients <- isGLMM(m) && m@devcomp$dims[["nAGQ"]] > 0
    start <- env$ancova[c("theta", if (has_coefficients) "fixef")]
    control <- if (has_coefficients) quote(lme4::glmerControl(nAGQ0initStep = FALSE))
    suppressWarnings(suppressMessages(refit(m, env, start = start, control = control)))
  }
))
