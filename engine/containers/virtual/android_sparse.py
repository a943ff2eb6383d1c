"""Android's sparse images: a header, and then chunks that follow one another on the disk."""

import struct

from facesieve.engine.containers.disk.image import Image
from facesieve.engine.containers.disk.mapped import ZEROS, Absent, Filler, Listed, Run
from facesieve.engine.containers.virtual.blocks import checked_size
from facesieve.engine.containers.virtual.chain import Chain
from facesieve.engine.errors import EvidenceError, MissingPart

_RAW, _FILL, _SKIPPED, _CHECKSUM = range(0xCAC1, 0xCAC5)


def open_image(file: Image, chain: Chain) -> Image:
    at, header, block, blocks, chunks = struct.unpack("<8xHHIII", file.read_at(0, 24))
    runs, start, block = [], 0, checked_size(block)
    damage: EvidenceError | None = None
    try:
        for _ in range(chunks):
            kind, count, length = struct.unpack("<H2xII", file.read_at(at, 12))
            if not _RAW <= kind <= _CHECKSUM or length < max(header, 12):
                damage = EvidenceError(f"the sparse image is damaged at byte {at:,}")
                break
            if kind == _RAW:
                runs.append((start, Run(count * block, file, at + header)))
            else:
                source = Filler(file.read_at(at + header, 4)) if kind == _FILL else ZEROS
                runs.append((start, Run(count * block, source)))
            at, start = at + length, start + count * block
    except MissingPart as error:
        damage = error
    image = Listed(runs, blocks * block, Absent(damage) if damage else ZEROS)
    image.damage = damage
    return image
