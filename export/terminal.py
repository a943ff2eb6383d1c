"""Text from evidence and users, made safe to show or to paste into a shell."""

import os
import re
import shlex
import sys
from collections.abc import Sequence

# Controls, line separators, marks that reorder text, and lone surrogates.
_UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str) -> str:
    """`text` on one line, with whatever a terminal would obey spelled as an escape."""
    if text.isprintable():
        return text
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def as_argument(path: str) -> str:
    """A path that no command takes for an option."""
    return os.path.join(os.curdir, path) if path.startswith("-") else path


def shell_command(words: Sequence[str]) -> str:
    """Quoted for this system's shell."""
    if sys.platform == "win32":
        import subprocess

        return subprocess.list2cmdline(words)
    return shlex.join(words)
