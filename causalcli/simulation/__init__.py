"""Noise, the sampler, interventions and true effects."""
