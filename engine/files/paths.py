r"""Two forms of a path: the one that we show and store, and the one that we hand to the system.

Windows opens a path of over 260 characters, or a name such as `aux.jpg` or one that ends in a dot,
only with `\\?\` before it. That prefix is no part of a file's identity.
"""

import ntpath
import os
import re
import sys

AnyPath = str | os.PathLike[str]

_VERBATIM, _DEVICE = "\\\\?\\", "\\\\.\\"
_SHARE = _VERBATIM + "UNC\\"


def real_path(path: AnyPath) -> str:
    """Absolute, with links resolved where the system can, and in the form that we show."""
    whole = system_path(path)
    try:
        return plain_path(os.path.realpath(whole))
    except OSError:  # some drivers that mount evidence, such as WinFsp, cannot name their volume
        return plain_path(whole) if sys.platform == "win32" else os.path.abspath(whole)


def system_path(path: AnyPath) -> str:
    """What to hand to the system. It differs from `path` only on Windows."""
    return _with_prefix(os.fspath(path)) if sys.platform == "win32" else os.fspath(path)


def plain_path(path: str) -> str:
    """Undoes `system_path`. A volume with no letter, such as a shadow copy, has no other name."""
    if sys.platform == "win32":
        if path.upper().startswith(_SHARE):
            return "\\\\" + path[len(_SHARE) :]
        if path.startswith(_VERBATIM) and re.match(r"[A-Za-z]:\\", path[len(_VERBATIM) :]):
            return path[len(_VERBATIM) :]
    return path


def _with_prefix(path: str) -> str:
    if not path or path.replace("/", "\\").startswith((_VERBATIM, _DEVICE)):
        return path
    if not ntpath.dirname(path) and ntpath.abspath(path).startswith(_DEVICE):
        return path  # such as NUL
    # abspath would drop a name's last dots and spaces, and so name another file.
    start = ntpath.abspath(ntpath.splitdrive(path)[0] or ".")
    whole = ntpath.normpath(ntpath.join(plain_path(start), path))
    return _SHARE + whole[2:] if whole.startswith("\\\\") else _VERBATIM + whole
