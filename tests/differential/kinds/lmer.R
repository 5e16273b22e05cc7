source(file.path(dirname(commandArgs(TRUE)[2]), "clusters.R"))
suppressMessages(library(lmerTest))
