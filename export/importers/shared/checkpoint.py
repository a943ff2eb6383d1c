"""Named tensors from a PyTorch checkpoint, and the layers that are built from them."""

import math
import os
import sys
import tempfile
import zlib
from collections.abc import Mapping, Sequence
from functools import reduce
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from facesieve.export.child import Child
from facesieve.export.errors import ConfigError, RunError
from facesieve.export.graphs.graph import Array, Graph


class Checkpoint:
    """Tensors by name. `damage` says why a file gave none."""

    def __init__(self, tensors: Mapping[str, Array], origin: str, damage: str = "") -> None:
        self.tensors, self.origin, self._damage = tensors, origin, damage

    def take(self, name: str, *shape: int) -> Array:
        """The tensor as float32. Raises ConfigError unless it is there with this shape."""
        tensor = self.tensors.get(name)
        if self._damage:
            fault = f"cannot be read: {self._damage}"
        elif tensor is None:
            fault = "is missing"
        elif tensor.shape != shape:
            fault = f"has the shape {list(tensor.shape)}, not {list(shape)}"
        elif not np.isfinite(tensor).all():
            fault = "holds values that are not numbers"
        else:
            return tensor
        raise ConfigError(f"{self.origin} does not fit this network: the tensor {name} {fault}")

    def is_synthetic(self) -> bool:
        """Whether the first kernel is `synthetic_tensor`'s, at any gain."""
        for name, tensor in self.tensors.items():
            if tensor.ndim > 1 and tensor.size > 1:
                made = synthetic_tensor(name, tensor.shape, 1)
                gain = np.abs(tensor).max() / np.abs(made).max()
                return bool(np.allclose(tensor, made * gain, atol=1e-6))
        return False


class SyntheticCheckpoint(Checkpoint):
    """Makes up whichever tensor is asked for. Good for timing, and for nothing else."""

    def __init__(self, gain: float = 0.9) -> None:
        super().__init__({}, "synthetic weights")
        self._gain = gain

    def take(self, name: str, *shape: int) -> Array:
        return synthetic_tensor(name, shape, self._gain)


def noise(name: str, shape: Sequence[int]) -> Array:
    """Uniform values from -1 to 1 that depend only on the name."""
    return np.random.RandomState(zlib.crc32(name.encode())).uniform(-1, 1, shape)


def synthetic_tensor(name: str, shape: Sequence[int], gain: float) -> Array:
    """Untrained values, scaled so that a deep network neither dies out nor overflows."""
    values = noise(name, shape)
    if len(shape) > 1:
        values *= gain * math.sqrt(3 / math.prod(shape[1:]))
    elif "prelu" in name:
        values = 0.25 + 0.1 * values
    elif name.endswith(("weight", "running_var")):
        values = 1 + 0.25 * values
    else:
        values *= 0.1
    return values.astype(np.float32)


def load_checkpoint(path: Path, prefixes: Sequence[str] = ("module.",)) -> Checkpoint:
    """Either PyTorch container, unwrapped, with each of `prefixes` stripped in turn."""
    if find_spec("torch") is None:
        raise ConfigError(f"reading {path.name} needs PyTorch: `pip install 'facesieve[export]'`")
    if not path.is_file() or not os.access(path, os.R_OK):
        raise ConfigError(f"cannot read {path}")
    if "torch" in sys.modules:
        from facesieve.export.importers.shared.torch_file import read_tensors

        found = read_tensors(str(path))
    else:
        found = _read_in_a_child(path)
    tensors = {reduce(str.removeprefix, prefixes, name): value for name, value in found.items()}
    damage = "the file is cut off, is not a PyTorch checkpoint, or holds more than weights"
    return Checkpoint(tensors, str(path), "" if tensors else damage)


def _read_in_a_child(path: Path) -> dict[str, Array]:
    """A scan's process never loads PyTorch, with its threads and its hundreds of megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "tensors.npz")
        with Child(f"{__package__}.torch_file") as child:
            child.send((os.fsencode(path), os.fsencode(copy)))
            if not child.receive():
                raise RunError(f"PyTorch failed while reading {path}: {child.close()}")
        with np.load(copy) as arrays:
            return {name: arrays[f"arr_{k}"] for k, name in enumerate(arrays["names"].tolist())}


class Layers:
    """Builds a graph from a checkpoint. It counts channels, and so knows each tensor's shape."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.graph = Graph()
        self.channels = {self.graph.input: 3}

    def add(self, op: str, x: str, *others: str | Array, **attributes: Any) -> str:
        """A node that keeps the channel count of `x`."""
        return self._counted(self.graph.add(op, x, *others, **attributes), self.channels[x])

    def concat(self, *maps: str) -> str:
        joined = self.graph.add("Concat", *maps, axis=1)
        return self._counted(joined, sum(self.channels[x] for x in maps))

    def conv(
        self,
        x: str,
        name: str,
        channels: int,
        kernel: int = 1,
        *,
        bias: bool = True,
        bn: str | None = None,
        epsilon: float = 1e-5,
        relu: bool = False,
        groups: int = 1,
        **geometry: Any,
    ) -> str:
        """The convolution `name` and the batch norm `bn`, as one. See `Graph.conv`'s geometry."""
        shape = (channels, self.channels[x] // groups, kernel, kernel)
        weight, shift = self.conv_weights(name, shape, bias=bias, bn=bn, epsilon=epsilon)
        y = self.fixed_conv(x, weight, shift, groups=groups, **geometry)
        return self.add("Relu", y) if relu else y

    def fixed_conv(self, x: str, weight: Array, bias: Array, **geometry: Any) -> str:
        return self._counted(self.graph.conv(x, weight, bias, **geometry), len(weight))

    def conv_weights(
        self,
        name: str,
        shape: Sequence[int],
        *,
        bias: bool = True,
        bn: str | None = None,
        epsilon: float = 1e-5,
    ) -> tuple[Array, Array]:
        """The weight and bias of a convolution or a linear layer, with `bn` folded in."""
        weight = self.checkpoint.take(f"{name}.weight", *shape)
        shift = self.checkpoint.take(f"{name}.bias", shape[0]) if bias else np.zeros(shape[0])
        if bn is None:
            return weight, shift
        factor, offset = self.batch_norm(bn, shape[0], epsilon)
        return weight * factor.reshape(-1, *[1] * (len(shape) - 1)), shift * factor + offset

    def batch_norm(self, name: str, channels: int, epsilon: float = 1e-5) -> tuple[Array, Array]:
        """The factor and offset, one a channel, that the batch norm comes to."""
        gamma, beta, mean, variance = (
            self.checkpoint.take(f"{name}.{part}", channels)
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        factor = gamma / np.sqrt(variance + epsilon)
        return factor, beta - mean * factor

    def _counted(self, tensor: str, channels: int) -> str:
        self.channels[tensor] = channels
        return tensor
