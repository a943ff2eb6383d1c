"""The job that copies a file out of the evidence."""

import hashlib
import os
from contextlib import suppress
from functools import partial

from facesieve.engine.damage import Surviving
from facesieve.engine.errors import EvidenceError
from facesieve.engine.files import outputs
from facesieve.engine.files.paths import system_path
from facesieve.engine.files.streams import read_some
from facesieve.engine.revisit.job import CHANGED, Reopened, Work, serve_job

_PIECE = 1 << 20


def start(folder: bytes) -> Work:
    return partial(_copy, os.fsdecode(folder))


def _copy(folder: str, file: Reopened) -> bool:
    """The record's `id` is the name of its copy."""
    path, digest = os.path.join(folder, file.record.id), hashlib.sha256()
    with outputs.creating(path) as write:
        for piece in Surviving(iter(lambda: read_some(file.stream, _PIECE), b"")):
            digest.update(piece)
            write(piece)
            file.progress()
    if digest.hexdigest() != file.record.sha256:  # a large file is read twice
        raise EvidenceError(CHANGED)
    if (modified := file.record.modified) and modified.tzinfo:
        with suppress(OSError, OverflowError):  # a time that the file system cannot hold
            os.utime(system_path(path), (modified.timestamp(), modified.timestamp()))
    return True


if __name__ == "__main__":
    serve_job(bytes, start)
