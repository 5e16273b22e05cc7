JITTERED <- c(JITTERED, "y1", "y2", "y3")

MENDS <- c(MENDS, list(
  tidy_by_response = function(env) wrap(env, "tidy", function(inner, m) {
    responses <- colnames(coef(m))
    do.call(rbind, Map(function(response, column) {
      one <- refit(m, env, formula = update(formula(m), bquote(.(formula(m)[[2]])[, .(column)] ~ .)))
      cbind(response, inner(one))
    }, responses, seq_along(responses), USE.NAMES = FALSE))
  })
))
