"""One weights format a file. Each has `build(card, path)`, which returns float networks by name."""
