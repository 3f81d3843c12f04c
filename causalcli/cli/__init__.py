"""Flags in, exit code out. Nothing here imports numpy until a command runs."""
