# An effect that varies. Treatment adds 0.5 where W is 0 and 2.5 where W is 1, and nearly
# everyone with W = 1 is treated. So the ATE is 1.5, the ATT 1.79 and the ATC 0.83, while
# the least-squares coefficient, which favours balanced strata, is 1.03.
#
#   causal simulate varying.yaml | causal estimate --adjust W --method ols,gformula
name: varying
params:
  effect: 0.5
  extra: 2
variables:
  W: bernoulli(0.5)
  T: bernoulli(0.5 + 0.4*W)
  Y: W + (effect + extra*W)*T + normal(0, 1)
treatment: T
outcome: Y
