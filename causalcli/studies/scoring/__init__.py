"""Monte Carlo studies: simulate, estimate, and score the estimates against the truth."""
