# Time R snippets for the benchmark, as worker.py does Python's.
suppressMessages(for (package in c("survival", "multcomp", "car", "emmeans", "broom", "sandwich", "lmtest", "leaps",
                                   "effectsize", "fixest"))
  library(package, character.only = TRUE))
setFixest_nthreads(parallel::detectCores())
setFixest_notes(FALSE)
scope <- new.env()
now <- function() as.numeric(Sys.time())

run <- function(job) {
  if (!identical(scope$loaded, job$data)) {
    scope$d <- data.table::fread(paste0(job$data, ".csv"), data.table = FALSE, stringsAsFactors = !job$messy)
    scope$loaded <- job$data
  }
  eval(parse(text = job$setup), scope)
  code <- parse(text = job$code)
  times <- c()
  while (length(times) < 2 || (length(times) < 2000 && sum(times) < (if (length(times) < 4) job$patience else job$seconds))) {
    start <- now()
    answer <- eval(code, scope)
    times <- c(times, now() - start)
  }
  list(seconds = median(times[-1]),
       answer = if (is.numeric(answer) && length(answer) == 1) as.numeric(answer))
}

input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  sink(nullfile())
  result <- tryCatch(suppressMessages(suppressWarnings(run(jsonlite::fromJSON(line)))),
                     error = function(problem) list(error = conditionMessage(problem)))
  sink()
  cat(jsonlite::toJSON(result, auto_unbox = TRUE, digits = NA, null = "null"), "\n")
  flush(stdout())
}
