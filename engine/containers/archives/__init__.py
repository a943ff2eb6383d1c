"""Archives, and files that are only compressed."""
