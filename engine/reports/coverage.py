"""What a case's scans examined, and all that they did not."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from facesieve.engine import locator
from facesieve.engine.case import Case, Filter
from facesieve.engine.containers import carving, virtual
from facesieve.engine.record import STATUSES, Status, readable

_UNEXAMINED: tuple[Status, ...] = ("refused", "failed", "skipped")
NOT_WHOLE: tuple[Status, ...] = ("partial", *_UNEXAMINED)
_DISKS = ("disk", "ewf", "iso", "aff4", *virtual.FORMATS)
_PARTITION = re.compile(r"partition-\d+|\[unpartitioned space\]")
_SPACE = re.compile(r"(?:^|(?<=/))space:.*", re.DOTALL)  # this key ends with its member's name
_APFS_KEY = re.compile(r"\d+:(\d+):\d+:\d+")
_MOST_SINGLE_FILES = 20  # more plain files that were named one by one share a line
_PARTICULARS = re.compile(r"(?<![\w.-])(?:0x[0-9a-f]+|\d[\d,]*(?:\.\d+)?)\b(?!-)")
_NAMING = re.compile(
    r"(; it points to|(?<=^a part) of|(?<=a hard link) to|; the members after) .*", re.DOTALL
)


class Tally(msgspec.Struct):
    """An exhibit or a volume. Files are counted at every depth, and bytes once, as stored."""

    name: str
    files: int = 0
    examined_files: int = 0
    statuses: dict[str, int] = msgspec.field(default_factory=lambda: dict.fromkeys(STATUSES, 0))
    bytes: int = 0  # the sum of the next three
    examined_bytes: int = 0
    partial_bytes: int = 0
    unexamined_bytes: int = 0


class Item(msgspec.Struct, gc=False):
    path: str
    size: int | None
    error: str | None = None


class Cause(msgspec.Struct):
    status: Status
    cause: str  # without the numbers and names that differ from file to file
    files: int = 0
    bytes: int = 0
    items: list[Item] = []


class Coverage(msgspec.Struct, kw_only=True):
    format: int = 1
    case: str
    finished: bool  # otherwise some files have no record
    manifest: dict[str, object]
    total: Tally
    exhibits: list[Tally]
    volumes: list[Tally]
    not_examined: list[Cause]
    looks_encrypted: list[Item]
    superseded: int


class _Seen(msgspec.Struct, gc=False):
    """The part of a record that is needed here."""

    path: str
    status: Status
    locator: str
    error: str | None = None
    size: int | None = None
    looks_encrypted: bool = False
    deleted: bool = False


class _Members:
    """The gaps in one container so far."""

    def __init__(self) -> None:
        self.partial = self.unexamined = self._count = self._unseen = 0

    def add(self, partial: int, unexamined: int, is_unseen_and_of_unknown_size: bool) -> None:
        self.partial, self.unexamined = self.partial + partial, self.unexamined + unexamined
        self._count, self._unseen = self._count + 1, self._unseen + is_unseen_and_of_unknown_size

    @property
    def are_all_unseen(self) -> bool:
        return 0 < self._unseen == self._count


def coverage_of(case: Case) -> Coverage:
    manifest = case.manifest()
    exhibits, volumes, total = _Exhibits(case), _Volumes(case), Tally("All")
    causes: dict[tuple[Status, str], Cause] = {}
    encrypted = []
    for seen, gaps in _with_gaps(case):
        on_top = "#" not in seen.locator
        for tally, is_direct in ((total, on_top), (exhibits.of(seen), on_top), *volumes.of(seen)):
            _count(tally, seen, gaps if is_direct else None)
        if seen.status in NOT_WHOLE:
            key = seen.status, general_cause(seen.error or "")
            cause = causes.get(key) or causes.setdefault(key, Cause(*key))
            cause.files, cause.bytes = cause.files + 1, cause.bytes + (seen.size or 0)
            cause.items.append(Item(seen.path, seen.size, seen.error))
        if seen.looks_encrypted and seen.status == "not_media":
            encrypted.append(Item(seen.path, seen.size))
    return Coverage(
        case=readable(case.path.name),
        finished=_is_finished(manifest["runs"]),
        manifest=manifest,
        total=total,
        exhibits=exhibits.tallies(),
        volumes=volumes.tallies(),
        not_examined=sorted(causes.values(), key=lambda c: (NOT_WHOLE.index(c.status), -c.files)),
        looks_encrypted=encrypted,
        superseded=case.totals(Filter(superseded=True)).superseded,
    )


def general_cause(error: str) -> str:
    return _PARTICULARS.sub("N", _NAMING.sub("", error))


def _is_finished(runs: list[dict[str, list[str]]]) -> bool:
    """A run that was cut short is made good only by later ones that finished its evidence."""
    pending: set[str] = set()
    for run in runs:
        named = set(run["evidence"])
        pending = pending - named if run["finished"] else pending | named
    return bool(runs and runs[-1]["finished"]) and not pending


def _with_gaps(case: Case) -> Iterator[tuple[_Seen, tuple[int, int]]]:
    """Each current record, with how many of its bytes were examined in part, and not at all.

    A container's gaps are its members', whose records come first.
    """
    inside: dict[str, _Members] = defaultdict(_Members)
    for seen in map(msgspec.json.Decoder(_Seen).decode, case.lines(Filter(superseded=False))):
        size, members = seen.size or 0, inside.pop(seen.locator, None) or _Members()
        is_unseen = seen.status in _UNEXAMINED or members.are_all_unseen
        unexamined = size if is_unseen else min(members.unexamined, size)
        partial = min(size if seen.status == "partial" else members.partial, size - unexamined)
        if container := seen.locator.rpartition("#")[0]:
            inside[container].add(partial, unexamined, is_unseen and seen.size is None)
        yield seen, (partial, unexamined)


def _count(tally: Tally, seen: _Seen, gaps: tuple[int, int] | None) -> None:
    tally.files += 1
    tally.examined_files += seen.status not in NOT_WHOLE
    tally.statuses[seen.status] += 1
    if gaps and seen.size:
        size = 0 if seen.deleted else seen.size  # its bytes are the unallocated space's
        tally.bytes += size
        tally.examined_bytes += size - sum(gaps)
        tally.partial_bytes += gaps[0]
        tally.unexamined_bytes += gaps[1]


class _Exhibits:
    """An exhibit is a path that was named to a scan. A file belongs to the innermost."""

    def __init__(self, case: Case) -> None:
        roots = (root for run in case.manifest()["runs"] for root in run["evidence"])
        self._tallies = {root: Tally(readable(locator.split(root)[0])) for root in roots}
        self._others = Tally("Other files")
        self._folder: tuple[str, Tally] = "", self._others  # the last one, and its exhibit

    def of(self, seen: _Seen) -> Tally:
        on_disk = seen.locator.partition("#")[0]
        if tally := self._tallies.get(on_disk):
            return tally
        if (folder := _parent(on_disk)) != self._folder[0]:
            self._folder = folder, self._around(folder)
        return self._folder[1]

    def tallies(self) -> list[Tally]:
        singles = [tally for tally in self._tallies.values() if tally.files == 1]
        if len(singles) <= _MOST_SINGLE_FILES:
            return [*self._tallies.values(), *[self._others] * bool(self._others.files)]
        others = _joined(self._others.name, [self._others, *singles])
        return [*(tally for tally in self._tallies.values() if tally.files != 1), others]

    def _around(self, folder: str) -> Tally:
        while folder:
            for spelling in (folder, folder + "/", folder + "\\"):  # a root keeps its separator
                if tally := self._tallies.get(spelling):
                    return tally
            folder = _parent(folder)
        return self._tallies.get(os.sep, self._others)


def _parent(path: str) -> str:
    """With either separator, as a case may be read on another system."""
    return path[: max(path.rfind("/"), path.rfind("\\"), 0)]


def _joined(name: str, tallies: list[Tally]) -> Tally:
    counts = (field for field in Tally.__struct_fields__ if field not in ("name", "statuses"))
    joined = Tally(name, **{field: sum(getattr(t, field) for t in tallies) for field in counts})  # type: ignore[arg-type]
    joined.statuses = {status: sum(t.statuses[status] for t in tallies) for status in STATUSES}
    return joined


class _Volumes:
    """A disk image's members lie in folders that are named after its volumes."""

    def __init__(self, case: Case) -> None:
        disks = case.records(Filter(formats=_DISKS, superseded=False))
        self._depths = {disk.locator: disk.path.count("!/") + 1 for disk in disks}
        self._tallies: dict[tuple[str, str], Tally] = {}

    def of(self, seen: _Seen) -> Iterator[tuple[Tally, bool]]:
        """Each volume around a file, and whether the file lies directly in it."""
        for level, disk in enumerate(locator.containers(seen.locator) if self._depths else ()):
            if depth := self._depths.get(disk):
                *around, inner = seen.path.split("!/", depth)
                volume = _volume_of(seen.locator[len(disk) + 1 :].partition("#")[0], inner)
                if volume is None:
                    continue
                name = "!/".join([*around, volume] if volume else around)
                key = disk, volume
                yield (
                    self._tallies.get(key) or self._tallies.setdefault(key, Tally(name)),
                    not level,
                )

    def tallies(self) -> list[Tally]:
        for tally in self._tallies.values():  # a deleted file's gaps may be the free space's too
            tally.unexamined_bytes = min(tally.unexamined_bytes, tally.bytes)
            tally.partial_bytes = min(tally.partial_bytes, tally.bytes - tally.unexamined_bytes)
            tally.examined_bytes = tally.bytes - tally.unexamined_bytes - tally.partial_bytes
        return list(self._tallies.values())


def _volume_of(key: str, path: str) -> str | None:
    """The folders of a disk's member that name its volume. None if it lies in no volume.

    A logical volume may have any name, so the key tells: it has a slash after each of those, and
    after each shadow copy and AFF4 image.
    """
    if key.startswith(carving.KEY) or key.isdigit():  # of an unread disk, or of AFF4's own ZIP
        return None
    names, count = path.partition("!/")[0].split("/"), 0
    *layers, last = _SPACE.sub("", key).split("/")
    for layer in (*layers, None):
        if not (last if layer is None else layer).startswith(("0:", "image-")):
            count += count < len(names) and bool(_PARTITION.match(names[count]))
        count += layer is not None
    if (apfs := _APFS_KEY.fullmatch(last)) and count < len(names):
        count += names[count] == f"volume-{int(apfs[1]) + 1}"
    return "/".join(names[:count]).partition(" [from byte ")[0]
