# A mediator. T raises Y directly (0.2) and through M (0.8 * 0.5), so the total effect is 0.6.
# Adjusting for W finds it. Adjusting for M as well leaves only 0.2, and the graph rejects that set.
#
#   causal identify mediator.yaml --adjust W,M
name: mediator
params:
  direct: 0.2
variables:
  W: normal(0, 1)
  T: bernoulli(sigmoid(W))
  M: 0.8*T + normal(0, 1)
  Y: direct*T + 0.5*M + W + normal(0, 1)
edges:
  - W -> T, Y
  - T -> M -> Y
  - T -> Y
treatment: T
outcome: Y
