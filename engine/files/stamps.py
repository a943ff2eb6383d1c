"""Stamps: short texts that change when a file on disk does."""

import hashlib
import os
import sys
from contextlib import suppress

from facesieve.engine.files import parts
from facesieve.engine.files.beside import Folder
from facesieve.engine.files.paths import system_path
from facesieve.engine.files.segments import later_segments


def stamp_of(path: bytes, facts: os.stat_result | None = None) -> str:
    """Given the `facts` of the open file, or else by its path. It covers a set's other files."""
    stamp = _own(facts or os.stat(path))
    if segments := _others(os.fsdecode(path)):
        digest = hashlib.sha256()
        for segment in segments:
            with suppress(OSError):  # one that has gone leaves another stamp
                digest.update(f"{_own(os.stat(system_path(segment)))};".encode())
        stamp += f"+{digest.hexdigest()[:16]}"
    return stamp


def _others(path: str) -> list[str]:
    if (segments := later_segments(path)) or not parts.may_lead(path):
        return segments
    folder, name = os.path.split(path)
    return [os.path.join(folder, part) for part in parts.led_by(name, Folder(path))]


def _own(facts: os.stat_result) -> str:
    changed = facts.st_ctime_ns
    if sys.platform == "win32":  # there `stat` and `fstat` mean different things by `st_ctime`
        changed = getattr(facts, "st_birthtime_ns", changed)
    return f"{facts.st_size}:{facts.st_mtime_ns}:{changed}"
