"""Loaded by every Python under Wine, to bring it closer to Windows. See .ci/windows-python.

Wine opens a path of any length. Windows, as installed, finds none of 260 characters or more unless
it has the prefix for long paths.
"""

import os
import sys
from functools import wraps

sys.modules["_wmi"] = None  # it calls a function that Wine 8 lacks

_EVENTS = {"open", "os.chmod", "os.listdir", "os.mkdir", "os.remove", "os.scandir"}
_EVENTS |= {"os.rename", "sqlite3.connect"}


def _is_too_long(path):
    if not isinstance(path, str | bytes | os.PathLike):
        return False
    path = os.fsdecode(path)
    return not path.startswith(("\\\\?\\", "file:")) and len(os.path.abspath(path)) >= 260


def _refuse(path):
    if _is_too_long(path):
        raise FileNotFoundError(2, "The system cannot find the path specified", path, 3)


def _refusing(function):
    return wraps(function)(lambda path, **options: _refuse(path) or function(path, **options))


def _denying(function):
    return wraps(function)(lambda path, *rest: not _is_too_long(path) and function(path, *rest))


sys.addaudithook(lambda event, arguments: event in _EVENTS and _refuse(arguments[0]))
os.stat, os.lstat, os.access = _refusing(os.stat), _refusing(os.lstat), _denying(os.access)
for _name in ("exists", "lexists", "isdir", "isfile"):
    setattr(os.path, _name, _denying(getattr(os.path, _name)))
