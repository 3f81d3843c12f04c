# A continuous treatment. Prices are higher where and when demand is strong, so the plain
# slope says that raising the price sells more. Adjusting for the region, the season and
# incomes recovers the true elasticity, -0.06.
#
#   causal simulate pricing.yaml | causal estimate -t ln_price -y ln_demand --adjust region,holiday,ln_income
name: pricing
params:
  elasticity: -0.06
variables:
  region: categorical(city=3, suburb=4, rural=3)
  holiday: bernoulli(0.15)
  ln_income: 10.5 + 0.2*(region == "city") + normal(0, 0.3)
  ln_price: 2 + 0.15*(region == "city") - 0.1*(region == "rural") + 0.12*holiday + 0.2*(ln_income - 10.5) + normal(0, 0.2)
  ln_demand: 5 + elasticity*ln_price + 0.25*(region == "city") - 0.15*(region == "rural") + 0.3*holiday + 0.35*(ln_income - 10.5) + normal(0, 0.1)
edges:
  - region -> ln_income
  - region, holiday, ln_income -> ln_price, ln_demand
  - ln_price -> ln_demand
treatment: ln_price
outcome: ln_demand
