"""From options, a spec and data to an `EstimateResult`: the steps that every analysis command shares."""
