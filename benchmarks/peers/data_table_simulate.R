# ROWS MODEL OUTPUT: the `confounding` model or one of `inputs.MODELS`, by hand.
# The time in process is that of making the table.
library(data.table)
setDTthreads(0)
arguments <- commandArgs(TRUE)
n <- as.integer(arguments[1])
coin <- function(p) as.integer(runif(n) < p)
sigmoid <- function(x) 1 / (1 + exp(-x))
start <- Sys.time()
set.seed(1)
switch(arguments[2],
  confounding = { w <- coin(0.5); t <- as.integer(0.8 * w + rnorm(n) >= 0); y <- 1.5 * w - 0.1 * t + rnorm(n) },
  uniform = { w <- runif(n); t <- coin(sigmoid(w - 0.5)); y <- 1.5 * w - 0.1 * t + rnorm(n) },
  dose = { w <- rnorm(n); t <- 0.5 * w + rnorm(n); y <- w - 0.5 * t + rnorm(n) },
  logistic = { w <- runif(n); t <- coin(w); y <- coin(sigmoid(w + t - 1)) },
  exponential = { w <- rexp(n, 2); t <- coin(sigmoid(w - 0.5)); y <- rexp(n, exp(0.3 * t - 0.2 * w)) },
  poisson = { w <- runif(n); t <- coin(w); y <- rpois(n, exp(w + 0.3 * t)) },
  categorical = {
    w <- sample(c("north", "south", "east"), n, TRUE, c(2, 1, 1))
    t <- coin(0.3 + 0.4 * (w == "north")); y <- (w == "south") + t + rnorm(n)
  },
  rounded = { w <- round(runif(n), 1); t <- coin(w); y <- round(w + t + rnorm(n), 2) },
  censored = { w <- runif(n); t <- coin(w); y <- pmax(0, w - t + rnorm(n)) },
  gamma = { w <- rgamma(n, 2); t <- coin(sigmoid(w - 2)); y <- 0.5 * w + t + rnorm(n) }
)
table <- setDT(list(W = w, T = t, Y = y))
cat(sprintf('{"seconds": %f}\n', as.numeric(Sys.time() - start, units = "secs")))
fwrite(table, arguments[3])
