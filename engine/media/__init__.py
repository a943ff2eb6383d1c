"""One family of picture formats a file."""
