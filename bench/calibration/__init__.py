"""Behind `export --calibrate`: INT8 ranges from a user's photos."""
