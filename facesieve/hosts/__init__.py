"""Ways in for other programs: the worker protocol, IPED, Autopsy and Ray Data."""
