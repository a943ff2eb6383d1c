"""A small set of evidence with known answers, made from one photograph with no outside program."""

import io
import tarfile
import zipfile
from typing import NamedTuple

import av
import numpy as np
import simplejpeg

from facesieve.engine.sample_pictures import portrait
from facesieve.engine.selftest.ntfs import ntfs_with_a_deleted_photo

_VIDEO_SECONDS, _FACE_FROM_S = 4, 2


class Answer(NamedTuple):
    """What the record of one file must say."""

    path: str  # from the evidence's folder
    status: str
    content: bytes  # which decides the hashes
    face_times: tuple[float | None, ...] = ()  # one for each face; None in a still
    deleted: bool = False


def sample_evidence() -> tuple[dict[str, bytes], list[Answer]]:
    """The files by name, and the answers for them and for the files inside them."""
    photo, packed, deleted = (
        bytes(simplejpeg.encode_jpeg(np.ascontiguousarray(portrait()), quality))
        for quality in (80, 85, 90)  # three files, or one would be inferred for all
    )
    inner = _zip("photo.jpg", packed)
    files = {
        "archive.tar.gz": _tar_gz("inner.zip", inner),
        "disk.img": ntfs_with_a_deleted_photo("holiday", "photo.jpg", deleted),
        "notes.txt": b"No picture here.\n",
        "photo.jpg": photo,
        "video.mp4": _video(),
    }
    still, seconds = (None,), tuple(map(float, range(_FACE_FROM_S, _VIDEO_SECONDS)))
    return files, [
        Answer("archive.tar.gz!/inner.zip!/photo.jpg", "ok", packed, still),
        Answer("archive.tar.gz!/inner.zip", "container", inner),
        Answer("archive.tar.gz", "container", files["archive.tar.gz"]),
        Answer("disk.img!/holiday/photo.jpg", "ok", deleted, still, deleted=True),
        Answer("disk.img", "container", files["disk.img"]),
        Answer("notes.txt", "not_media", files["notes.txt"]),
        Answer("photo.jpg", "ok", photo, still),
        Answer("video.mp4", "ok", files["video.mp4"], seconds),
    ]


def _zip(name: str, content: bytes) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _tar_gz(name: str, content: bytes) -> bytes:
    entry = tarfile.TarInfo(name)
    entry.size = len(content)
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def _video() -> bytes:
    """A frame a second: grey at first, and then the photograph."""
    photo = np.ascontiguousarray(portrait())
    with av.open(buffer := io.BytesIO(), "w", format="mp4") as container:
        stream = container.add_stream("mpeg4", rate=1, options={"qmax": "4"})
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.height, stream.codec_context.width = photo.shape[:2]
        for second in range(_VIDEO_SECONDS):
            pixels = photo if second >= _FACE_FROM_S else np.full_like(photo, 128)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode(None))
    return buffer.getvalue()
