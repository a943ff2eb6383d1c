"""An AFF4 file's images, by version 1 of the standard: streams of chunks, and maps of those."""

import re
import struct
import zlib
from collections.abc import Callable
from functools import lru_cache
from typing import BinaryIO

import imagecodecs

from facesieve.engine.containers.aff4.turtle import Facts, last_word
from facesieve.engine.containers.disk.image import Image
from facesieve.engine.containers.disk.mapped import (
    ZEROS,
    Absent,
    Filler,
    Listed,
    Mapped,
    Packed,
    Run,
)
from facesieve.engine.containers.virtual.blocks import checked_size, inflated
from facesieve.engine.errors import EvidenceError, Refused

# Gives the member of the ZIP that holds this part of this object, seekable.
Open = Callable[[str, str], BinaryIO]

_INDEX_ENTRY, _MAP_ENTRY = struct.Struct("<QI"), struct.Struct("<QQQI")
_UNPACKERS: dict[str, Callable[[bytes, int], bytes]] = {
    "snappy": lambda packed, size: bytes(imagecodecs.snappy_decode(packed, out=size)),
    "lz4": lambda packed, size: bytes(imagecodecs.lz4_decode(packed, out=size)),
    "rfc1950": inflated,
    "rfc1951": lambda packed, size: (
        inflated(packed, size, -zlib.MAX_WBITS) or inflated(packed, size)
    ),
    "NullCompressor": lambda packed, size: packed,
}


def is_a(facts: Facts, subject: str, kind: str) -> bool:
    return kind in map(last_word, facts.get(subject, {}).get("type", ()))


def open_image(facts: Facts, subject: str, open_part: Open) -> Image:
    if not is_a(facts, subject, "Map"):
        return _Stream(facts[subject], subject, open_part)
    names = open_part(subject, "idx").read().decode(errors="replace").split()
    targets = [_target(facts, name, open_part) for name in names]
    entries = open_part(subject, "map").read()
    if len(entries) % _MAP_ENTRY.size:
        raise EvidenceError("the AFF4 image's map is damaged")
    runs = []
    for start, size, offset, target in _MAP_ENTRY.iter_unpack(entries):
        if target >= len(targets):
            raise EvidenceError("the AFF4 image's map is damaged")
        runs.append((start, Run(size, targets[target], offset)))
    gaps = _target(facts, (facts[subject]["mapGapDefaultStream"] or ["#Zero"])[0], open_part)
    image = Listed(runs, _number(facts[subject], "size"), gaps)
    image.damage = next(filter(None, (target.damage for target in (*targets, gaps))), None)
    return image


def _target(facts: Facts, name: str, open_part: Open) -> Image:
    if is_a(facts, name, "ImageStream"):
        return _Stream(facts[name], name, open_part)
    if (word := last_word(name)) == "Zero":
        return ZEROS
    if byte := re.fullmatch("SymbolicStream([0-9A-Fa-f]{2})", word):
        return Filler(bytes.fromhex(byte[1]))
    if word in ("UnknownData", "UnreadableData"):
        return Absent(EvidenceError("parts of the disk were not acquired"))
    return Absent(Refused("parts of the AFF4 image lie in another file, which was not read"))


class _Stream(Mapped):
    """Chunks in numbered members called bevies, each with an index."""

    def __init__(self, own: dict[str, list[str]], subject: str, open_part: Open) -> None:
        self.size, self._chunk = (
            _number(own, "size"),
            checked_size(_number(own, "chunkSize"), 1 << 24),
        )
        self._per_bevy = max(1, _number(own, "chunksInSegment"))
        method = (own["compressionMethod"] or ["NullCompressor"])[0]
        if not (known := [unpack for name, unpack in _UNPACKERS.items() if name in method]):
            raise Refused(f"unsupported AFF4 compression ({method})")
        self._decode, self._unpacked = known[0], lru_cache(16)(self._unpack)
        self._part = lru_cache(8)(lambda name: open_part(subject, name))

    def locate(self, offset: int) -> Run:
        number, skip = divmod(offset, self._chunk)
        return Run(self._chunk - skip, Packed(self._unpacked, number), skip)

    stored = Image.stored

    def _unpack(self, number: int) -> bytes:
        bevy, place = divmod(number, self._per_bevy)
        (index := self._part(f"{bevy:08}.index")).seek(place * _INDEX_ENTRY.size)
        at, length = _INDEX_ENTRY.unpack(
            index.read(_INDEX_ENTRY.size).ljust(_INDEX_ENTRY.size, b"\0")
        )
        (chunks := self._part(f"{bevy:08}")).seek(min(at, 1 << 62))
        packed = chunks.read(min(length, 2 * self._chunk))
        try:
            return packed if length == self._chunk else self._decode(packed, self._chunk)
        except (imagecodecs.SnappyError, imagecodecs.Lz4Error, ValueError):
            return b""


def _number(own: dict[str, list[str]], name: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", value := (own[name] or [""])[0]):
        raise EvidenceError(f"the AFF4 image's description lacks its {name}")
    return int(value)
