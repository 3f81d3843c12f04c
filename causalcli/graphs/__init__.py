"""The causal graph, and what it identifies."""
