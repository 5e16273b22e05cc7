# Answer drawn cases, a line of JSON each. With a `seed` above 0, on shuffled rows that are off by a few units in the last
# place: whatever changes then is rounding noise, or a rounding tie. `mends` names entries of MENDS to apply first.
# Usage: Rscript ask.R FIXTURES MENDS_FILE [KIND_FILE]
here <- commandArgs(TRUE)[1]
source(file.path(here, "steps.R"))
source(commandArgs(TRUE)[2])
JITTERED <- c("y", "x", "z", "p", "twice")
# Answers in the order of the rows. Shuffling would change all their numbers, and so pass any difference off as noise.
BY_ROW <- "^(fitted|residuals|rstudent)[(]|^predict[(]m[)]"
has_diverged <- function(m) FALSE  # whether R's fit is no answer at all
jitter_fit <- function(env) NULL  # changes the rounding of a fit that shuffling and JITTERED do not reach
for (file in commandArgs(TRUE)[-(1:2)]) source(file)

answer <- function(case, seed) {
  options(c(DEFAULTS, list(emmeans = NULL)))
  env <- new.env(parent = globalenv())
  set.seed(seed)
  shuffles <- !grepl(BY_ROW, tail(case$calls, 1))
  for (name in case$frames) env[[name]] <- read_data(case$folder, name, if (name == "d" && shuffles) seed else 0)
  if (seed > 0) for (column in intersect(JITTERED, names(env$d)))
    env$d[[column]] <- env$d[[column]] * (1 + (-1)^seed * runif(1, 1, 2) * 2^-52 * 4^(seed %/% 2))
  env$ancova <- case$ancova
  on.exit(for (undo in env$undo) undo())
  if (seed > 0 && "q" %in% names(env$d))
    env$d$q <- env$d$q * (1 - runif(1, 1, 2) * 2^-52 * 4^(seed %/% 2))  # down, to stay in its bin
  if (seed > 0) jitter_fit(env)
  for (name in case$mends) MENDS[[name]](env)
  lapply(case$calls, function(call) {
    e <- str2lang(call)
    tryCatch({
      step <- run_step(e, env, case$folder, seed)
      if (startsWith(call, "m <- ") && !is.null(env$after_fit)) env$m <- env$after_fit(env$m)
      step %||% list(r = call)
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
