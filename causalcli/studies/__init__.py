"""Where simulation meets estimation: Monte Carlo scoring and learning a spec from data."""
