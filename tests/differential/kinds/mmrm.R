# Under the recorder's tight tolerance, R's optimizer now and then gives up at the optimum. Another one then takes over,
# and at last the first, with its usual tolerance.
FALLBACKS <- expression(mmrm:::h_get_optimizers("BFGS", optimizer_control = list(reltol = 1e-15, maxit = 5000)),
                        mmrm:::h_get_optimizers("nlminb"))
mmrm <- function(...) {
  call <- `[[<-`(match.call(mmrm::mmrm), 1, quote(mmrm::mmrm))
  env <- parent.frame()
  fit <- try(eval(call, env))
  for (optimizers in FALLBACKS) if (inherits(fit, "try-error")) fit <- try(eval(`$<-`(call, "optimizers", optimizers), env))
  if (inherits(fit, "try-error")) stop("no optimizer converges: ", fit)
  fit$call$weights <- fit$call$weights[[3]]  # d$w is a Series in Python, and prints as w
  fit
}

change_the_call <- function(env, change) env$mmrm <- function(...) eval(change(`[[<-`(sys.call(), 1, mmrm)), env)

MENDS <- c(MENDS, list(
  # R's search steps to correlations that no matrix has. From ancova's estimates it must converge, and stay there.
  from_the_optimum = function(env) {
    change_the_call(env, function(call) `$<-`(call, "start", env$ancova$theta))
    env$after_fit <- function(m) {
      stopifnot(abs(deviance(m) - env$ancova$deviance) < 1e-6,
                abs(coef(m, complete = FALSE) - env$ancova$beta) < 1e-4 * sqrt(diag(vcov(m, complete = FALSE))))
      m
    }
  },

  coordinate_of_its_own = function(env) {
    env$d$place <- env$d$t
    change_the_call(env, function(call) `[[<-`(call, 2, str2lang(sub("exp(t", "exp(place", deparse1(call[[2]]), fixed = TRUE))))
  },

  # R's own logLik() counts the coefficients of an ML fit, and the default methods go by that.
  ml_criteria = function(env) for (name in c("AIC", "BIC")) local({
    criterion <- get(name)
    patch(env, asNamespace("mmrm"), paste0(name, ".mmrm_tmb"), function(object, ...) criterion(logLik(object)))
  })
))

# A correlation of zero is at minus infinity in R's parameters, and its last digits are wherever the optimizer stopped.
has_diverged <- function(m) max(diag(m$theta_vcov)) > 1e4
