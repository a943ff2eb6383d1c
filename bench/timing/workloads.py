"""Files for timed scans. A scan searches identical content once, so no two are the same."""

import tarfile
import zipfile
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path


def distinct(content: bytes, number: int) -> bytes:
    """The same picture, with a hash of its own."""
    return content + b"%d" % number


def write_copies(
    folder: Path, originals: Sequence[Path | bytes], count: int, first: int = 0
) -> list[Path]:
    """`count` files, numbered from `first`, that take the originals in turn."""
    folder.mkdir(parents=True, exist_ok=True)
    copies = []
    for number, original in zip(range(first, first + count), cycle(originals)):
        content = original if isinstance(original, bytes) else original.read_bytes()
        copies.append(folder / f"{number:06}.jpg")
        copies[-1].write_bytes(distinct(content, number))
    return copies


def jpegs_in(folder: Path) -> list[Path]:
    photos = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    if not photos:
        raise SystemExit(f"there are no JPEG files in {folder}")
    return photos


def make_photos(source: Path, count: int, work: Path) -> list[Path]:
    """A folder, a stored ZIP and a compressed TAR of the same photos."""
    folder, stored, compressed = work / "photos", work / "photos.zip", work / "photos.tar.gz"
    with (
        zipfile.ZipFile(stored, "w") as zip,
        tarfile.open(compressed, "w:gz", compresslevel=1) as tar,
    ):
        for copy in write_copies(folder, jpegs_in(source), count):
            zip.write(copy, copy.name)
            tar.add(copy, copy.name)
    return [folder, stored, compressed]


def make_small_files(count: int, folder: Path) -> Path:
    """All in one folder, which is the hardest case for a stable order in flat memory."""
    folder.mkdir()
    for number in range(count):
        (folder / f"note-{number}.txt").write_bytes(b"line %d\n" % number * 100)
    return folder
