"""YAML or dagitty text to a frozen `Spec` that remembers where each part was written."""
