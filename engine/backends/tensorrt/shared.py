"""Memory that a worker shares with the consumers.

It has no file, so pixels cannot outlive those processes, and a container's small /dev/shm does
not limit it.
"""

import ctypes
import mmap
import os
import secrets
import socket
import sys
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
                # Not multiprocessing's send_handle: from Python 3.14 it reads a byte back, which
                # it would take from a reply that is on its way.
                with _socket_of(connection) as end:
                    socket.send_fds(end, [b"\0"], [file.fileno()])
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
        with _socket_of(connection) as end:
            descriptors = socket.recv_fds(end, 1, 1)[1]
        if not descriptors:
            raise EOFError("no shared memory came")
        with open(descriptors[0], "r+b", buffering=0) as file:
            return mmap.mmap(file.fileno(), size)


def _socket_of(connection: Any) -> socket.socket:
    return socket.socket(fileno=os.dup(connection.fileno()))
