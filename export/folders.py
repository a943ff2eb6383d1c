"""Where we keep files, and how they are written so that no reader sees half of one."""

import os
import tempfile
import zlib
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    """Holds what the user would miss: cases, profiles and fetched weights."""
    chosen = os.environ.get("FACESIEVE_HOME")
    return Path(chosen or platformdirs.user_data_dir("facesieve", appauthor=False))


def cache_folder() -> Path:
    """Holds what can be rebuilt: exported graphs and compiled engines."""
    chosen = os.environ.get("FACESIEVE_CACHE")
    return Path(chosen or platformdirs.user_cache_dir("facesieve", appauthor=False))


def write_atomically(path: Path, content: bytes | memoryview) -> None:
    """Create or replace `path`, readable by its owner only."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
        os.replace(draft, path)
    except BaseException:
        os.unlink(draft)
        raise


def write_checked(path: Path, content: bytes) -> None:
    """For a cached file that a runtime might load without noticing damage."""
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
