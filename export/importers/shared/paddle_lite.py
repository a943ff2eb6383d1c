"""The tensors in a Paddle Lite `.nb` file, which holds each as a FlatBuffers record."""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from facesieve.export.graphs.graph import Array
from facesieve.export.importers.shared.checkpoint import Checkpoint

_PROGRAM_LENGTH_AT = 18  # after the format's number and the writer's version


def load_naive_buffer(path: Path) -> Checkpoint:
    """Every tensor up to the first that is damaged, without its `@model@` prefix."""
    tensors = {}
    try:
        for name, tensor in _tensors(path.read_bytes()):
            tensors[name.rpartition("@")[2]] = tensor
    except (struct.error, ValueError, OverflowError):
        if not tensors:
            return Checkpoint({}, str(path), "the file is cut off, or is not a Paddle Lite model")
    return Checkpoint(tensors, str(path))


def _tensors(content: bytes) -> Iterator[tuple[str, Array]]:
    at = _PROGRAM_LENGTH_AT + 8 + _read(content, "Q", _PROGRAM_LENGTH_AT)
    count = _read(content, "H", at + 6)
    at += 12
    for _ in range(count):
        size, offset = struct.unpack_from("<II", content, at)
        record = _follow(content, at + 4 + offset)
        name = _vector(content, _field(content, record, 1), "u1").tobytes().decode()
        table = _field(content, record, 3)
        shape = _vector(content, _field(content, table, 2), "<i8")
        yield name, _vector(content, _field(content, table, 4), "u1").view("<f4").reshape(shape)
        at += 4 + size


def _read(content: bytes, kind: str, at: int) -> int:
    return int(struct.unpack_from(f"<{kind}", content, at)[0])


def _follow(content: bytes, at: int) -> int:
    return at + _read(content, "I", at)


def _field(content: bytes, table: int, index: int) -> int:
    """Where a table's field points."""
    slots = table - _read(content, "i", table)
    return _follow(content, table + _read(content, "H", slots + 4 + 2 * index))


def _vector(content: bytes, at: int, dtype: str) -> Array:
    return np.frombuffer(content, dtype, _read(content, "I", at), at + 4)
