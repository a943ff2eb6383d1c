"""The bytes of one file in a file system. They end with an error where they cannot be read."""

from collections.abc import Callable
from typing import Any

import pytsk3 as tsk

from facesieve.engine.containers.disk import ntfs
from facesieve.engine.containers.disk.tsk import SECTOR, TskImage
from facesieve.engine.errors import EvidenceError, ReadError

MAIN_STREAM = -1


class Content:
    def __init__(
        self, image: TskImage, fs: Any, inode: int, stream: int, lost: Callable[[str], Exception]
    ) -> None:
        """`lost` makes the error for what fails though the image gave all that was asked of it."""
        self._image, self._stream, self._lost = image, stream, lost
        self._kind = tsk.TSK_FS_ATTR_TYPE_DEFAULT
        try:
            with image.reading():
                self._file = fs.open_meta(inode=inode)
                self.size: int = self._file.info.meta.size
                self._located = self._locate(fs.info.block_size)
        except (OSError, RuntimeError) as error:
            raise lost("its entry cannot be read") from error

    def read_at(self, offset: int, count: int) -> bytes:
        """Some of these bytes: ever fewer are asked for, until they all precede the damage."""
        count = min(count, self._located - offset)
        while True:
            try:
                return self._read(offset, count)
            except EvidenceError as error:
                to_next_sector = SECTOR - offset % SECTOR
                if count <= to_next_sector or isinstance(error, ReadError):
                    raise
                count = to_next_sector + (count - to_next_sector) // (2 * SECTOR) * SECTOR

    def _locate(self, cluster_bytes: int) -> int:
        """How many bytes have a known place. Going through the attributes loads those places."""
        for stream in ntfs.streams(self._file):
            info = stream.info
            if info.id == self._stream or (self._stream == MAIN_STREAM and not info.name):
                self._kind, self._stream, self.size = info.type, info.id, info.size
                clusters = ntfs.located_clusters(stream)
                return self.size if clusters is None else clusters * cluster_bytes
        return self.size

    def _read(self, offset: int, count: int) -> bytes:
        try:
            with self._image.reading():
                if count > 0 and (
                    piece := self._file.read_random(offset, count, self._kind, self._stream)
                ):
                    return bytes(piece)
        except (OSError, RuntimeError):
            pass
        raise self._lost(f"cannot be read past byte {offset:,}")
