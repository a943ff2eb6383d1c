"""Preparing: model cards, the weights store, ONNX graphs and INT8."""
