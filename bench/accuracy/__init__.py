"""Behind `eval` and `audit`: data sets, and detections measured against them."""
