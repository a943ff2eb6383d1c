"""Validating an installation against known answers."""
