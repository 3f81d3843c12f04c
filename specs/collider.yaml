# A collider. Z is caused by both the treatment and the outcome. Adjusting for W alone
# recovers the true -0.1; adjusting for Z as well opens T -> Z <- Y and gives about +0.21.
#
#   causal simulate collider.yaml | causal estimate --adjust W,Z
name: collider
params:
  effect: -0.1
variables:
  W: bernoulli(0.5)
  T: heaviside(0.8*W + normal(0, 1))
  Y: 1.5*W + effect*T + normal(0, 1)
  Z: T - Y + normal(0, 1) > 0
edges:
  - W -> T
  - W, T -> Y
  - T, Y -> Z
treatment: T
outcome: Y
