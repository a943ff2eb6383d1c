"""Files on disk: their paths, reading them, and telling when they change."""
