"""A worker's side of a GPU."""
