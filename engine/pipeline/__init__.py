"""From paths to records: the coordinator, its worker processes, and what they say to each other."""
