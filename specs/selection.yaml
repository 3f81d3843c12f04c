# Selection bias. The treatment is randomised and does nothing, but a row is recorded only
# when the treatment and the outcome together pass a bar. Among those rows the treated
# look worse, by about 0.51, and no adjustment can mend that.
#
#   causal simulate selection.yaml | causal estimate
name: selection
params:
  effect: 0
variables:
  T: bernoulli(0.5)
  Y: effect*T + normal(0, 1)
select: T + Y > 0
treatment: T
outcome: Y
