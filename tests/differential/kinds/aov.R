MENDS <- c(MENDS, list(
  # Twelve digits may be printed, which R cannot get right. So ancova's limits stand in where they agree to eight.
  exact_qtukey = function(env) wrap(env, "TukeyHSD", function(inner, o) {
    result <- seeing(stats:::TukeyHSD.aov, qtukey = range_quantile, ptukey = function(q, nmeans, df, ...)
      range_tail(q, nmeans, df))(o)
    table <- result[[1]]
    margin <- env$ancova$upper - table[, "diff"]
    stopifnot(abs(margin / (table[, "upr"] - table[, "diff"]) - 1) < 1e-8)
    result[[1]][, c("lwr", "upr")] <- table[, "diff"] + cbind(-margin, margin)
    result
  })
))
