"""Comparing faces: alignment, embeddings, pose, and matching against references."""
