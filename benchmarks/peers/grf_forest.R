# DATA NEW: a causal forest at its defaults, and an effect with an interval for each row of NEW.
library(grf)
paths <- commandArgs(TRUE)
data <- read.csv(paths[1])
forest <- causal_forest(data[setdiff(names(data), c("T", "Y"))], data$Y, data$T, seed = 1)
found <- predict(forest, read.csv(paths[2]), estimate.variance = TRUE)
reach <- qnorm(0.975) * sqrt(found$variance.estimates)
rows <- lapply(c(0, -1, 1), function(side) paste(found$predictions + side * reach, collapse = ","))
cat(sprintf('{"rows": [[%s]]}\n', paste(rows, collapse = "],[")))
