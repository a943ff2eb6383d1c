"""One command a file, with `add_arguments(parser)` and `run(args)`, which gives the status."""
