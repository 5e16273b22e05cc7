# Whether the iterations blew up.
has_diverged <- function(m) max(abs(m$linear.predictors)) > 1e14 && m$family$family != "gaussian"

MENDS <- c(MENDS, list(
  null_fit_may_fail = function(env) env$glm <- seeing(glm, glm.fit = function(x, ..., mustart = NULL)
    tryCatch(glm.fit(x, ..., mustart = mustart), error = function(problem)
      if (is.null(mustart)) stop(problem) else list(deviance = NaN, converged = TRUE))),

  exact_binary_deviance = function(env) wrap(env, c("glance", "summary"), function(inner, m) {
    stopifnot(m$deviance < 1e-6)
    m$deviance <- -2 * sum(m$prior.weights * log(abs(1 - m$y - m$fitted.values)))
    result <- inner(m)
    if ("logLik" %in% names(result) && !is.na(m$aic)) result$logLik <- -m$deviance / 2
    result
  })
))
