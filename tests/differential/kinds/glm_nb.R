MENDS <- c(MENDS, list(
  to_the_optimum = function(env) env$after_fit <- function(m) {
    converged <- refit(m, env, control = quote(glm.control(epsilon = 1e-14, maxit = 200)))
    converged$call$control <- NULL
    replace(converged, "control", m["control"])
  },

  # The dispersion is 1, as R's rstandard() has it.
  known_dispersion = function(env) wrap(env, "rstudent", function(inner, m) inner(m) * influence(m)$sigma)
))
