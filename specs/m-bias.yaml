# M-bias. M comes before the treatment and is correlated with both T and Y, so it looks like a
# confounder. It is a collider: the plain comparison finds the true 0.3, and adjusting for M gives 0.1.
#
#   causal identify m-bias.yaml --adjust M
name: m-bias
params:
  effect: 0.3
variables:
  U1: normal(0, 1)
  U2: normal(0, 1)
  M: U1 + U2 + normal(0, 1)
  T: U1 + normal(0, 1)
  Y: effect*T + U2 + normal(0, 1)
edges:
  - T <- U1 -> M <- U2 -> Y
  - T -> Y
latent: [U1, U2]
treatment: T
outcome: Y
