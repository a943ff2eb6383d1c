"""Drawing a stratified sample that is sound wherever it is cut off."""

import heapq
import os
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from facesieve.engine.files import parts

T = TypeVar("T")

# A name only decides how often a file is drawn; what it is, is told from its content.
_SUFFIXES = {
    "jpeg": "jpg jpeg jpe jfif",
    "picture": "png gif bmp webp tif tiff heic heif avif jxl jp2 ico psd cr2 cr3 nef arw dng",
    "video": "mp4 m4v mov avi mkv webm wmv flv mpg mpeg mts m2ts ts 3gp vob dav",
    "container": "zip tar gz tgz bz2 xz zst 7z pdf docx xlsx pptx odt e01 dd img raw iso "
    "rar cab cpio 001 aa vhd vhdx avhdx vmdk qcow2 vdi dmg aff4 ad1",
}
_KINDS = {
    f".{suffix}".encode(): kind for kind, names in _SUFFIXES.items() for suffix in names.split()
}
# Rough costs, in units of hashing one byte: for a file, and for each of its bytes.
_GUESSES = {
    "jpeg": (3e6, 4),
    "picture": (3e6, 8),
    "video": (2e7, 50),
    "container": (3e6, 25),
    "part": (3e5, 2),  # apart from the file of like size that lists its members
    "other": (3e5, 2),
}


@dataclass(eq=False)
class Stratum(Generic[T]):
    """Files of one kind, whose sizes are within a factor of two."""

    items: list[T] = field(default_factory=list)
    cost: float = 0.0  # guessed, of them all
    drawn: int = 0

    @property
    def weight(self) -> float:
        """How many files each one drawn stands for."""
        return len(self.items) / self.drawn


def stratify(files: Sequence[tuple[bytes, int, T]]) -> list[Stratum[T]]:
    """From each file's name, size and whatever the caller wants back."""
    strata: dict[tuple[str, int], Stratum[T]] = defaultdict(Stratum)
    for name, size, item in files:
        kind = _KINDS.get(os.path.splitext(name)[1].lower(), "other")
        if parts.is_named_as_later(os.fsdecode(name)):
            kind = "part"
        stratum = strata[kind, max(size.bit_length(), 10)]
        stratum.items.append(item)
        stratum.cost += _GUESSES[kind][0] + _GUESSES[kind][1] * size
    return sorted(strata.values(), key=lambda stratum: -stratum.cost)


def draws(strata: Sequence[Stratum[T]]) -> Iterator[tuple[Stratum[T], T]]:
    """One from every stratum, then each time from the one that has most cost for each draw."""
    chance = random.Random(0)
    queue = [(0, 0.0, index) for index in range(len(strata))]
    while queue:
        stratum = strata[index := heapq.heappop(queue)[2]]
        items, place = stratum.items, stratum.drawn
        other = chance.randrange(place, len(items))
        items[place], items[other] = items[other], items[place]
        stratum.drawn += 1
        if stratum.drawn < len(items):
            heapq.heappush(queue, (1, -stratum.cost / stratum.drawn, index))
        yield stratum, items[place]
