"""Files on disk: a named path, or everything in a folder, in the order of their names' bytes."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain, islice

from facesieve.engine import locator
from facesieve.engine.container import LINK
from facesieve.engine.coordinator.scratch import Scratch
from facesieve.engine.damage import describe
from facesieve.engine.files.paths import plain_path, real_path, system_path
from facesieve.engine.record import Status, name_from_bytes, name_to_bytes, readable
from facesieve.engine.task import Entry, Task

_SORTED_IN_MEMORY = 10_000  # names; a larger folder is sorted on disk
_SEPARATOR = os.sep.encode()
_KINDS = {
    stat.S_IFIFO: "a FIFO",
    stat.S_IFSOCK: "a socket",
    stat.S_IFCHR: "a device",
    stat.S_IFBLK: "a device",
}

_Names = Iterator[tuple[bytes, bool]]  # each name, and whether it is surely a plain file


def walk(path: str) -> Iterator[Entry]:
    """An entry for all but the folders that can be read. Only `path` itself may be a link."""
    real = resolved(path)
    origin = os.fsencode(system_path(real))
    first = Task(name_to_bytes(path), locator.escape(real), origin, follow=True)
    stack: list[tuple[Iterator[tuple[Task, bool]], object]] = [(iter([(first, False)]), None)]
    while stack:
        for task, is_file in stack[-1][0]:
            if is_file:
                yield Entry(task)
                continue
            try:
                facts = os.stat(task.origin, follow_symlinks=task.follow)
                if not _is_folder(facts):
                    yield _not_a_folder(task, facts)
                    continue
                identity = facts.st_ino and (facts.st_dev, facts.st_ino)
                if identity and any(identity == around for _, around in stack):
                    yield _ended(task, "skipped", "a loop: the folder is inside itself")
                    continue
            except (OSError, ValueError) as error:
                yield _ended(task, "failed", describe(error))
                continue
            try:
                stack.append((_tasks(task, _names(task.origin)), identity))
                break
            except OSError as error:
                yield _ended(task, "failed", f"cannot list: {describe(error)}", "folder")
        else:
            stack.pop()


def resolved(path: str) -> str:
    """Absolute, and with no link to a folder, so a file has one locator however it was named."""
    if not path or "\0" in path:
        return path
    folder, name = (path, "") if os.path.isdir(system_path(path)) else os.path.split(path)
    return os.path.normpath(os.path.join(real_path(folder), name))


def count_files(path: str) -> Iterator[int]:
    """Roughly how many entries `walk` will give, a few at a time."""
    folders = [system_path(path)] if os.path.isdir(system_path(path)) else []
    yield 0 if folders else 1
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as listing:
            while entries := list(islice(listing, 1000)):
                inner = [entry.path for entry in entries if _leads_down(entry)]
                folders += inner
                yield len(entries) - len(inner)


def _leads_down(entry: os.DirEntry[str]) -> bool:
    if not entry.is_dir(follow_symlinks=False):
        return False
    return sys.platform != "win32" or _is_folder(entry.stat(follow_symlinks=False))


def _tasks(folder: Task, names: _Names) -> Iterator[tuple[Task, bool]]:
    shown = folder.path if folder.path.endswith((b"/", _SEPARATOR)) else folder.path + _SEPARATOR
    origin, where = os.path.join(folder.origin, b""), os.path.join(folder.locator, "")
    for name, is_file in names:
        task = Task(shown + name, where + locator.escape(name_from_bytes(name)), origin + name)
        yield task, is_file


def _names(folder: bytes) -> _Names:
    with os.scandir(folder) as listing:
        names = ((entry.name, entry.is_file(follow_symlinks=False)) for entry in listing)
        some = list(islice(names, _SORTED_IN_MEMORY))
        if len(some) < _SORTED_IN_MEMORY:
            return iter(sorted(some))
        db = Scratch("CREATE TABLE names (name BLOB, is_file)")
        db.executemany("INSERT INTO names VALUES (?, ?)", chain(some, names))

    def in_order() -> _Names:
        with closing(db):
            yield from db.execute("SELECT name, is_file FROM names ORDER BY name")

    return in_order()


def _is_folder(facts: os.stat_result) -> bool:
    if sys.platform == "win32" and facts.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT:
        return False  # a junction
    return stat.S_ISDIR(facts.st_mode)


def _not_a_folder(task: Task, facts: os.stat_result) -> Entry:
    if stat.S_ISREG(facts.st_mode):
        return Entry(task)
    if stat.S_ISLNK(facts.st_mode) or stat.S_ISDIR(facts.st_mode):
        target = readable(plain_path(name_from_bytes(os.readlink(task.origin))))
        return _ended(task, "skipped", f"{LINK}; it points to {target}")
    kind = _KINDS.get(stat.S_IFMT(facts.st_mode), "a special file")
    return _ended(task, "skipped", f"{kind}, not a file")


def _ended(task: Task, status: Status, error: str, format: str | None = None) -> Entry:
    record = task.record(status, error)
    record.format = format
    return Entry(record=record, retry=status == "failed")
