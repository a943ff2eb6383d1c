"""Behind `verify --pairs`: error rates and thresholds of an embedder."""
