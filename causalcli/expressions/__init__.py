"""The safe expression language of specs, terms and formulas."""
