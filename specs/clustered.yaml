# A cluster-randomised trial: 80 schools of 25 pupils, treated a school at a time. Pupils
# share their school's quality, so errors that ignore the schools are less than half as
# large as they should be. The true effect is 0.3.
#
#   causal simulate clustered.yaml | causal estimate --adjust baseline --cluster school
name: clustered
params:
  effect: 0.3
  pupils: 25
variables:
  school: group(pupils)
  quality: normal(0, 0.5, per=school)
  baseline: normal(0, 1)
  T: bernoulli(0.5, per=school)
  Y: quality + 0.6*baseline + effect*T + normal(0, 0.8)
latent: [quality]
treatment: T
outcome: Y
n: 2000
analysis:
  cluster: school
