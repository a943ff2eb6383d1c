"""The processes that open, hash, decode and search files. `__main__` is their entry point."""
