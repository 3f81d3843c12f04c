"""Frozen records of what each command found."""
