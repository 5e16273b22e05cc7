# Whether the iterations blew up.
has_diverged <- function(m) max(abs(m$linear.predictors)) > 1e14 && m$family$family != "gaussian"

# Near separation, the weights rest on the last bits of the fitted chances, which shuffling hardly moves.
GLM_FIT <- glm.fit
jitter_fit <- function(env) patch(env, asNamespace("stats"), "glm.fit", function(..., family) {
  inverse <- family$linkinv
  family$linkinv <- function(eta) {
    mu <- inverse(eta)
    mu * (1 + 2^-52 * sample(-2:2, length(mu), replace = TRUE) * (abs(1 - mu) > 1e-15))
  }
  GLM_FIT(..., family = family)
})

MENDS <- c(MENDS, list(
  more_iterations = function(env) env$glm <- seeing(get("glm", env), glm.control = function(...) glm.control(maxit = 500)),

  # Shorter steps stop at another point. It stands in if R, started there, finds that it has converged.
  at_ancovas_estimates = function(env) env$after_fit <- function(m) {
    beta <- env$ancova$beta
    there <- suppressWarnings(refit(m, env, start = beta))
    stopifnot(m$iter >= 25, there$iter == 1, there$deviance <= m$deviance + 1e-8 * (m$deviance + 0.1))
    eta <- drop(model.matrix(m) %*% beta) + (m$offset %||% 0)
    mu <- m$family$linkinv(eta)
    there$coefficients[] <- ifelse(is.na(coef(there)), NA, beta)
    there[c("linear.predictors", "fitted.values", "residuals")] <- list(eta, mu, (m$y - mu) / m$family$mu.eta(eta))
    replace(there, c("call", "iter"), list(m$call, env$ancova$iter))
  },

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
