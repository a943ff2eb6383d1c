"""ONNX Runtime on the CPU: the portable reference."""

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from facesieve.engine.backend import Backend, Network
from facesieve.export.errors import RunError

if TYPE_CHECKING:
    from facesieve.engine.backend import Outputs
    from facesieve.engine.frame import Pixels


class OnnxRuntimeNetwork(Network):
    def __init__(self, graph: Path | bytes, threads: int = 1, as_written: bool = False) -> None:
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
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # its exceptions share no narrower base
            raise RunError(f"ONNX Runtime cannot load the graph: {error}") from error
        self._names = [output.name for output in self._session.get_outputs()]

    def run(self, pixels: "Pixels", recurring: bool = False) -> "Outputs":
        outputs = self._session.run(self._names, {"pixels": pixels})
        return dict(zip(self._names, outputs, strict=True))


class OnnxRuntime(Backend):
    forms: ClassVar = {"fp32": "fp32", "int8": "int8"}
    package = "onnxruntime"

    def load(self, graph: Path) -> Network:
        return OnnxRuntimeNetwork(graph, self.threads)


BACKEND = OnnxRuntime
