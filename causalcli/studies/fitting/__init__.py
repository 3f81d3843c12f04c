"""Learning each variable's function from data."""
