"""The process that runs a GPU for every worker."""
