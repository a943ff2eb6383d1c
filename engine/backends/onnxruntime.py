"""ONNX Runtime on the CPU: the portable reference."""

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from facesieve.engine.backend import Backend, Network
from facesieve.export.errors import RunError
from facesieve.export.graphs.session import open_session

if TYPE_CHECKING:
    from facesieve.engine.backend import Outputs
    from facesieve.engine.frame import Pixels


class OnnxRuntimeNetwork(Network):
    def __init__(self, graph: Path | bytes, threads: int = 1, as_written: bool = False) -> None:
        try:
            self._session = open_session(graph, threads, as_written)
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
