"""Documents, mail and databases."""
