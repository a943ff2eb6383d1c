"""Decodes the files in a folder, and prints a checksum of every frame and each error."""

import sys
import zlib
from pathlib import Path

from facesieve.engine import medium
from facesieve.engine.errors import EvidenceError

for path in sorted(Path(sys.argv[1]).iterdir(), reverse=sys.argv[2] == "backwards"):
    seen = []
    try:
        for frame in medium.frames(path.suffix[1:], path.read_bytes(), medium.full_size):
            seen.append(zlib.crc32(frame.pixels))
    except EvidenceError as error:
        seen.append(ascii(error))
    print(path.name, *seen)
