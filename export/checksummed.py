"""Cached files that show damage, which a runtime might load without noticing."""

import zlib
from pathlib import Path

from facesieve.export.folders import write_atomically


def write_checked(path: Path, content: bytes) -> None:
    write_atomically(path, _checksum(content) + content)


def read_checked(path: Path) -> bytes | None:
    """None if the file is missing or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    content = stored[4:]
    return content if stored[:4] == _checksum(content) else None


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)
