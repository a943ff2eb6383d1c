"""Paths as users give them: on the command line, or in a list."""

import codecs
import glob
import os
import sys
from pathlib import Path

from facesieve.export.errors import ConfigError
from facesieve.export.text import read_text


def expand(path: str) -> list[str]:
    """A path from the command line, which must exist. Windows shells leave wildcards to us."""
    if os.path.lexists(path):
        return [path]
    if sys.platform == "win32" and (matches := sorted(glob.glob(path, include_hidden=True))):
        return matches
    raise ConfigError(f"there is no file or folder {path}")


def read_file_list(name: str) -> list[str]:
    """One path a line, or exact bytes with a NUL after each, as `find -print0` writes them."""
    try:
        content = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise ConfigError(f"cannot read {name}: {error.strerror}") from error
    if b"\0" in content and not content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return [os.fsdecode(path) for path in content.split(b"\0") if path]
    if name != "-" and os.path.isfile(name):
        content = read_text(name).encode()  # saved by a person; a pipe comes from a program
    lines = map(os.fsdecode, content.removeprefix(codecs.BOM_UTF8).splitlines())
    if paths := [_as_meant(line) for line in lines if line.strip()]:
        return paths
    raise ConfigError(f"the list {name} names no file")


def _as_meant(line: str) -> str:
    """Without the spaces or quotes around it, unless they are part of a file's name."""
    bare = line.strip().strip('"')
    return line if bare != line and os.path.lexists(line) else bare
