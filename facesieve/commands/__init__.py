"""One command a file. Each has `add_arguments(parser)` and `run(args)`, which returns the status."""
