"""A mix of files that is shaped like a seized drive: mostly small by count, and large by bytes."""

import io
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from facesieve.bench.timing import scenes
from facesieve.bench.timing.workloads import distinct

# About 1.5 GB. A third of it is unallocated, and nine files in ten are programs, text or icons.
FULL = {
    "programs": 600,
    "text": 12_000,
    "icons": 4000,
    "thumbnails": 1500,
    "phone JPEG": 150,
    "phone HEIC": 60,
    "screenshots": 100,
    "documents": 150,
    "video": 8,
    "unallocated": 2,
}
# A fraction of a second's work, for `regress`. No installed library writes HEIC.
SMALL = dict.fromkeys(FULL, 1) | {"text": 40, "icons": 20, "thumbnails": 8, "phone HEIC": 0}


@dataclass
class Sources:
    photos: list[bytes]  # of web size
    phone_jpeg: list[bytes]
    phone_heic: list[bytes]
    programs: list[bytes]
    clip: bytes
    unallocated_bytes: int


def made_up_sources(scratch: Path) -> Sources:
    """The same on every machine and every day."""
    photos = [_saved(Image.fromarray(scenes.scene((800, 600), seed=n)[0])) for n in range(3)]
    phone = _saved(Image.fromarray(scenes.scene((4000, 3000), seed=1)[0]), quality=90)
    program = np.random.default_rng(0).zipf(1.3, 1 << 20).astype(np.uint8).tobytes()
    clip = scenes.write_clip(scratch / "clip.mp4", (640, 360), 25).read_bytes()
    return Sources(photos, [phone], [], [b"MZ" + program], clip, 4 << 20)


def write_drive(folder: Path, sources: Sources, counts: Mapping[str, int]) -> dict[str, list[Path]]:
    """The files of each kind, all distinct, in one folder where the kinds are interleaved."""
    folder.mkdir()
    written: dict[str, list[Path]] = {kind: [] for kind in counts}
    for kind, count in counts.items():
        for number in range(count):
            path = folder / f"{number / count:.6f} {kind}"
            path.write_bytes(_MAKERS[kind](sources, number))
            written[kind].append(path)
    return written


def _nth(originals: list[bytes], number: int) -> bytes:
    return originals[number % len(originals)]


def _copy(originals: list[bytes], number: int) -> bytes:
    """HEIC and MP4 are made of boxes, so they get one that readers ignore."""
    content = _nth(originals, number)
    return distinct(content + b"\0\0\0\x10free" * (content[4:8] == b"ftyp"), 10**7 + number)


def _saved(image: Image.Image, format: str = "JPEG", **options: object) -> bytes:
    image.save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


def _photo(sources: Sources, number: int, side: int) -> Image.Image:
    image = Image.open(io.BytesIO(_nth(sources.photos, number)))
    image.thumbnail((side, side))
    return image.convert("RGB")


def _text(sources: Sources, number: int) -> bytes:
    lines = range(number, number + 20 * (1 + number % 16))
    return b"".join(b"2020-02-03 04:05:06 item %d was opened\r\n" % line for line in lines)


def _icon(sources: Sources, number: int) -> bytes:
    side, chance = (16, 24, 32, 48, 64)[number % 5], np.random.default_rng(number)
    image = Image.new("RGBA", (side, side))
    draw = ImageDraw.Draw(image)
    for shape in (draw.ellipse, draw.rectangle, draw.ellipse):
        (left, right), (top, bottom) = np.sort(chance.integers(side, size=(2, 2))).tolist()
        shape((left, top, right, bottom), tuple(chance.integers(256, size=3).tolist()))
    return _saved(image, "PNG")


def _screenshot(sources: Sources, number: int) -> bytes:
    """A phone's chat, with one photo in it."""
    image = Image.new("RGB", (1170, 2532), "white")
    draw = ImageDraw.Draw(image)
    for line in range(28):
        draw.text(
            (60, 90 * line), f"Message {number}.{line}, to be read later", "black", font_size=44
        )
    image.paste(_photo(sources, number, 800), (300, 900))
    return _saved(image, "PNG", compress_level=3)


def _document(sources: Sources, number: int) -> bytes:
    """By turns a PDF of two scanned pages, and an office file with a photo."""
    first, second = (_photo(sources, number + n, 700 + number % 97) for n in range(2))
    if number % 2:
        return _saved(first, "PDF", save_all=True, append_images=[second])
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for part in range(10):
            archive.writestr(f"word/part{part}.xml", _text(sources, 10 * number + part))
        archive.writestr("word/media/image1.jpeg", _saved(first))
    return buffer.getvalue()


def _unallocated(sources: Sources, number: int) -> bytes:
    """Zeros, compressed data and programs, with a deleted photo in every few megabytes."""
    chance, space = np.random.default_rng(number), bytearray()
    for turn, program in enumerate(cycle(sources.programs)):
        space += bytes(1 << 20) + chance.bytes(1 << 20) + program[: 1 << 20]
        space += bytes(-len(space) % 4096) + _saved(_photo(sources, turn, 600 + number + turn % 99))
        if len(space) >= sources.unallocated_bytes:
            break
    return bytes(space)


_MAKERS: dict[str, Callable[[Sources, int], bytes]] = {
    "programs": lambda sources, number: _copy(sources.programs, number),
    "text": _text,
    "icons": _icon,
    "thumbnails": lambda sources, number: _saved(_photo(sources, number, 160 + number % 97)),
    "phone JPEG": lambda sources, number: _copy(sources.phone_jpeg, number),
    "phone HEIC": lambda sources, number: _copy(sources.phone_heic, number),
    "screenshots": _screenshot,
    "documents": _document,
    "video": lambda sources, number: _copy([sources.clip], number),
    "unallocated": _unallocated,
}
