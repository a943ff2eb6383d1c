"""Behind `regress`: latency checks and their history."""
