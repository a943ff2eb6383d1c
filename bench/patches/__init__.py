"""The patch study: face classification apart from proposal and suppression."""
