"""The files of one file system, deleted ones included, through The Sleuth Kit."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, BinaryIO

import pytsk3 as tsk

from facesieve.engine.problems import EvidenceError, Refused
from facesieve.engine.source import Member, utc_time
from facesieve.engine.streams import random_access

_FOLDERS = (tsk.TSK_FS_META_TYPE_DIR, tsk.TSK_FS_META_TYPE_VIRT_DIR)
_NTFS_OWN_FILES = 16  # $MFT, $Boot, $BadClus and the like come first
_NTFS_JOURNAL = b"$J"  # a sparse stream that claims many gigabytes
_MAIN_STREAM = -1
_MOST_PATH = 32_767


class FileSystem:
    """A key is `INODE:STREAM:PLACE`. The place in the listing tells one inode's names apart."""

    def __init__(self, image: Any, start: int) -> None:
        self._fs = tsk.FS_Info(image, start)
        info = self._fs.info
        self.size: int = info.block_count * info.block_size
        self._is_ntfs = int(info.ftype) == tsk.TSK_FS_TYPE_NTFS
        self._is_fat = bool(int(info.ftype) & tsk.TSK_FS_TYPE_FAT_DETECT)

    def members(self) -> Iterator[Member]:
        for place, member in enumerate(self._walk()):
            member.key = f"{member.key}:{place}"
            yield member

    def open(self, key: str) -> BinaryIO:
        inode, stream, _ = map(int, key.split(":"))
        file = self._fs.open_meta(inode=inode)
        kind, size = tsk.TSK_FS_ATTR_TYPE_DEFAULT, file.info.meta.size
        if stream != _MAIN_STREAM:
            kind = tsk.TSK_FS_ATTR_TYPE_NTFS_DATA
            size = next(info.size for info in _streams(file) if info.id == stream)

        def read_at(offset: int, count: int) -> bytes:
            try:
                piece: bytes = file.read_random(offset, count, kind, stream)
            except OSError as error:
                cause = "it was overwritten, or that part of the image is damaged or missing"
                raise EvidenceError(f"cannot be read past byte {offset:,}: {cause}") from error
            return piece

        return random_access(read_at, size)

    def _walk(self) -> Iterator[Member]:
        root = self._fs.info.root_inum
        folders, seen = [(root, "", False)], {root}
        while folders:
            inode, folder, is_deleted = folders.pop()
            inner = []
            try:
                if len(folder) > _MOST_PATH:
                    raise OSError("folders are nested too deeply")
                for entry in self._fs.open_dir(inode=inode):
                    name, meta = entry.info.name, entry.info.meta
                    if not self._is_users(name):
                        continue
                    path = folder + name.name.decode("utf-8", "surrogateescape")
                    unlinked = bool(int(name.flags) & tsk.TSK_FS_NAME_FLAG_UNALLOC)
                    member = Member(f"{name.meta_addr}:{_MAIN_STREAM}", path)
                    member.deleted = is_deleted or unlinked
                    if meta is None and not member.deleted:
                        member.problem = EvidenceError("its entry in the file system is damaged")
                    elif meta is None or (unlinked and _is_in_use(meta)):
                        member.skipped = "deleted, and its entry is gone or holds another file"
                    elif meta.type not in _FOLDERS:
                        yield from self._file(entry, member)
                        continue
                    elif meta.addr in seen:
                        member.skipped = "a folder that is listed under another name"
                    else:
                        seen.add(meta.addr)
                        inner.append((meta.addr, path + "/", member.deleted))
                        if self._is_ntfs:
                            yield from self._named_streams(entry, member)
                        continue
                    yield member
            except (OSError, RuntimeError) as error:
                problem = EvidenceError(f"the folder cannot be listed: {error}")
                name = folder[:-1] or "[root folder]"
                yield Member(f"{inode}:{_MAIN_STREAM}", name, deleted=is_deleted, problem=problem)
            folders += reversed(inner)

    def _is_users(self, name: Any) -> bool:
        """False for the file system's own bookkeeping."""
        if name.name in (b".", b"..") or name.type == tsk.TSK_FS_NAME_TYPE_VIRT:
            return False
        if self._is_fat:
            own = (b"$ALLOC_BITMAP", b"$UPCASE_TABLE", b"$EMPTY_VOLUME_LABEL")
            return not (name.name in own or name.name.endswith(b"(Volume Label Entry)"))
        return not (self._is_ntfs and name.meta_addr < _NTFS_OWN_FILES and name.name[:1] == b"$")

    def _file(self, entry: Any, member: Member) -> Iterator[Member]:
        meta = entry.info.meta
        member.modified, member.created = self._time(meta.mtime), self._time(meta.crtime)
        if meta.type == tsk.TSK_FS_META_TYPE_LNK:
            member.skipped = "a link"
        elif member.deleted and not meta.size:
            member.skipped = "deleted, and nothing of it can be recovered"
        elif meta.type != tsk.TSK_FS_META_TYPE_REG:
            member.skipped = "not a regular file"
        else:
            member.size = meta.size
        named: list[Member] = []
        if self._is_ntfs:
            if any(int(info.flags) & tsk.TSK_FS_ATTR_ENC for info in _streams(entry)):
                member.problem = Refused("encrypted with EFS")
            named = self._named_streams(entry, member)
        yield member
        yield from named

    def _named_streams(self, entry: Any, owner: Member) -> list[Member]:
        """NTFS's alternate data streams, a well-known place to hide a file."""
        return [
            Member(
                f"{entry.info.meta.addr}:{info.id}",
                f"{owner.name}:{info.name.decode('utf-8', 'surrogateescape')}",
                info.size,
                owner.modified,
                owner.created,
                owner.deleted,
                owner.problem,
            )
            for info in _streams(entry)
            if info.name and info.name != _NTFS_JOURNAL
        ]

    def _time(self, seconds: int) -> datetime | None:
        """FAT stores no zone. The Sleuth Kit assumes this machine's, which we take off again."""
        time = utc_time(seconds)
        return time.astimezone().replace(tzinfo=None) if time and self._is_fat else time


def _is_in_use(meta: Any) -> bool:
    return bool(int(meta.flags) & tsk.TSK_FS_META_FLAG_ALLOC)


def _streams(file: Any) -> Iterator[Any]:
    for attribute in file:
        if attribute.info.type == tsk.TSK_FS_ATTR_TYPE_NTFS_DATA:
            yield attribute.info
