# DATA FORMULA ERRORS: the coefficient of T. ERRORS is `hetero` or a column to cluster by.
library(data.table)
library(fixest)
setDTthreads(0)
setFixest_nthreads(0)
arguments <- commandArgs(TRUE)
formula <- as.formula(arguments[2])
errors <- if (arguments[3] == "hetero") "hetero" else reformulate(arguments[3])
data <- fread(arguments[1], showProgress = FALSE)
invisible(feols(mpg ~ wt, mtcars, nthreads = 1))  # R loads functions on first use
start <- Sys.time()
fit <- feols(formula, data, vcov = errors, fixef.rm = "none", notes = FALSE)
effect <- coeftable(fit)[intersect(c("T", "fit_T"), names(coef(fit))), ]
seconds <- as.numeric(Sys.time() - start, units = "secs")
cat(sprintf('{"seconds": %f, "estimate": %.17g, "se": %.17g}\n', seconds, effect[[1]], effect[[2]]))
