"""The numbers that decide verdicts. The user's own are --alpha and --tolerance."""

# graph-fit, missingness and instrument: a weaker partial correlation cannot matter, however many rows show it.
LEAST_CORRELATION = 0.05

# graph-fit and missingness
FEWEST_TESTED_ROWS = 30
TELLING_GAPS = 0.05  # the share of a column that must be blank for its gaps to excuse a dependence
TELLING_GAPS_LEVEL = 0.001  # at which those gaps must go with another column
FEWEST_DROPPED = 5  # rows; with fewer the test's approximation fails, and there is little to find

# specification and mediator-form
UNSETTLING_SHIFT = 2  # times the least shift that matters: if the data cannot rule on so much, that is no pass

# overlap
MAX_STRANDED = 0.10  # the share of the estimand's population that may have almost no chance of the other arm
RARE_CHANCE = 0.01

# instrument
WEAK_INSTRUMENT = 10.0  # the effective first-stage F

# density, balance, bandwidth and missingness, at a cutoff: the least that can matter
DENSITY_JUMP = 0.05  # as a share of the denser side's
COVARIATE_JUMP = 0.05  # standard deviations
BANDWIDTH_SHIFT = 1.0  # standard errors
FALSE_JUMP = 0.25  # as a share of the outcome's jump at the real cutoff
LOSS_JUMP = 0.01  # in the share of rows that are dropped
# and what is too large to pass, even where chance could give it
DOUBTED_DENSITY_JUMP, DOUBTED_COVARIATE_JUMP, DOUBTED_BANDWIDTH_SHIFT = 0.5, 0.5, 2.5

# sample-ratio and balance
SAMPLE_RATIO_WARNING = 0.001  # the p-value below which `estimate` warns too
FEWEST_EXPECTED = 5  # units of the smallest arm that must be expected to differ from a covariate's commonest value

# influence
MOST_INFLUENTIAL_ROWS = 10
OUTSTANDING_ROW = 0.5  # the standard errors by which one row must move the estimate to be left out
INFLUENTIAL_SHIFT = 1.0  # and by which those rows together may move it

# resampling
FEWEST_RESAMPLED_CLUSTERS = 5
MOST_FAILED_RUNS = 0.5  # the share of replicates that may have no estimate
RESAMPLING_SHIFT = 0.5  # of the standard error, or of the replicates' spread if that is larger

# pre-trends, and specification with unit and period effects
TREND_SHIFT = 0.5  # the standard errors by which a departure must move the estimate to matter
NEGATIVE_WEIGHT = 0.02  # in all, on the treated rows
