# Confounding. W raises both the chance of treatment and the outcome, so the plain
# comparison (about +0.37) has the wrong sign. Adjusting for W recovers the true -0.1.
#
#   causal simulate confounding.yaml | causal estimate --adjust W
name: confounding
params:
  effect: -0.1
variables:
  W: bernoulli(0.5)
  T: heaviside(0.8*W + normal(0, 1))
  Y: 1.5*W + effect*T + normal(0, 1)
edges:
  - W -> T
  - W, T -> Y
treatment: T
outcome: Y
