# An instrument. U is not measured, so no adjustment finds the true 0.5: adjusting for W gives 0.83.
# Z moves T and, once W is adjusted for, has no other tie to Y. That is enough.
#
#   causal simulate instrument.yaml | causal estimate --instrument Z --adjust W
name: instrument
params:
  effect: 0.5
variables:
  W: normal(0, 1)
  U: normal(0, 1)
  Z: 0.5*W + normal(0, 1)
  T: Z + U + normal(0, 1)
  Y: effect*T + W + U + normal(0, 1)
edges:
  - W -> Z, Y
  - Z -> T -> Y
  - U -> T, Y
latent: [U]
treatment: T
outcome: Y
