"""Paths as users give them: on the command line, or in a list."""

import glob
import os
import re
import sys

from facesieve.engine.files.paths import system_path
from facesieve.engine.record import name_to_bytes
from facesieve.export.errors import ConfigError
from facesieve.export.text import read_text


def expand(path: str) -> list[str]:
    """A path from the command line, which must exist. Windows shells leave wildcards to us."""
    if os.path.lexists(system_path(path)):
        return [path]
    if sys.platform == "win32" and (matches := sorted(glob.glob(path, include_hidden=True))):
        return matches
    raise ConfigError(f"there is no file or folder {path}")


def read_file_list(name: str) -> list[str]:
    """One path a line, or exact bytes with a NUL after each, as `find -print0` writes them."""
    text = read_text(sys.stdin.buffer if name == "-" else name, "surrogateescape", newline="")
    if sys.platform != "win32":  # where a name is its bytes, whatever the locale
        text = os.fsdecode(name_to_bytes(text))
    if "\0" in text:
        paths = [path for path in text.split("\0") if path]
        # UTF-16 with no mark falls apart into letters, and its "/" would name the whole disk.
        letters = [path for path in paths if len(path) == 1]
        if 2 * len(letters) > len(paths) > 1 and set(letters) & set("/\\.\n"):
            raise ConfigError(f"the list {name} seems to be UTF-16 with no mark; save it as UTF-8")
        return paths
    if paths := [_as_meant(line) for line in re.split("[\r\n]", text) if line.strip()]:
        return paths
    raise ConfigError(f"the list {name} names no file")


def _as_meant(line: str) -> str:
    """Without the spaces or quotes around it, unless they are part of a file's name."""
    bare = line.strip().strip('"')
    return line if bare != line and os.path.lexists(system_path(line)) else bare
