# Under the recorder's tight tolerance, R's optimizer now and then gives up at the optimum. Another one then takes over.
mmrm <- function(...) {
  call <- `[[<-`(match.call(mmrm::mmrm), 1, quote(mmrm::mmrm))
  env <- parent.frame()
  fit <- tryCatch(eval(call, env), error = function(problem) {
    call$optimizers <- quote(mmrm:::h_get_optimizers("BFGS", optimizer_control = list(reltol = 1e-15, maxit = 5000)))
    eval(call, env)
  })
  fit$call$weights <- fit$call$weights[[3]]  # d$w is a Series in Python, and prints as w
  fit
}

MENDS <- c(MENDS, list(
  # R's own logLik() counts the coefficients of an ML fit, and the default methods go by that.
  ml_criteria = function(env) for (name in c("AIC", "BIC")) local({
    criterion <- get(name)
    patch(env, asNamespace("mmrm"), paste0(name, ".mmrm_tmb"), function(object, ...) criterion(logLik(object)))
  })
))

# A correlation of zero is at minus infinity in R's parameters, and its last digits are wherever the optimizer stopped.
has_diverged <- function(m) max(diag(m$theta_vcov)) > 1e4
