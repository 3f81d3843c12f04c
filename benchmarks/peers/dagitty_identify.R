# GRAPH: whether an adjustment set exists. The canonical set is dagitty's quickest way to find one.
library(dagitty)
graph <- dagitty(paste(readLines(commandArgs(TRUE)[1]), collapse = "\n"))
start <- Sys.time()
sets <- adjustmentSets(graph, type = "canonical")
seconds <- as.numeric(Sys.time() - start, units = "secs")
cat(sprintf('{"seconds": %f, "adjustable": %s}\n', seconds, tolower(length(sets) > 0)))
