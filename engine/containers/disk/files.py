"""The files of one file system, deleted ones included, through The Sleuth Kit."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, BinaryIO, NamedTuple

import pytsk3 as tsk

from facesieve.engine.container import Member, utc_time
from facesieve.engine.containers.disk import ntfs
from facesieve.engine.containers.disk.content import MAIN_STREAM, Content
from facesieve.engine.containers.disk.image import PAST_THE_END
from facesieve.engine.containers.disk.space import Space
from facesieve.engine.containers.disk.tsk import TskImage
from facesieve.engine.errors import EvidenceError, MissingPart, ReadError
from facesieve.engine.files import reads
from facesieve.engine.files.streams import random_access

_FOLDERS = (tsk.TSK_FS_META_TYPE_DIR, tsk.TSK_FS_META_TYPE_VIRT_DIR)
_FAT_OWN_FILES = (b"$ALLOC_BITMAP", b"$UPCASE_TABLE", b"$EMPTY_VOLUME_LABEL")
_HFS_OWN_FILES = 16
_MOST_PATH = 32_767
_GONE = "deleted, and its entry is gone or holds another file"


class FileSystem:
    """A key is `INODE:STREAM:PLACE`. The place in the listing tells one inode's names apart."""

    def __init__(self, image: TskImage, start: int, kind: int = tsk.TSK_FS_TYPE_DETECT) -> None:
        """Raises OSError if there is none here, or the image's error if that may be why."""
        self._image, self._start, self._kind = image, start, kind
        self._reader = self._open()
        info = self._reader.info
        self.size: int = info.block_count * info.block_size
        self._is_cut = start + self.size > image.get_size()

    def members(self, space: Space) -> Iterator[Member]:
        """`space` is told which blocks each file holds."""
        walk = _Walk(self, self._image, self._open(), space, f"{self._start}:")
        for place, member in enumerate(walk.members()):
            member.key = f"{member.key}:{place}"
            yield member

    def open(self, key: str) -> BinaryIO:
        inode, stream, _ = map(int, key.split(":"))
        # A failed read may have spoiled the tables that The Sleuth Kit keeps.
        reader, self._reader = self._reader or self._open(), None
        content = Content(self._image, reader, inode, stream, self.lost)
        self._reader = reader
        return random_access(content.read_at, content.size)

    def layout(self, key: str) -> tuple[object, list[tuple[int, int]] | None]:
        """What decides an NTFS stream's content, and the extents that hold it if they are known."""
        inode, stream, _ = map(int, key.split(":"))
        self._reader = reader = self._reader or self._open()
        with suppress(OSError, RuntimeError, EvidenceError), self._image.reading():
            return ntfs.layout(reader.open_meta(inode=inode), stream, reader.info.block_size)
        reads.check()
        return None, None

    def lost(self, what: str) -> EvidenceError:
        if self._is_cut:
            return MissingPart(f"{what}: {PAST_THE_END}")
        return EvidenceError(f"{what}: it was overwritten, or the file system is damaged")

    def _open(self) -> Any:
        with self._image.reading(probing=True):
            return tsk.FS_Info(self._image, self._start, self._kind)


class _Folder(NamedTuple):
    inode: int
    path: str  # empty, or ending in "/"
    deleted: bool


class _Walk:
    """One listing. Nothing is yielded inside `reading`, as files are read between members."""

    def __init__(
        self, system: FileSystem, image: TskImage, fs: Any, space: Space, prefix: str
    ) -> None:
        self._space, self._prefix, self._block_bytes = space, prefix, fs.info.block_size
        self._lost, self._image, self._fs = system.lost, image, fs
        self._is_ntfs = int(fs.info.ftype) == tsk.TSK_FS_TYPE_NTFS
        self._is_fat = bool(int(fs.info.ftype) & tsk.TSK_FS_TYPE_FAT_DETECT)
        self._is_hfs = bool(int(fs.info.ftype) & tsk.TSK_FS_TYPE_HFS_DETECT)
        self._inner: list[_Folder] = []  # of the folder that is being listed
        self._seen = {fs.info.root_inum}  # folders

    def members(self) -> Iterator[Member]:
        folders = [_Folder(self._fs.info.root_inum, "", False)]
        while folders:
            self._inner = []
            yield from self._folder(folders.pop())
            folders += reversed(self._inner)

    def _folder(self, folder: _Folder) -> Iterator[Member]:
        itself = _member(folder.inode, folder.path[:-1] or "[root folder]", folder.deleted)
        if len(folder.path) > _MOST_PATH:
            itself.problem = EvidenceError("folders are nested too deeply")
            yield itself
            return
        entries: Any = ()
        try:
            with self._image.reading():
                entries = self._fs.open_dir(inode=folder.inode)
        except (OSError, RuntimeError, EvidenceError) as error:
            itself.problem = self._problem("the folder cannot be listed", error)
        try:
            for entry in entries:
                yield from self._name(entry.info.name, folder)
        except (OSError, RuntimeError) as error:
            itself.problem = self._problem("the folder cannot be listed", error)
        if itself.problem:
            yield itself

    def _name(self, name: Any, folder: _Folder) -> list[Member]:
        if name.name == b"." and self._is_ntfs and not folder.path:  # for the root's streams
            return self._entry(_member(folder.inode, "", False), folder.inode, None)
        if name.name in (b".", b"..") or name.type == tsk.TSK_FS_NAME_TYPE_VIRT:
            return []
        if self._is_fat and (
            name.name in _FAT_OWN_FILES or name.name.endswith(b"(Volume Label Entry)")
        ):
            return []
        if self._is_hfs and name.meta_addr < _HFS_OWN_FILES and name.name.startswith(b"$"):
            return []
        path = folder.path + name.name.decode("utf-8", "surrogateescape")
        pending = self._is_ntfs and path.startswith(ntfs.PENDING_DELETION)
        member = _member(name.meta_addr, path, folder.deleted or _is_unlinked(name) or pending)
        return self._entry(member, name.meta_addr, name)

    def _entry(self, member: Member, inode: int, name: Any) -> list[Member]:
        """Opened by number: a listing withholds an entry that was deleted after it was named."""
        if member.deleted and not inode:
            member.skipped = _GONE
            return [member]
        try:
            with self._image.reading():
                file = self._fs.open_meta(inode=inode)
                if name and self._holds_another(name, file.info.meta):
                    member.deleted, member.skipped = True, _GONE
                    return [member]
                member.deleted |= self._is_ntfs and not _is_in_use(file.info.meta)
                members = self._describe(member, file)
        except (OSError, RuntimeError, EvidenceError) as error:
            problem = self._problem("its entry cannot be read", error)
            if member.deleted and not isinstance(error, EvidenceError):
                member.skipped = None if isinstance(problem, MissingPart) else _GONE
            member.problem = None if member.skipped else problem
            return [member]
        self._claim(file, members, self._is_ntfs and inode in ntfs.FILE_TABLES)
        return members

    def _claim(self, file: Any, members: list[Member], is_table: bool) -> None:
        """What is not claimed is carved, so a failure here loses nothing."""
        with suppress(OSError, RuntimeError, EvidenceError), self._image.reading():
            if is_table:
                self._space.note(file, None, self._block_bytes, None)
            for member in members:
                if member.size and not (member.problem or member.skipped):
                    stream = int(member.key.partition(":")[2])
                    key = f"{self._prefix}{member.key}:0" if member.deleted else None
                    named = None if stream == MAIN_STREAM else stream
                    self._space.note(file, named, self._block_bytes, key)
        reads.check()

    def _holds_another(self, name: Any, meta: Any) -> bool:
        """If that other file is deleted too, it is listed in its own folder or as an orphan."""
        if self._is_ntfs and ntfs.is_reused(name, meta, _is_in_use(meta)):
            return True
        return _is_unlinked(name) and _is_in_use(meta)

    def _describe(self, member: Member, file: Any) -> list[Member]:
        meta = file.info.meta
        member.modified, member.created = self._time(meta.mtime), self._time(meta.crtime)
        own = self._is_ntfs and ntfs.is_own(member.name, meta.addr)
        members = [] if own or not member.name else [member]
        if meta.type in _FOLDERS:
            if meta.addr in self._seen:
                member.skipped = "a folder that is listed under another name"
            else:
                self._seen.add(meta.addr)
                self._inner.append(_Folder(meta.addr, member.name + "/", member.deleted))
                members = []
        elif meta.type == tsk.TSK_FS_META_TYPE_LNK:
            member.skipped = "a link"
        elif member.deleted and not meta.size:
            member.skipped = "deleted, and nothing of it can be recovered"
        elif meta.type != tsk.TSK_FS_META_TYPE_REG:
            member.skipped = "not a regular file"
        else:
            member.size = meta.size
        if self._is_ntfs:
            member.problem = ntfs.refusal(file)
            for info in ntfs.named_streams(file, own):
                path = f"{member.name}:{info.name.decode('utf-8', 'surrogateescape')}"
                stream = Member(f"{meta.addr}:{info.id}", path, info.size, member.modified)
                stream.created, stream.deleted = member.created, member.deleted
                stream.problem = member.problem
                members.append(stream)
        return members

    def _problem(self, what: str, error: Exception) -> EvidenceError:
        if isinstance(error, ReadError):
            raise error
        return error if isinstance(error, EvidenceError) else self._lost(what)

    def _time(self, seconds: int) -> datetime | None:
        """FAT stores no zone. The Sleuth Kit assumes this machine's, which we take off again."""
        time = utc_time(seconds)
        if time and self._is_fat:
            with suppress(OSError, OverflowError):
                return time.astimezone().replace(tzinfo=None)
            return None
        return time


def _is_unlinked(name: Any) -> bool:
    return bool(int(name.flags) & tsk.TSK_FS_NAME_FLAG_UNALLOC)


def _is_in_use(meta: Any) -> bool:
    return bool(int(meta.flags) & tsk.TSK_FS_META_FLAG_ALLOC)


def _member(inode: int, path: str, deleted: bool) -> Member:
    return Member(f"{inode}:{MAIN_STREAM}", path, deleted=deleted)
