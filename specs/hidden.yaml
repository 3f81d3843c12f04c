# Hidden confounding. U drives both the treatment and the outcome, and is never written.
# Adjusting for W gives about +1.27 where the truth is -0.1, and nothing in the data says so.
#
#   causal simulate hidden.yaml | causal sensitivity --adjust W
name: hidden
params:
  effect: -0.1
variables:
  W: bernoulli(0.5)
  U: normal(0, 1)
  T: heaviside(0.8*W + 1.2*U + normal(0, 1))
  Y: 1.5*W + 1.1*U + effect*T + normal(0, 1)
edges:
  - W, U -> T
  - W, U, T -> Y
latent: [U]
treatment: T
outcome: Y
