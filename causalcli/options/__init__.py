"""Each option, defined once for the command line, the spec and Python."""
