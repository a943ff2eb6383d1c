import io
import sys
from importlib.util import find_spec
from unittest.mock import Mock

import pytest

from facesieve.engine import medium
from facesieve.engine.containers.documents import pdf
from facesieve.engine.errors import EvidenceError
from facesieve.engine.media import libraries, samples
from facesieve.export.errors import RunError
from support.stand_in import require

# Each sample, a call that decoding it needs, and the library that the message must name.
CALLS = [
    ("avif", "PIL._avif.AvifDecoder", "pillow"),
    ("gif", "PIL.Image._getdecoder", "pillow"),
    ("heic", "av.Packet", "av"),
    ("jpeg", "simplejpeg.decode_jpeg", "simplejpeg"),
    ("jpeg2000", "PIL.Image._getdecoder", "pillow"),
    ("jxl", "imagecodecs.jpegxl_decode", "imagecodecs"),
    ("mp4", "av.open", "av"),
    ("mp4", "facesieve.engine.media.video.VideoReformatter", "av"),
    ("pdf", "pypdfium2.PdfDocument", "pypdfium2"),
    ("png", "imagecodecs.deflate_decode", "imagecodecs"),
    ("raw", "rawpy.imread", "rawpy"),
    ("tiff", "PIL.Image._getdecoder", "pillow"),
    ("webp", "PIL._webp.WebPAnimDecoder", "pillow"),
]


@pytest.fixture(autouse=True)
def _nothing_proven(monkeypatch):
    monkeypatch.setattr(libraries, "_proven", set())


def read(format, content):
    if format == "pdf":
        return pdf.open_container(format, io.BytesIO(content), None).close()
    return list(medium.frames(format, content, medium.full_size))


@pytest.mark.parametrize(("format", "call", "library"), CALLS)
def test_a_broken_library_stops_the_run_and_a_damaged_file_does_not(
    monkeypatch, format, call, library
):
    require(format != "raw" or find_spec("rawpy"), "rawpy")
    sound = samples.sample(format)
    read(format, sound)
    with monkeypatch.context() as patch:
        patch.setattr(call, Mock(side_effect=TypeError("unexpected keyword")))
        with pytest.raises(RunError, match=f"library {library}.*unexpected keyword"):
            read(format, sound)
    with pytest.raises(EvidenceError):
        read(format, sound[:14])
    assert format in libraries._proven


@pytest.mark.parametrize(
    ("format", "call", "library"),
    [
        ("bigtiff", "tifffile.TiffFile", "tifffile"),
        ("exr", "av.Packet", "av"),
        ("jxr", "imagecodecs.jpegxr_decode", "imagecodecs"),
        ("ktx", "imagecodecs.lzfse_decode", "astc-encoder-py or imagecodecs"),
        ("psd", "imagecodecs.packbits_decode", "imagecodecs"),
    ],
)
def test_a_rarer_decoder_that_is_broken_stops_the_run(monkeypatch, format, call, library):
    sound = samples.sample(format)
    (frame,) = read(medium.sniff(sound), sound)
    assert frame.pixels.min() == frame.pixels.max()
    monkeypatch.setattr(call, Mock(side_effect=TypeError("unexpected keyword")))
    with pytest.raises(RunError, match=f"library {library}.*unexpected keyword"):
        read(medium.sniff(sound), sound)


def test_a_library_that_cannot_be_imported_stops_the_run(monkeypatch):
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    with pytest.raises(RunError, match="pi_heif"):
        medium.probe("heic", samples.sample("heic"))


def test_a_mistake_on_one_file_stays_the_cause():
    with pytest.raises(EvidenceError) as caught:
        next(medium.frames("jpeg", samples.sample("jpeg"), lambda: 1))
    assert isinstance(caught.value.__cause__, TypeError)
