"""Results as terminal tables, Markdown, JSON, JUnit, plots and HTML."""
