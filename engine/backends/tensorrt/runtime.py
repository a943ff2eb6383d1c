"""TensorRT 11 or TensorRT-RTX, whichever is installed, and its way of reporting failure."""

import logging
import os
from collections import deque
from functools import cache
from importlib import import_module, metadata
from typing import Any, NamedTuple, TypeVar

from facesieve.export.errors import ConfigError, RunError

log = logging.getLogger("facesieve")
T = TypeVar("T")

_messages: deque[str] = deque(maxlen=3)  # the runtime's latest errors


class OutOfMemory(RunError):
    """The GPU has no room for this batch."""


class Flavour(NamedTuple):
    distribution: str
    version: str

    @property
    def is_rtx(self) -> bool:
        return "rtx" in self.distribution

    @property
    def cuda(self) -> int:
        """The oldest major version of CUDA that the driver may offer."""
        return 13 if self.distribution.endswith("cu13") else 12


@cache
def flavour() -> Flavour:
    """The full runtime before RTX, unless FACESIEVE_TENSORRT is `rtx`."""
    only_rtx = os.environ.get("FACESIEVE_TENSORRT", "").lower() == "rtx"
    for base in ("tensorrt-rtx",) if only_rtx else ("tensorrt", "tensorrt-rtx"):
        for name in (f"{base}-cu13", f"{base}-cu12", base):
            for found in metadata.distributions(name=name):
                if base == "tensorrt" and int(found.version.split(".")[0]) < 11:
                    raise ConfigError(f"{name} {found.version} is too old: 11 or later is needed")
                return Flavour(name, found.version)
    raise ConfigError(
        f"{'TensorRT-RTX' if only_rtx else 'TensorRT'} is not installed; install facesieve's "
        "`tensorrt-rtx` extra (GeForce and RTX cards) or its `tensorrt` extra (any card)"
    )


def bindings() -> Any:
    try:
        return import_module("tensorrt_rtx" if flavour().is_rtx else "tensorrt")
    except (ImportError, OSError) as error:
        raise ConfigError(f"{flavour().distribution} cannot be loaded: {error}") from error


@cache
def logger() -> Any:
    """The one logger, which must outlive every object that TensorRT makes."""
    trt = bindings()

    class Logger(trt.ILogger):  # type: ignore[misc, name-defined]
        def __init__(self) -> None:
            trt.ILogger.__init__(self)

        def log(self, severity: Any, message: str) -> None:
            if int(severity) <= int(trt.ILogger.Severity.ERROR):
                _messages.append(message)
            log.debug("TensorRT: %s", message)

    return Logger()


def checked(result: T | None, action: str) -> T:
    """TensorRT fails by returning False or None, and logs the cause."""
    if result is None or result is False:
        cause = "; ".join(list(_messages)) or "it gave no cause"
        _messages.clear()
        is_full = "outofmemory" in cause.lower().replace(" ", "")
        raise (OutOfMemory if is_full else RunError)(f"TensorRT cannot {action}: {cause}")
    return result
