# Writes diagnostics.csv, beside this file: what R's plot.lm and car's avPlots draw. Run it from the project's root.
teengamb <- read.csv("ancova/datasets/data/teengamb.csv", stringsAsFactors = TRUE)
fits <- list(
  lm = lm(gamble ~ sex * income, teengamb),
  weighted = lm(gamble ~ sex + income, teengamb, weights = verbal - 1),
  glm = glm(verbal ~ sex + status, quasipoisson, teengamb)
)
pdf(NULL)
drawn <- NULL
invisible(suppressMessages(trace(graphics::plot.xy, quote(if (type == "p") drawn <<- xy), print = FALSE)))
rows <- list()
record <- function(fit, panel, x, y) {
  rows[[length(rows) + 1]] <<- data.frame(fit, panel, n = length(x), xx = sum(x^2), yy = sum(y^2), xy = sum(x * y))
}
for (name in names(fits)) {
  fit <- fits[[name]]
  for (which in c(1, 2, 3, 5, 6)) {
    plot(fit, which)
    record(name, which, drawn$x, drawn$y)
  }
  if (name == "glm") {
    working <- predict(fit) + residuals(fit, "working")
    fit <- lm(working ~ sex + status, teengamb, weights = fit$weights)
  }
  added <- car::avPlot(fit, "sexMale")[if (name == "weighted") weights(fit) > 0 else TRUE, ]
  record(name, "added", added[, 1], added[, 2])
}
write.csv(do.call(rbind, rows), "tests/plots/diagnostics.csv", row.names = FALSE)
