"""Archives and documents in bytes that have no index, and what lies around a video's footage."""

import base64
import gzip
import io
import random
import sqlite3
import zipfile

import numpy as np
import py7zr
import pytest

from facesieve.engine.container import identify
from facesieve.engine.containers.appended import AroundVideo
from facesieve.engine.containers.carving import Carver, open_carved
from facesieve.engine.containers.carving.search import starts_in
from facesieve.engine.containers.cursor import Carving, Cursor
from support.media_files import encode, video
from support.scans import make_folder, scan, zipped

PIXELS = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
JPEG, NOISE = encode(PIXELS, "JPEG"), random.Random(0).randbytes(3000)


def streamed_zip():
    """Its members' sizes follow their data."""

    class Pipe(io.BytesIO):
        def seek(self, *place):
            raise OSError

    with zipfile.ZipFile(pipe := Pipe(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", NOISE)
        archive.writestr("word/media/image1.jpeg", JPEG)
    return pipe.getvalue()


def seven_zip():
    with py7zr.SevenZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr(b"words", "a.txt")
    return stream.getvalue()


def database():
    with sqlite3.connect(":memory:") as db:
        db.execute("CREATE TABLE t (a)")
        content = db.serialize()
    db.close()
    return content


FILES = {
    "zip": lambda: zipped({"a.txt": NOISE, "b.jpg": JPEG}),
    "streamed zip": streamed_zip,
    "pdf": lambda: encode(PIXELS, "PDF").rstrip(),
    "gzip": lambda: gzip.compress(b"<img src='" + base64.b64encode(JPEG)),
    "tiff": lambda: encode(PIXELS, "TIFF"),
    "7z": seven_zip,
    "matroska": lambda: video([PIXELS] * 2, "matroska"),
}


def carved(data):
    stream = io.BytesIO(data)
    return [open_carved(stream, find.key).read() for find in Carver(stream).finds()]


@pytest.mark.parametrize("kind", FILES)
def test_a_whole_file_is_cut_out_exactly_and_once(kind):
    content = FILES[kind]()
    assert carved(NOISE + content + NOISE) == [content]
    if kind not in ("7z", "matroska"):
        assert carved(b"<a>" + base64.encodebytes(content) + b"</a>") == [content]


@pytest.mark.parametrize("kind", ["zip", "pdf"])
def test_a_file_that_is_cut_short_or_known_leaves_its_plain_pictures(kind):
    content = encode(PIXELS, "PDF")
    if kind == "zip":
        with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
            archive.writestr("b.jpg", JPEG)
        content = stream.getvalue()
    assert carved(NOISE + content[:-30]) == carved(content) == [JPEG]
    carver = Carver(io.BytesIO(NOISE + content))
    carver.is_known = lambda find: find.format == kind
    assert [member.size for member in carver.members()] == [len(JPEG)]


@pytest.mark.parametrize("start", [b"PK\x03\x04", b"II*\0", b"MM\0*"])
def test_four_bytes_by_chance_do_not_make_a_long_text_be_decoded(start):
    assert not starts_in(base64.b64encode(start + b"\x7f" * 99))


def test_archives_without_pictures_give_nothing():
    assert carved(NOISE + zipped({"a.class": NOISE}) + gzip.compress(NOISE)) == []


@pytest.mark.parametrize("kind", FILES)
def test_damage_raises_nothing(kind):
    content, rng = FILES[kind](), random.Random(1)
    for _ in range(150):
        data = bytearray(content[: rng.choice([len(content), rng.randrange(9, len(content))])])
        for _ in range(3):
            data[rng.choice([1, -1]) * rng.randrange(min(len(data), 160))] = rng.randrange(256)
        assert all(len(find) <= len(data) for find in carved(b"x" + data))
        for format in ("matroska", "tiff", "mp4", "avi", "asf"):
            assert AroundVideo(format, io.BytesIO(data)).end <= len(data)


@pytest.mark.parametrize("make", [seven_zip, database])
def test_a_picture_after_a_containers_end_is_carved(make):
    data = make() + JPEG
    cursor = Cursor(identify(data, b""), io.BytesIO(data), None, None, Carving(lambda: None))
    assert [member.size for member in iter(cursor.next, None) if member.carved] == [len(JPEG)]


@pytest.mark.parametrize("format", ["mp4", "avi", "matroska", "tiff"])
def test_what_follows_a_video_or_a_tiff_is_listed(format):
    content = FILES["tiff"]() if format == "tiff" else video([PIXELS] * 2, format)
    archive = zipped({"a.txt": NOISE})
    for tail, files in [(b"", []), (bytes(99) + JPEG, [JPEG]), (archive, [archive])]:
        around = AroundVideo(format, io.BytesIO(content + tail))
        assert [around.open(member.key).read() for member in around.members()] == files


@pytest.mark.slow
def test_faces_in_and_after_a_video_are_found(tmp_path, portrait_file):
    clip, face = video([PIXELS] * 2), portrait_file.read_bytes()
    cover = (8 + len(face)).to_bytes(4) + b"udta" + face
    files = {"cover.mp4": clip + cover, "large.mp4": clip + bytes(17 << 20) + face}
    files["packed.zip"] = zipped({"large.mp4": files["large.mp4"]})
    records = scan(make_folder(tmp_path / "evidence", files), workers=1)
    assert [(r.format, r.status, bool(r.faces)) for r in records if r.format != "zip"] == [
        ("jpeg", "ok", True),
        ("mp4", "ok", False),
    ] * 3
