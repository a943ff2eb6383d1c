"""A double of TensorRT that runs ONNX Runtime on the addresses it is given.

It has only what we call, under the real names, so comparing it with the real bindings checks our
calls. It holds callers to the real rules, and lists outputs backwards. FAKE_TENSORRT_FAULT makes it
misbehave: `zeros`, `first` (every picture gets the first one's outputs), `no-run` or `no-build`.
"""

import ctypes
import os
import pickle
from enum import IntEnum
from functools import cache, lru_cache

import numpy as np
import onnxruntime

from support import fake_pycuda

ONLY_RTX = (
    *("ComputeCapability", "IRuntimeCache", "create_runtime_cache", "set_runtime_cache"),
    *("num_compute_capabilities", "set_compute_capability"),
)
builds, batches = [], []  # what happened in this process

NetworkDefinitionCreationFlag = IntEnum("NetworkDefinitionCreationFlag", "STRONGLY_TYPED")
BuilderFlag = IntEnum("BuilderFlag", "TF32")
TensorIOMode = IntEnum("TensorIOMode", "INPUT OUTPUT")
ExecutionContextAllocationStrategy = IntEnum("ExecutionContextAllocationStrategy", "USER_MANAGED")
ComputeCapability = IntEnum("ComputeCapability", "CURRENT SM75 SM86")


def _fault(name):
    return os.environ.get("FAKE_TENSORRT_FAULT") == name


class ILogger:
    Severity = IntEnum("Severity", "ERROR")


class INetworkDefinition:
    _graph = None


class OnnxParser:
    num_errors = 0

    def __init__(self, network, logger):
        self._network = network

    def parse(self, model, path=None):
        self._network._graph = model
        return True

    def get_error(self, index):
        return ParserError()


class ParserError:
    def desc(self):
        return ""


class IOptimizationProfile:
    def set_shape(self, input, min, opt, max):
        assert input == "pixels"
        assert (np.diff([min, opt, max], axis=0) >= 0).all()
        self._limits = (min, max)


class IBuilderConfig:
    num_compute_capabilities = 0

    def clear_flag(self, flag):
        pass

    def add_optimization_profile(self, profile):
        self._limits = profile._limits
        return 0

    def set_compute_capability(self, compute_capability, index):
        return index < self.num_compute_capabilities


class Builder:
    def __init__(self, logger):
        self._logger = logger

    def create_network(self, flags):
        return INetworkDefinition()

    def create_builder_config(self):
        return IBuilderConfig()

    def create_optimization_profile(self):
        return IOptimizationProfile()

    def build_serialized_network(self, network, config):
        builds.append(config._limits[1])
        if _fault("no-build"):
            return self._logger.log(ILogger.Severity.ERROR, "no tactic was found")
        return pickle.dumps((network._graph, config._limits))


class Runtime:
    def __init__(self, logger):
        self._logger = logger

    def deserialize_cuda_engine(self, serialized_engine):
        try:
            return ICudaEngine(*pickle.loads(serialized_engine), self._logger)
        except pickle.UnpicklingError:
            return None


class IRuntimeCache:
    def serialize(self):
        return b"kernels"

    def deserialize(self, blob):
        return blob == b"kernels"


class IRuntimeConfig:
    def set_execution_context_allocation_strategy(self, strategy):
        pass

    def create_runtime_cache(self):
        return IRuntimeCache()

    def set_runtime_cache(self, cache):
        return True


@lru_cache(maxsize=8)
def _session(graph):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.add_session_config_entry("session.disable_quant_qdq", "1")  # a GPU does not overflow
    return onnxruntime.InferenceSession(graph, options)


@cache
def _shapes(session, height, width):
    outputs = session.run(None, {"pixels": np.zeros((1, height, width, 3), np.uint8)})
    return {o.name: x.shape[1:] for o, x in zip(session.get_outputs(), outputs, strict=True)}


class ICudaEngine:
    num_io_tensors = 0

    def __init__(self, graph, limits, logger):
        self._session, self._limits, self._logger = _session(graph), limits, logger
        self._names = [*(output.name for output in self._session.get_outputs()[::-1]), "pixels"]
        self.num_io_tensors = len(self._names)

    def get_tensor_name(self, index):
        return self._names[index]

    def get_tensor_mode(self, name):
        return TensorIOMode.INPUT if name == "pixels" else TensorIOMode.OUTPUT

    def create_runtime_config(self):
        return IRuntimeConfig()

    def create_execution_context(self, runtime_config):
        return IExecutionContext(self)


class IExecutionContext:
    def __init__(self, engine):
        self._engine, self._addresses, self._lent, self._stream = engine, {}, 0, None

    def set_input_shape(self, name, shape):
        self._shape = shape
        least, most = self._engine._limits
        return bool((np.diff([least, shape, most], axis=0) >= 0).all())

    def get_tensor_shape(self, name):
        return (self._shape[0], *_shapes(self._engine._session, *self._shape[1:3])[name])

    def set_tensor_address(self, name, memory):
        self._addresses[name] = memory
        return memory % 256 == 0

    def update_device_memory_size_for_shapes(self):
        return 4 * int(np.prod(self._shape))

    def set_device_memory(self, memory, size):
        self._lent = size

    def execute_async_v3(self, stream_handle):
        assert self._stream in (None, stream_handle), "a context is one stream's"
        self._stream = stream_handle
        if _fault("no-run"):
            self._engine._logger.log(ILogger.Severity.ERROR, "a kernel was not launched")
            return False
        if self._lent < self.update_device_memory_size_for_shapes():
            return False
        shape, addresses = self._shape, dict(self._addresses)
        batches.append(shape)
        if stream_handle in fake_pycuda.streams:
            fake_pycuda.streams[stream_handle].append(lambda: self._run(shape, addresses))
        else:  # the real pycuda, whose stand-in driver does everything at once
            self._run(shape, addresses)
        return True

    def _run(self, shape, addresses):
        pixels = np.empty(shape, np.uint8)
        ctypes.memmove(pixels.ctypes.data, addresses.pop("pixels"), pixels.nbytes)
        pixels[...] = pixels[:1] if _fault("first") else pixels
        outputs = self._engine._session.run(list(addresses), {"pixels": pixels})
        for address, values in zip(addresses.values(), outputs, strict=True):
            if self._stream in fake_pycuda.streams:
                fake_pycuda.require_inside(address, values.nbytes, on_device=True)
            values = np.zeros_like(values) if _fault("zeros") else values
            ctypes.memmove(address, values.ctypes.data, values.nbytes)
