"""Hands an image to The Sleuth Kit, and notices each read of it that fails.

The Sleuth Kit cannot be told why a read failed, and may go on as if it had read zeros.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import pytsk3

from facesieve.engine.containers.disk.image import Image
from facesieve.engine.files import reads

SECTOR = 512
_CACHE_LINE = 1 << 16


class TskImage(pytsk3.Img_Info):  # type: ignore[misc]
    """Use The Sleuth Kit only inside `reading`."""

    def __init__(self, image: Image, claimed_size: int | None = None) -> None:
        self._image, self._size = image, claimed_size or image.size
        self._hole: Exception | None = None
        self._ahead: tuple[int, Exception] | None = None  # a failed read to fill its cache
        super().__init__(url="", type=pytsk3.TSK_IMG_TYPE_EXTERNAL)

    @contextmanager
    def reading(self, probing: bool = False) -> Iterator[None]:
        """Ends with the image's own error if bytes that were needed could not be read.

        With `probing`, which looks in places that may not matter, success stands all the same.
        """
        self._hole = self._ahead = None
        try:
            yield
        except (OSError, RuntimeError):
            self._raise_hole()
            raise
        if probing:
            reads.check()
        else:
            self._raise_hole()

    def read(self, offset: int, size: int) -> bytes:
        """All or nothing. Given nothing for its cache, it asks again for just what it needs."""
        ahead, self._ahead = self._ahead, None
        is_second_try = ahead is not None and 0 <= offset - ahead[0] < SECTOR
        if ahead and not is_second_try:
            self._hole = self._hole or ahead[1]
        try:
            # It rounds up to whole sectors, even at the end of the image.
            left = self._size - offset
            return self._image.read_at(offset, left if 0 < left < size < left + SECTOR else size)
        except Exception as error:
            if size <= _CACHE_LINE and not offset % SECTOR and not is_second_try:
                self._ahead = offset, error
            else:
                self._hole = self._hole or error
            return b""

    def get_size(self) -> int:
        return self._size

    def _raise_hole(self) -> None:
        reads.check()
        if hole := self._hole or (self._ahead and self._ahead[1]):
            self._hole = self._ahead = None
            raise hole from None
