"""Measuring: data sets, metrics, profiles, studies and peers."""
