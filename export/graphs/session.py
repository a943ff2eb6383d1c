"""Opening a graph in ONNX Runtime, on the CPU."""

from pathlib import Path
from typing import Any


def open_session(graph: Path | bytes, threads: int = 1, as_written: bool = False) -> Any:
    """With `as_written`, quantised convolutions run in floating point.

    Symmetric INT8 needs that. Without VNNI the integer kernels add pairs of products in 16
    bits, which its 8-bit weights overflow.
    """
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # a plan kept for each shape would grow without end
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.disable_quant_qdq", str(int(as_written)))
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
