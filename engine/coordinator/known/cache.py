"""Each large list's index is kept in the cache, until the list changes."""

import io
import logging
import os
import tempfile
from contextlib import ExitStack, suppress
from hashlib import sha256
from pathlib import Path
from typing import IO, BinaryIO

import msgspec

from facesieve.engine.coordinator.known.index import Index
from facesieve.engine.coordinator.known.lists import read_list
from facesieve.engine.files.paths import real_path, system_path
from facesieve.engine.files.stamps import stamp_of
from facesieve.export.errors import ConfigError
from facesieve.export.folders import cache_folder

log = logging.getLogger("facesieve")

CACHED_FROM_BYTES = 4 << 20  # a smaller list, or a pipe, is indexed in memory at each use
_FORMAT = 1


def index_of(path: str) -> Index:
    try:
        facts = os.stat(system_path(path))
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from error
    if facts.st_size < CACHED_FROM_BYTES:
        _build(path, "", io.BytesIO(), file := io.BytesIO())
        index = Index(file)
    else:
        index = _cached(path, f"{_FORMAT} {stamp_of(os.fsencode(system_path(path)), facts)}")
    if not index.count:
        index.close()
        raise ConfigError(f"{path} holds no MD5, SHA-1 or SHA-256 hash")
    return index


def _cached(path: str, source: str) -> Index:
    from filelock import FileLock

    folder = cache_folder() / "hashes"
    cached = folder / sha256(os.fsencode(real_path(path))).hexdigest()[:20]
    if index := _open(cached, source):
        return index
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(cached.with_suffix(".lock")):
            if index := _open(cached, source):  # another scan has just built it
                return index
            log.warning("indexing the hashes in %s, once", path)
            draft = cached.with_suffix(".draft")
            try:
                with tempfile.TemporaryFile(dir=folder) as scratch, open(draft, "wb") as file:
                    _build(path, source, scratch, file)
                os.replace(draft, cached)
            finally:
                draft.unlink(missing_ok=True)
            return Index(open(cached, "rb"))
    except OSError as error:
        raise ConfigError(
            f"cannot index {path} in {folder}: {error.strerror}; "
            "set FACESIEVE_CACHE to a folder with room"
        ) from error


def _open(cached: Path, source: str) -> Index | None:
    with suppress(OSError, ValueError, msgspec.DecodeError), ExitStack() as stack:
        index = Index(stack.enter_context(open(cached, "rb")))
        if index.source == source:
            stack.pop_all()
            return index
    return None


def _build(path: str, source: str, scratch: IO[bytes], index: BinaryIO) -> None:
    from facesieve.engine.coordinator.known.sorting import build  # NumPy is slow to import

    build(read_list(path), source, scratch, index)
