"""Calls the libarchive that the `archi` package ships for every system.

That package's own class is of no use here. It reads a whole archive into memory, and enables
every filter, of which some start outside programs.
"""

import ctypes
import io
import re
import stat
from collections.abc import Iterator
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_ssize_t, c_void_p
from functools import cache
from importlib.metadata import files
from typing import BinaryIO, NamedTuple

from facesieve.engine.errors import EvidenceError, Refused
from facesieve.engine.files.streams import read_some
from facesieve.engine.record import name_from_bytes

_END, _WARNING, _FATAL = 1, -20, -30
_PIECE = 1 << 18
_Read = ctypes.CFUNCTYPE(c_ssize_t, c_void_p, c_void_p, POINTER(c_char_p))
_Skip = ctypes.CFUNCTYPE(c_int64, c_void_p, c_void_p, c_int64)
# Each function's result, and its arguments after the archive or the entry.
_FUNCTIONS: dict[str, tuple[type, ...]] = {
    "read_open2": (c_int, c_void_p, c_void_p, _Read, _Skip, c_void_p),
    "read_next_header": (c_int, c_void_p),
    "read_data_block": (c_int, c_void_p, c_void_p, c_void_p),
    "read_free": (c_int,),
    "filter_bytes": (c_int64, c_int),
    "error_string": (c_char_p,),
    "entry_pathname": (c_char_p,),
    "entry_pathname_utf8": (c_char_p,),
    "entry_hardlink": (c_char_p,),
    "entry_filetype": (ctypes.c_ushort,),
    "entry_size": (c_int64,),
    "entry_size_is_set": (c_int,),
    "entry_mtime": (c_int64,),
    "entry_is_encrypted": (c_int,),
}


class Entry(NamedTuple):
    name: str
    size: int | None
    modified: int
    kind: int  # as in a Unix mode
    same_as: str  # what a hard link leads to
    is_encrypted: bool

    @property
    def is_folder(self) -> bool:
        return self.kind == stat.S_IFDIR and not self.size

    @property
    def is_link(self) -> bool:
        return self.kind == stat.S_IFLNK and (self.size or 0) <= 4096

    @property
    def is_special(self) -> bool:
        return self.kind != stat.S_IFREG


class Reader:
    """Reads a stream from its present place, with only the named formats and filters enabled."""

    def __init__(self, stream: BinaryIO, *supported: str) -> None:
        self._library = library = _library()
        self._stream, self._at = stream, stream.tell()
        self._size = stream.seek(0, io.SEEK_END)
        self._piece = b""  # libarchive reads it in place
        self._failure: BaseException | None = None  # an exception cannot pass through C
        self._callbacks = _Read(self._read), _Skip(self._skip)
        self._handle = c_void_p(library.archive_read_new())
        try:
            for name in supported:
                getattr(library, f"archive_read_support_{name}")(self._handle)
            self._check(
                library.archive_read_open2(self._handle, None, None, *self._callbacks, None)
            )
        except BaseException:
            self.close()
            raise

    @property
    def consumed(self) -> int:
        return int(self._library.archive_filter_bytes(self._handle, -1))

    def next(self) -> Entry | None:
        library, entry = self._library, c_void_p()
        if self._check(library.archive_read_next_header(self._handle, byref(entry))) == _END:
            return None
        name = library.archive_entry_pathname_utf8(entry) or library.archive_entry_pathname(entry)
        return Entry(
            name_from_bytes(name or b"[no name]"),
            library.archive_entry_size(entry) if library.archive_entry_size_is_set(entry) else None,
            library.archive_entry_mtime(entry),
            library.archive_entry_filetype(entry),
            name_from_bytes(library.archive_entry_hardlink(entry) or b""),
            bool(library.archive_entry_is_encrypted(entry)),
        )

    def pieces(self) -> Iterator[bytes]:
        """The present entry's bytes. Those that fail a checksum come before the error."""
        while self._handle:
            start, size, offset = c_void_p(), c_size_t(), c_int64()
            result = self._library.archive_read_data_block(
                self._handle, byref(start), byref(size), byref(offset)
            )
            if start and size and (result >= 0 or re.search("CRC|hecksum", self._message())):
                yield ctypes.string_at(start, size.value)
            if self._check(result, least=0) == _END:
                return

    def close(self) -> None:
        handle, self._handle = self._handle, c_void_p()
        self._library.archive_read_free(handle)

    def _check(self, result: int, least: int = _WARNING) -> int:
        """A header's warning is about the spelling of a name, but one about data is damage."""
        if self._failure:
            raise self._failure
        if result >= least:
            return result
        message = self._message()
        if "ncrypt" in message:
            raise Refused("encrypted")
        if re.search("(?i)unsupported|not supported|unavailable", message):
            raise Refused(f"a variant that cannot be read, or damage: {message}")
        raise EvidenceError(f"damaged: {message}")

    def _message(self) -> str:
        return name_from_bytes(self._library.archive_error_string(self._handle) or b"bad data")

    def _read(self, handle: int, context: int, start: "ctypes._Pointer[c_char_p]") -> int:
        try:
            self._stream.seek(self._at)
            self._piece = read_some(self._stream, _PIECE)
        except BaseException as error:
            self._failure = error
            return _FATAL
        start[0] = self._piece
        self._at += len(self._piece)
        return len(self._piece)

    def _skip(self, handle: int, context: int, count: int) -> int:
        count = max(0, min(count, self._size - self._at))
        self._at += count
        return count


@cache
def _library() -> ctypes.CDLL:
    shipped = re.compile(r"(lib)?archive[-.].*\b(so|dll|dylib)\b")
    if not (found := [file for file in files("archi") or () if shipped.match(file.name)]):
        raise ImportError("archi was installed without its libarchive: install it from a wheel")
    library = ctypes.CDLL(str(found[0].locate()))
    library.archive_read_new.restype = c_void_p
    for name, (result, *arguments) in _FUNCTIONS.items():
        function = getattr(library, f"archive_{name}")
        function.restype, function.argtypes = result, [c_void_p, *arguments]
    return library
