"""ONNX graphs, and the rewrites that make them fast."""
