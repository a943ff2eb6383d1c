"""Where we keep files, and how they are written so that no reader sees half of one."""

import os
import tempfile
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
