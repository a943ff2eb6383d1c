"""Timing the commands that hand a finished case over."""
