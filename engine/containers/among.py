"""The other parts of a set that itself lies in a container, such as a virtual machine on a disk.

Finding them takes a listing of that whole container, so only names that point to a set count.
"""

import posixpath
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import BinaryIO, NamedTuple

from facesieve.engine.container import Member
from facesieve.engine.containers.archives import rar, spanned
from facesieve.engine.errors import EvidenceError
from facesieve.engine.files.beside import Beside
from facesieve.engine.files.streams import read_some

_SURE = (
    r"\.(?:(?:zip|ufdr|7z)\.\d{2,5}|zx?\d\d|r\d\d|part\d+\.(?:rar|exe)|ad\d+|vmdk|a?vhdx?|qcow2?)"
)
_IN_A_SET = re.compile(rf"(?i){_SURE}\Z")
_WITHIN_A_SET = re.compile(rf"(?i){_SURE}(?:!/|\Z)".encode())
_LISTED = re.compile(rf"(?i)(?:{_SURE}|\.(?:zipx?|rar|img|raw|[s-y]\d\d))\Z")


class Sibling(NamedTuple):
    key: str
    name: str
    size: int


Siblings = dict[str, dict[str, Sibling]]  # for each key, those in its folder by name


def is_in_a_set(name: str, content: bytes = b"") -> bool:
    """Whether a member must stay within reach of its container."""
    if name[-5:].lower().endswith((".zip", ".zipx", ".rar")) and (
        rar.is_part(content) or spanned.has_parts(content[-spanned.END_BYTES :])
    ):
        return True
    return bool(_IN_A_SET.search(name[-24:]))


def siblings(members: Iterable[Member], most_bytes: float) -> Siblings:
    """Deleted files are a folder of their own."""
    folders: dict[tuple[str, bool], dict[str, Sibling]] = {}
    found: Siblings = {}
    for member in members:
        is_readable = member.size is not None and not (member.problem or member.skipped)
        if is_readable and _LISTED.search(member.name[-24:]):
            if (most_bytes := most_bytes - (member.size or 0)) < 0:
                break
            path, name = posixpath.split(member.name)
            folder = folders.setdefault((path, member.deleted), {})
            if name not in folder:
                folder[name], found[member.key] = (
                    Sibling(member.key, name, member.size or 0),
                    folder,
                )
    return found


class Among(Beside):
    def __init__(
        self,
        key: str,
        path: bytes,
        listing: Callable[[], Siblings],
        reach: Callable[[str, bool], BinaryIO],
    ) -> None:
        """`path` is its own or that of something inside it, if known.

        `reach(key, seekable)` opens a member of the same container.
        """
        super().__init__()
        self._key, self._listing, self._reach = key, listing, reach
        self.may_be_named = not path or bool(_WITHIN_A_SET.search(path))

    @property
    def name(self) -> str:
        return next((name for name, each in self._folder.items() if each.key == self._key), "")

    def size(self, name: str) -> int | None:
        return self._folder[name].size if name in self._folder else None

    def open(self, name: str) -> BinaryIO:
        return self._reach(self._folder[name].key, True)

    def start(self, name: str, count: int) -> bytes:
        """Without unpacking all of it."""
        head = b""
        with self._reach(self._folder[name].key, False) as stream:
            while len(head) < count and (piece := read_some(stream, count - len(head))):
                head += piece
        return head

    def _shorter(self, name: str) -> Exception:
        return EvidenceError(f"{name} is cut short or damaged")

    @cached_property
    def _folder(self) -> dict[str, Sibling]:
        return self._listing().get(self._key, {})
