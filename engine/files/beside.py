"""The other files that one file needs: its later parts, its extents or its parent disk."""

import errno
import os
import re
import stat
from typing import BinaryIO

from facesieve.engine.files import reads
from facesieve.engine.files.paths import real_path, system_path

_KEPT_OPEN = 16  # a set may have thousands of files


class Beside:
    """The files in the same folder, by name. This base class stands for a file that has none."""

    may_be_named = True  # False if it is known, at no cost, that `name` is not that of a part

    def __init__(self) -> None:
        self._open: dict[str, BinaryIO] = {}

    @property
    def name(self) -> str:
        """The file's own name, or nothing if it is not known."""
        return ""

    def size(self, name: str) -> int | None:
        """None if there is no such file."""
        return None

    def open(self, name: str) -> BinaryIO:
        """A seekable stream of a file that has a size."""
        raise KeyError(name)

    def find(self, named: str) -> str | None:
        """The file that evidence names. Any folder in the name is ignored, wherever it leads."""
        name = re.split(r"[/\\:]", named)[-1]
        if not name.strip(". ") or "\0" in name:
            return None
        cases = dict.fromkeys((name, name.lower(), name.upper()))
        return next((case for case in cases if self.size(case) is not None), None)

    def read_at(self, name: str, offset: int, count: int) -> bytes:
        """Exactly these bytes, which lie within the file's size."""
        file = self._open.pop(name) if name in self._open else self.open(name)
        self._open[name] = file
        if len(self._open) > _KEPT_OPEN:
            self._open.pop(next(iter(self._open))).close()
        file.seek(offset)
        if len(piece := file.read(count)) < count:
            raise self._shorter(name)
        return piece

    def start(self, name: str, count: int) -> bytes:
        """A file's first `count` bytes, or all of a shorter one."""
        return self.read_at(name, 0, min(count, self.size(name) or 0))

    def end(self, name: str, count: int) -> bytes:
        size = self.size(name) or 0
        return self.read_at(name, max(0, size - count), min(count, size))

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def _shorter(self, name: str) -> Exception:
        reads.note(error := OSError(errno.EIO, f"{name} has become shorter"))
        return error


class Folder(Beside):
    """Beside a file on disk. A link counts only if it leads to where that file itself lies."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self._path = path

    @property
    def name(self) -> str:
        return os.path.basename(self._path)

    def size(self, name: str) -> int | None:
        path = self._path_of(name)
        try:
            facts = os.lstat(path)
            if stat.S_ISLNK(facts.st_mode) and _home(path) == _home(self._path):
                facts = os.stat(path)
        except OSError as error:
            if error.errno not in _ABSENT:
                reads.note(error)
            return None
        return facts.st_size if stat.S_ISREG(facts.st_mode) else None

    def open(self, name: str) -> BinaryIO:
        return reads.open_sibling(self._path_of(name))

    def _path_of(self, name: str) -> str:
        return system_path(os.path.join(os.path.dirname(self._path), name))


_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EINVAL, errno.ELOOP)


def _home(path: str) -> str:
    return os.path.dirname(real_path(path))
