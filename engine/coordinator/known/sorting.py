"""Building an index in bounded memory: sort a run at a time, then join the runs part by part."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO, BinaryIO

import numpy as np
from numpy.typing import NDArray

from facesieve.engine.coordinator.known.index import BLOCK, MIX, Contents, Section, write_contents
from facesieve.engine.coordinator.known.lists import Batch

RUN_BYTES = 32 << 20
_PART_STARTS = np.arange(1024, dtype=np.uint64) << np.uint64(54)  # keys

Digests = NDArray[np.uint32]  # a row each
Keys = NDArray[np.uint64]


def build(batches: Iterable[Batch], source: str, scratch: IO[bytes], index: BinaryIO) -> None:
    runs: dict[int, list[NDArray[np.int64]]] = defaultdict(list)  # where each part starts and ends
    for size, packed in _in_runs(batches):
        digests, keys = _sorted(packed, size)
        rows = np.append(np.searchsorted(keys, _PART_STARTS), len(keys))
        runs[size].append(scratch.tell() + rows * size)
        scratch.write(digests.data)
    sections, total = {}, 0
    for size, offsets in runs.items():
        section = sections[size] = Section(index.tell(), 0, b"")
        first_keys = []
        for packed in _parts(scratch, offsets):
            digests, keys = _sorted(packed, size)
            index.write(digests.data)
            first_keys.append(keys[-section.count % BLOCK :: BLOCK].tobytes())
            section.count += len(keys)
            total += _sum(digests)
        section.first_keys = b"".join(first_keys)
    write_contents(index, Contents(source, str(total), sections))


def _in_runs(batches: Iterable[Batch]) -> Iterator[Batch]:
    held: dict[int, bytearray] = defaultdict(bytearray)
    for size, packed in batches:
        held[size] += packed
        if len(held[size]) >= RUN_BYTES:
            yield size, bytes(held.pop(size))
    yield from ((size, bytes(rest)) for size, rest in held.items())


def _parts(scratch: IO[bytes], runs: list[NDArray[np.int64]]) -> Iterator[bytes]:
    """The digests of all the runs, a range of keys at a time. A short list is one range."""
    step = max(len(_PART_STARTS) >> (len(runs) - 1).bit_length(), 1)
    for part in range(0, len(_PART_STARTS), step):
        pieces = []
        for offsets in runs:
            scratch.seek(offsets[part])
            pieces.append(scratch.read(offsets[part + step] - offsets[part]))
        if any(pieces):
            yield b"".join(pieces)


def _sorted(packed: bytes, size: int) -> tuple[Digests, Keys]:
    """Each once, in the order of `index.key_of`."""
    count = len(packed) // size
    first, last = (np.ndarray(count, "<u8", packed, at, size) for at in (0, size - 8))
    keys: Keys = (first ^ last) * np.uint64(MIX)
    order = np.argsort(keys)
    digests, keys = np.frombuffer(packed, np.uint32).reshape(count, -1)[order], keys[order]
    is_new = np.append(True, keys[1:] != keys[:-1])
    alike = np.flatnonzero(~is_new)
    is_new[alike] = (digests[alike] != digests[alike - 1]).any(axis=1)
    return digests[is_new], keys[is_new]


def _sum(digests: Digests) -> int:
    """Of the digests as big-endian numbers."""
    columns = digests.view(">u4").sum(axis=0, dtype=np.uint64).tolist()
    return sum(int(column) << 32 * place for place, column in enumerate(reversed(columns)))
