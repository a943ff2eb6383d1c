"""One kind of container a file."""
