# Prints the expected values of test_johnson_neyman.py: where the limits of emmeans' intervals cross zero.
# Run it from the project's root.
library(emmeans)
read <- function(name) read.csv(sprintf("ancova/datasets/data/%s.csv", name), stringsAsFactors = TRUE)
teengamb <- read("teengamb")
birthwt <- read("birthwt")

show <- function(name, interval_at, from, to) {
  grid <- seq(from, to, length.out = 25)
  roots <- c()
  for (side in 0:1) {
    limit <- function(x) { table <- as.data.frame(interval_at(x)); table[[ncol(table) - side]] }
    for (j in which(diff(sign(sapply(grid, limit))) != 0)) roots <- c(roots, uniroot(limit, grid[j + 0:1], tol = 1e-12)$root)
  }
  cat(name, format(sort(roots), digits = 10), "\n")
}
pair <- function(fit, pred, modx, row = 1, at = list(), level = 0.95, adjust = "none", ...) function(x) {
  means <- suppressMessages(emmeans(fit, pred, at = c(setNames(list(x), modx), at), ...))
  as.data.frame(confint(pairs(means), level = level, adjust = adjust))[row, ]
}
slope <- function(fit, pred, modx, at = list()) function(x)
  confint(suppressMessages(emtrends(fit, ~1, var = pred, at = c(setNames(list(x), modx), at))))

m <- lm(gamble ~ sex * income, teengamb)
show("plain", pair(m, "sex", "income"), -30, 30)
show("level", pair(m, "sex", "income", level = 0.9), -30, 30)
show("robust", pair(m, "sex", "income", vcov. = sandwich::vcovHC(m)), -30, 30)
show("scheffe", pair(m, "sex", "income", level = 2 * pt(sqrt(2 * qf(0.95, 2, 43)), 43) - 1), -200, 30)
show("weights", pair(lm(gamble ~ sex * income, teengamb, weights = verbal - 1), "sex", "income"), -30, 30)
m <- lm(gamble ~ sex * (income + verbal) + status, teengamb)
show("others", pair(m, "sex", "income"), -60, 30)
show("at", pair(m, "sex", "income", at = list(verbal = 4)), -60, 30)
show("log", pair(lm(gamble ~ sex * log(income), teengamb), "sex", "income"), 0.6, 15)
show("poly", pair(lm(gamble ~ sex * poly(income, 2), teengamb), "sex", "income"), 0.6, 15)
m <- lm(Sepal.Length ~ Species * Sepal.Width, iris)
for (adjust in c("none", "tukey", "bonferroni")) show(adjust, pair(m, "Species", "Sepal.Width", 3, adjust = adjust), -5, 15)
m <- lm(mpg ~ wt * hp * factor(am), mtcars)
show("slope", slope(m, "wt", "hp"), -500, 1500)
show("slope at", slope(m, "wt", "hp", list(am = 1)), -500, 1500)
show("cox", pair(survival::coxph(survival::Surv(time, status) ~ factor(sex) * age, survival::lung), "sex", "age"), 0, 200)
show("glm", pair(glm(low ~ factor(smoke) * lwt, binomial, birthwt, control = list(epsilon = 1e-8)), "smoke", "lwt"), 0, 600)
