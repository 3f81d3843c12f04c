# The front door. U is not measured, so the plain comparison (1.2) overstates the true 0.4.
# All of the effect passes through M, which U does not touch, so its two steps (0.8 and 0.5) can each be estimated.
#
#   causal simulate frontdoor.yaml | causal estimate --mediator M
name: frontdoor
params:
  first_step: 0.8
  second_step: 0.5
variables:
  U: bernoulli(0.5)
  T: bernoulli(0.3 + 0.4*U)
  M: first_step*T + normal(0, 1)
  Y: second_step*M + 2*U + normal(0, 1)
edges:
  - T -> M -> Y
  - U -> T, Y
latent: [U]
treatment: T
outcome: Y
