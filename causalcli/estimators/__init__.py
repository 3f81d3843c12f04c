"""One method a module, and one table of what each supports."""
