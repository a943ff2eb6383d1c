"""Where results may be written: never into evidence, never over a file that is not ours."""

import io
import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TextIO, TypeVar

from facesieve.engine.files.paths import AnyPath, real_path, system_path
from facesieve.export.errors import ConfigError, RunError

T = TypeVar("T")

_RECORD = re.compile(rb'\{"path":".*","status":"[a-z_]+","error":.*,"locator":')


class Guard:
    """Knows the folders around some outputs, and refuses evidence that is one of them.

    Files are compared by identity, so links, mounts and letter case hide nothing.
    """

    def __init__(self, outputs: Iterable[AnyPath], advice: str = "choose another place") -> None:
        self._advice = advice
        self._around: dict[tuple[int, int], AnyPath] = {}
        for output in outputs:
            real = Path(real_path(output))
            for place in (real, *real.parents):
                with suppress(OSError):
                    self._around.setdefault(_identity(place), output)

    def check(self, evidence: AnyPath) -> None:
        try:
            output = self._around.get(_identity(evidence))
        except (OSError, ValueError):
            return
        if output is not None:
            raise ConfigError(
                f"{output} would be written inside the evidence {evidence}; {self._advice}"
            )


def check_output(
    path: AnyPath, evidence: Iterable[AnyPath], is_ours: Callable[[bytes], bool]
) -> None:
    """Raise ConfigError unless `path` may be written. `is_ours` gets an old file's first bytes."""
    if os.fspath(path) == "-" or is_stream(path):
        return
    check_outside(path, evidence)
    target = system_path(path)
    if os.path.isdir(target):
        raise ConfigError(f"{path} is a folder; name a file")
    exists = os.path.exists(target)
    folder = Path(real_path(path)).parent
    if not os.path.isdir(system_path(folder)):
        raise ConfigError(f"cannot write {path}: there is no folder {folder}")
    if not os.access(target if exists else system_path(folder), os.W_OK):
        raise ConfigError(f"cannot write {path}: permission denied")
    if exists:
        with open(target, "rb") as file:
            head = file.read(64 * 1024)
        if head and not is_ours(head):
            raise ConfigError(f"{path} exists and is not facesieve's output of that kind")


def check_outside(path: AnyPath, evidence: Iterable[AnyPath]) -> None:
    guard = Guard([path])
    for root in evidence:
        guard.check(root)


def is_stream(path: AnyPath) -> bool:
    """A terminal, a pipe or the null device: nothing there can be replaced."""
    try:
        mode = os.stat(system_path(path)).st_mode
    except OSError:
        return False
    return stat.S_ISCHR(mode) or stat.S_ISFIFO(mode)


def is_jsonl(head: bytes) -> bool:
    """By the first record's opening fields. A crash may have cut the line short."""
    return bool(_RECORD.match(head)) or (b"\n" not in head and head.startswith(b'{"path":"'))


@contextmanager
def open_output(path: AnyPath) -> Iterator[BinaryIO]:
    """Create or empty `path`, readable by its owner only. "-" is standard output."""
    if os.fspath(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    path = system_path(path)
    with open(path, "wb", opener=_privately) as file:
        if not is_stream(path):
            with suppress(OSError):  # FAT and some shares have no permissions
                os.chmod(path, 0o600)
        yield file


@contextmanager
def open_csv(path: AnyPath) -> Iterator[TextIO]:
    """As `open_output`. A file gets the byte-order mark without which Excel misreads UTF-8."""
    with open_output(path) as file:
        text = io.TextIOWrapper(
            file, "utf-8" if os.fspath(path) == "-" else "utf-8-sig", newline=""
        )
        try:
            yield text
        finally:
            text.detach()


@contextmanager
def creating(path: AnyPath) -> Iterator[Callable[[bytes], None]]:
    """What writes to a new file, readable by its owner only.

    A failure to write is a RunError, so that it is never blamed on evidence that is being read.
    """

    def attempt(action: Callable[[], T]) -> T:
        try:
            return action()
        except OSError as error:
            raise RunError(f"cannot write {path}: {error.strerror}") from error

    def write(content: bytes) -> None:
        attempt(lambda: file.write(content))

    file = attempt(lambda: open(system_path(path), "xb", opener=_privately))  # noqa: SIM115
    try:
        yield write
    finally:
        attempt(file.close)


def _privately(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)


def _identity(path: AnyPath) -> tuple[int, int]:
    facts = os.stat(system_path(path))
    return facts.st_dev, facts.st_ino or hash(os.path.normcase(real_path(path)))
