"""Memory that a worker shares with the consumers.

It has no file, so pixels cannot outlive those processes, and a container's small /dev/shm does
not limit it.
"""

import ctypes
import mmap
import os
import secrets
import sys
from multiprocessing import reduction
from typing import Any

import msgspec

_CLOSE_ON_EXEC = 1  # MFD_CLOEXEC


class Area(msgspec.Struct):
    """Announces an area, which follows. A size of 0 ends one."""

    number: int
    size: int


def share(connections: list[Any], area: Area) -> mmap.mmap:
    """Make an area and announce it, for each other end to `receive`."""
    announcement = msgspec.msgpack.encode(area)
    if sys.platform == "win32":
        name = f"facesieve-{secrets.token_hex(16)}"
        memory = mmap.mmap(-1, area.size, tagname=name)
        for connection in connections:
            connection.send_bytes(announcement)
            connection.send_bytes(name.encode())
    else:
        with open(_memory_file(), "r+b", buffering=0) as file:
            file.truncate(area.size)
            memory = mmap.mmap(file.fileno(), area.size)
            for connection in connections:
                connection.send_bytes(announcement)
                reduction.send_handle(connection, file.fileno(), 0)
    return memory


def _memory_file() -> int:
    """Through the C library, since conda's Python is built without `os.memfd_create`."""
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"facesieve", _CLOSE_ON_EXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


def receive(connection: Any, size: int) -> mmap.mmap:
    if sys.platform == "win32":
        return mmap.mmap(-1, size, tagname=connection.recv_bytes().decode())
    else:
        with open(reduction.recv_handle(connection), "r+b", buffering=0) as file:
            return mmap.mmap(file.fileno(), size)
