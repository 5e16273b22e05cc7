source(file.path(dirname(commandArgs(TRUE)[2]), "clusters.R"))

# Under separation the likelihood has no maximum, and lme4 stops at some huge estimate.
has_diverged <- function(m) max(abs(predict(m))) > 15
