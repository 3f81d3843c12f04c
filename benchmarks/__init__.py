"""Speed beside other tools (`python -m benchmarks`), and how often `causal refute` is right."""
