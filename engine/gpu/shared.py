"""Memory that a worker shares with a consumer.

It has no file, so pixels cannot outlive the two processes, and a container's small /dev/shm does
not limit it.
"""

import mmap
import os
import secrets
import sys
from multiprocessing import reduction
from typing import Any


def share(connection: Any, size: int) -> mmap.mmap:
    """Make an area, for the other end to `receive`."""
    if sys.platform == "win32":
        name = f"facesieve-{secrets.token_hex(16)}"
        area = mmap.mmap(-1, size, tagname=name)
        connection.send_bytes(name.encode())
        return area
    else:
        with open(os.memfd_create("facesieve"), "r+b", buffering=0) as file:
            file.truncate(size)
            reduction.send_handle(connection, file.fileno(), 0)
            return mmap.mmap(file.fileno(), size)


def receive(connection: Any, size: int) -> mmap.mmap:
    if sys.platform == "win32":
        return mmap.mmap(-1, size, tagname=connection.recv_bytes().decode())
    else:
        with open(reduction.recv_handle(connection), "r+b", buffering=0) as file:
            return mmap.mmap(file.fileno(), size)
