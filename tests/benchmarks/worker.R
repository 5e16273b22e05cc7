# Time an R snippet for the benchmark, as worker.py does Python's.
local({
  job <- jsonlite::fromJSON(readLines("stdin", warn = FALSE))
  scope <- globalenv()
  scope$d <- data.table::fread(paste0(job$data, ".csv"), data.table = FALSE, stringsAsFactors = TRUE)
  eval(parse(text = job$setup), scope)
  code <- parse(text = job$code)
  times <- c()
  sink(nullfile())
  while (!length(times) || (times[1] < job$slow && length(times) < 2000 && sum(times[-1]) < job$seconds)) {
    start <- as.numeric(Sys.time())
    answer <- eval(code, scope)
    times <- c(times, as.numeric(Sys.time()) - start)
  }
  sink()
  result <- list(seconds = if (length(times) > 1) median(times[-1]) else times, answer = as.numeric(answer))
  cat(jsonlite::toJSON(result, auto_unbox = TRUE, digits = NA), "\n")
})
