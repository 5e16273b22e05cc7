# Under the recorder's tight tolerance, R's optimizer now and then gives up at the optimum. Another one then takes over.
mmrm <- function(...) {
  call <- `[[<-`(match.call(mmrm::mmrm), 1, quote(mmrm::mmrm))
  env <- parent.frame()
  tryCatch(eval(call, env), error = function(problem) {
    call$optimizers <- quote(mmrm:::h_get_optimizers("BFGS", optimizer_control = list(reltol = 1e-15, maxit = 5000)))
    eval(call, env)
  })
}

MENDS <- c(MENDS, list(
  # R's own logLik() counts the coefficients of an ML fit, and the default methods go by that.
  ml_criteria = function(env) for (name in c("AIC", "BIC"))
    patch(env, asNamespace("stats")$.__S3MethodsTable__., paste0(name, ".mmrm_tmb"),
          local({ criterion <- get(name); function(object, ...) criterion(logLik(object)) }))
))
