"""The optional CUDA kernel that resizes and pads a batch; see kernels/resize_pad.cu."""

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from facesieve.engine.backends.tensorrt.driver import cuda
from facesieve.export.errors import ConfigError

if TYPE_CHECKING:
    from facesieve.engine.backends.tensorrt.jobs import GpuJob
    from facesieve.engine.frame import Pixels

BLOCK = (32, 8, 1)
ENTRY_BYTES = 5 * 4  # a `Picture` of resize_pad.h


def kernel_file() -> Path | None:
    """The built kernel, if FACESIEVE_KERNEL names one."""
    named = os.environ.get("FACESIEVE_KERNEL")
    if named and not Path(named).is_file():
        raise ConfigError(f"FACESIEVE_KERNEL names {named}, which is not a file")
    return Path(named) if named else None


def table(jobs: list["GpuJob"]) -> "Pixels":
    """The start of the kernel's input, with an entry for each picture. Their pixels follow."""
    import numpy as np

    pictures = [(picture, job.request.size) for job in jobs for picture in job.pixels]
    offset, entries = ENTRY_BYTES * len(pictures), []
    for picture, size in pictures:
        entries.append((offset, picture.shape[1], picture.shape[0], *size))
        offset += picture.size
    return np.array(entries, np.int32).view(np.uint8)


class Resizer:
    def __init__(self, file: Path) -> None:
        self._module = cuda().module_from_buffer(file.read_bytes())
        self._function = self._module.get_function("resize_pad")
        self._function.prepare("PPii")

    def launch(self, stream: Any, packed: int, batch: int, shape: tuple[int, int, int]) -> None:
        """From one address on the device to another."""
        count, height, width = shape
        grid = (math.ceil(width / BLOCK[0]), math.ceil(height / BLOCK[1]), count)
        self._function.prepared_async_call(grid, BLOCK, stream, packed, batch, width, height)
