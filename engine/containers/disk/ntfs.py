"""What NTFS adds to a file system: its own files, further streams, and reused entries."""

from collections.abc import Iterator
from typing import Any

import pytsk3 as tsk

from facesieve.engine.errors import Refused

PENDING_DELETION = "$Extend/$Deleted/"  # where Windows keeps deleted files that are still open
FILE_TABLES = (0, 1)  # $MFT and its mirror, which hold the content of the smallest files
_RESERVED_ENTRIES = 24  # $MFT, $Boot, $BadClus and the like come first
_OWN_IN_EXTEND = {f"$Extend/{name}" for name in ("$ObjId", "$Quota", "$Reparse", "$UsnJrnl")}
_OWN_STREAMS = {b"$Bad", b"$SDS", b"$Info", b"$J", b"$Max", b"$SRAT"}
_REPARSE_POINT = 0xC0


def is_own(path: str, inode: int) -> bool:
    """Whether this is the file system's bookkeeping."""
    return path in _OWN_IN_EXTEND or (path.startswith("$") and inode < _RESERVED_ENTRIES)


def is_reused(name: Any, meta: Any, in_use: bool) -> bool:
    """Whether a name's entry has since held another file. Deleting adds one to `seq`."""
    later = (meta.seq - name.meta_seq) % (1 << 16)
    return bool(name.meta_seq and later > (0 if in_use else 1))


def named_streams(file: Any, own: bool) -> Iterator[Any]:
    """Alternate data streams, a well-known place to hide a file."""
    for stream in streams(file):
        if stream.info.name and not (own and stream.info.name in _OWN_STREAMS):
            yield stream.info


def streams(file: Any) -> Iterator[Any]:
    return (each for each in file if each.info.type == tsk.TSK_FS_ATTR_TYPE_NTFS_DATA)


def refusal(file: Any) -> Refused | None:
    """Why the clusters of a file's main stream are not its content."""
    if any(int(stream.info.flags) & tsk.TSK_FS_ATTR_ENC for stream in streams(file)):
        return Refused("encrypted with EFS")
    if any(int(attribute.info.type) == _REPARSE_POINT for attribute in file):
        for stream in streams(file):
            runs = [] if stream.info.name else [int(run.flags) for run in stream]
            if runs and all(flags & tsk.TSK_FS_ATTR_RUN_FLAG_SPARSE for flags in runs):
                return Refused(
                    "Windows keeps its content elsewhere (compacted, deduplicated or in the "
                    "cloud): copy it out with Windows, and scan the copy"
                )
    return None


def located_clusters(stream: Any) -> int | None:
    """How many clusters precede the first whose place is lost. The Sleuth Kit gives it as zeros."""
    lost = (run.offset for run in stream if int(run.flags) & tsk.TSK_FS_ATTR_RUN_FLAG_FILLER)
    return next(lost, None)


def layout(
    file: Any, wanted: int, cluster_bytes: int
) -> tuple[object, list[tuple[int, int]] | None]:
    """A small stream lies in the file's entry, so it is told by its bytes."""
    for stream in streams(file):
        info = stream.info
        if info.id != wanted and (wanted >= 0 or info.name):
            continue
        if not int(info.flags) & tsk.TSK_FS_ATTR_NONRES:
            return file.read_random(0, info.size, info.type, info.id), []
        runs = [(run.addr, run.len, int(run.flags)) for run in stream]
        held = [
            (at * cluster_bytes, (at + n) * cluster_bytes) for at, n, flags in runs if not flags
        ]
        return (int(info.flags), runs), held
    return None, None
