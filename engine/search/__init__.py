"""From a decoded frame to its faces: which runs of a detector it gets."""
