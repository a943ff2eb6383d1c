"""The files of a split disk image, found by their names."""

import itertools
import os
import re
import stat
from collections.abc import Iterator
from string import ascii_lowercase

from facesieve.engine.errors import MissingPart, Refused
from facesieve.engine.files import reads
from facesieve.engine.files.paths import system_path

_FIRST = re.compile(r"\.(0+[01]|aa+|(?:ex?|s)01)\Z", re.IGNORECASE | re.ASCII)
_LATER_RAW = re.compile(r"\.(\d{3}|0\d{1,5}|a+[a-z]|[b-z][a-z])\Z", re.IGNORECASE | re.ASCII)
_FIRST_EWF = ("E01", "Ex01", "s01")
_COMMON_TYPES = ("aac", "aar", "ai", "au", "ax")  # every Windows has dozens of the last
_SECTOR, _MEBIBYTE = 512, 1 << 20


class StraySegment(Refused, MissingPart):
    """A later segment that no first one reaches. A resumed case looks again."""


def later_segments(path: str) -> list[str]:
    """The files beside `path` that continue it, in order. Empty unless it is named as a first.

    The list ends at the first name that is missing.
    """
    if not (first := _FIRST.search(path)):
        return []
    stem = path[: first.start(1)]
    found = (_find(stem, suffix) for suffix in following_suffixes(first[1]))
    return list(filter(None, itertools.takewhile(bool, found)))


def first_ewf_segment(path: str) -> str | None:
    """The first segment of the E01 image that reaches `path` with no gap."""
    stem = os.path.splitext(path)[0] + "."
    firsts = filter(None, (_find(stem, suffix) for suffix in _FIRST_EWF))
    return next((first for first in firsts if _reaches(first, path)), None)


def first_raw_segment(path: str) -> str | None:
    """The first segment of the split raw image that reaches `path` with no gap."""
    if not _LATER_RAW.search(path):
        return None
    stem, suffix = _split(path)
    width = len(suffix)
    suffixes = ["0" * width, "1".zfill(width)] if suffix.isdigit() else ["a" * width]
    firsts = filter(None, (_find(stem, each) for each in suffixes))
    return next((first for first in firsts if _reaches(first, path)), None)


def after_a_gap(first: str, later: list[str]) -> str | None:
    """The name of a raw segment that comes after those that `later_segments` gave."""
    if not _FIRST.search(first):
        return None
    last = later[-1] if later else first
    folder, name = os.path.split(last)
    stem, suffix = os.path.splitext(name)
    try:
        names = sorted(os.listdir(system_path(folder or os.curdir)))
    except PermissionError:  # such a segment's own record still tells
        return None
    except OSError as error:
        reads.note(error)
        raise
    for other in names:
        start, end = os.path.splitext(other)
        alike = (
            start == stem and len(end) == len(suffix) and end[1:].isdigit() == suffix[1:].isdigit()
        )
        path = os.path.join(folder, other)
        if alike and end.lower() > suffix.lower() and _is_later_raw(path, _size(path) or 0, True):
            return other
    return None


def stray(path: str, size: int, on_disk: bool) -> StraySegment | None:
    """The problem with a later raw segment that no first segment reaches, if this is one.

    Such a segment has no signature, so it is known by its name and size.
    """
    if not _is_later_raw(path, size, on_disk):
        return None
    if not on_disk:
        return StraySegment(
            "named as a later segment of a split image: extract all, and scan those"
        )
    if first_raw_segment(path):
        return None
    return StraySegment("named as a later segment of a split image, and an earlier one is missing")


def _is_later_raw(path: str, size: int, on_disk: bool) -> bool:
    """Most such names are innocent, as `Makefile.am` is, so the size or a neighbour must agree."""
    if not size or not _LATER_RAW.search(path) or _FIRST.search(path):
        return False
    stem, suffix = _split(path)
    if suffix.isdigit() and (size % _SECTOR == 0 or size >= _MEBIBYTE):
        return True
    if suffix[0] in "aA" and suffix.lower() not in _COMMON_TYPES and size % _SECTOR == 0:
        return True
    if not on_disk or size < _MEBIBYTE:
        return False
    return any(
        _find(stem, other) for other in ("a" * len(suffix), next(following_suffixes(suffix), "aa"))
    )


def _split(path: str) -> tuple[str, str]:
    stem, dot, suffix = path.rpartition(".")
    return stem + dot, suffix


def _reaches(first: str, path: str) -> bool:
    return path.lower() in map(str.lower, later_segments(first))


def following_suffixes(suffix: str) -> Iterator[str]:
    """After 001 comes 002, after aa comes ab, and after E01 come E02 to E99 and then EAA."""
    if suffix.isdigit():
        return (str(number).zfill(len(suffix)) for number in itertools.count(int(suffix) + 1))
    if suffix.isalpha():
        return _lettered(suffix.lower())
    start = suffix[:-2]
    numbered = (f"{start}{number:02}" for number in range(2, 100))
    lettered = itertools.chain([start[-1].lower() + "aa"], _lettered(start[-1].lower() + "aa"))
    return itertools.chain(numbered, (start[:-1] + letters for letters in lettered))


def _lettered(letters: str) -> Iterator[str]:
    while stem := letters.rstrip("z"):
        following = ascii_lowercase[ascii_lowercase.index(stem[-1]) + 1]
        letters = (stem[:-1] + following).ljust(len(letters), "a")
        yield letters


def _find(stem: str, suffix: str) -> str | None:
    """The file with this suffix, in any of the letter cases that programs write."""
    lower, upper = suffix.lower(), suffix.upper()
    cases = dict.fromkeys(
        (suffix, lower, upper, lower.capitalize(), upper[:1] + lower[1:2] + upper[2:])
    )
    return next((stem + case for case in cases if _size(stem + case) is not None), None)


def _size(path: str) -> int | None:
    try:
        facts = os.stat(system_path(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        reads.note(error)
        return None
    return facts.st_size if stat.S_ISREG(facts.st_mode) else None
