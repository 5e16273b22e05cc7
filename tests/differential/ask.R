# Answer drawn cases, a line of JSON each. With a `seed` above 0, on shuffled rows that are off by a few units in the last
# place: whatever changes then is rounding noise, or a rounding tie. `mends` names entries of mends.R to apply first.
here <- commandArgs(TRUE)[1]
source(file.path(here, "steps.R"))
source(commandArgs(TRUE)[2])
COX_FIT <- coxph.fit
JITTERED <- c("y", "x", "z", "p", "twice")

answer <- function(case, seed) {
  options(c(DEFAULTS, list(emmeans = NULL)))
  env <- new.env(parent = globalenv())
  env$d <- read_data(case$folder, "d", seed)
  env$new <- read_data(case$folder, "new", 0)
  if (seed > 0) for (column in JITTERED)
    env$d[[column]] <- env$d[[column]] * (1 + (-1)^seed * runif(1, 1, 2) * 2^-52 * 4^(seed %/% 2))
  env$ancova <- case$ancova
  on.exit(for (undo in env$undo) undo())
  if (seed > 0) env$d$q <- env$d$q * (1 - runif(1, 1, 2) * 2^-52 * 4^(seed %/% 2))  # down, to stay in its bin
  # A Cox fit sorts its rows, and may use factors alone. Then only an offset of rounding size changes its rounding.
  if (seed > 0) patch(env, asNamespace("survival"), "coxph.fit", function(x, y, strata, offset, ...)
    COX_FIT(x, y, strata, offset + rnorm(nrow(y)) * 2^-52, ...))
  for (name in case$mends) MENDS[[name]](env)
  lapply(case$calls, function(call) {
    e <- str2lang(call)
    tryCatch({
      step <- run_step(e, env, case$folder, seed)
      if (startsWith(call, "m <- ") && !is.null(env$after_fit)) env$m <- env$after_fit(env$m)
      step
    }, error = function(problem)
      list(r = call, py = if (seed == 0) to_python(e, env), kind = "fails", error = conditionMessage(problem)))
  })
}

options(try.outFile = nullfile())
input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  case <- jsonlite::fromJSON(line)
  cat(jsonlite::toJSON(answer(case, case$seed)), "\n")
  flush(stdout())
}
