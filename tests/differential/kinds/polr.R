MENDS <- c(MENDS, list(
  # ancova's optimum must be at least as good as the one that polr found, and polr then starts from it.
  from_the_better_optimum = function(env) env$after_fit <- function(m) {
    stopifnot(env$ancova$deviance <= deviance(m) * (1 + 1e-14))
    replace(refit(m, env, start = env$ancova$start), "call", list(m$call))
  }
))
