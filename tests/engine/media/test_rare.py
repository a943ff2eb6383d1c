import io
import random
import struct
import sys
import zlib
from pathlib import Path
from unittest.mock import Mock

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from facesieve.engine import medium
from facesieve.engine.damage import is_transient
from facesieve.engine.errors import EvidenceError, Refused
from facesieve.engine.media import jpeg_markers
from support import rare_files
from support.media_files import decode, difference, dng, encode, heic, only_frame, video
from support.needs import require_module

X265 = {"x265-params": "log-level=none:pools=none:bframes=0", "preset": "ultrafast"}
KINDS = list(rare_files.every_kind(np.zeros((32, 32, 3), np.uint8)))
OWN_PARSERS = [kind for kind in KINDS if any(map(kind.count, ("cgbi", "ktx", "ps", "mf")))]


@pytest.fixture(scope="module")
def small(portrait):
    return np.asarray(Image.fromarray(portrait).resize((134, 150)))


@pytest.fixture(scope="module")
def files(small):
    return rare_files.every_kind(small)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_sniffed_probed_and_decoded(files, small, kind):
    format, content = files[kind]
    assert medium.sniff(content) == format
    assert medium.probe(format, content)[:2] == (134, 150)
    (frame,), error = decode(content)
    assert difference(frame.pixels, small) < 5
    assert "only its bitmaps" in str(error) if format in ("emf", "wmf") else error is None


@pytest.mark.parametrize("kind", KINDS)
def test_a_truncated_file_never_passes_as_whole(files, kind):
    content = files[kind][1]
    assert decode(content[: len(content) * 2 // 3])[1]


@pytest.mark.parametrize("kind", OWN_PARSERS)
@pytest.mark.parametrize("rounds", [25, pytest.param(1000, marks=pytest.mark.slow)])
def test_changed_bytes_give_pixels_or_a_record(files, kind, rounds):
    (format, sound), changes = files[kind], random.Random(kind)
    for _ in range(rounds):
        content = bytearray(sound[: changes.choice([None, changes.randrange(200, len(sound))])])
        for _ in range(changes.randrange(1, 4)):
            content[changes.randrange(changes.choice([140, len(content)]))] = changes.randrange(256)
        try:
            for frame in medium.frames(format, bytes(content), medium.full_size):
                assert frame.pixels.shape == (frame.height, frame.width, 3)
        except EvidenceError as error:
            if is_transient(error):
                raise


@pytest.mark.parametrize(
    ("kind", "field"),
    [
        ("cgbi", ">II"),
        ("ktx", "<II"),
        ("apple ktx", "<II"),
        ("dpx", "<II"),
        ("xwd", ">II"),
        ("dib", "<II"),
    ],
)
def test_a_size_past_the_limit_is_refused(files, kind, field):
    content = files[kind][1].replace(struct.pack(field, 134, 150), struct.pack(field, 60000, 60000))
    if kind == "cgbi":
        content = content[:24] + rare_files.chunk(b"IHDR", content[32:45]) + content[49:]
    assert isinstance(decode(content)[1], Refused)


def test_a_deep_psd_past_the_limit_is_refused(files):
    content = files["psd"][1]
    assert isinstance(decode(content[:14] + b"\0\0\xf0\0" * 2 + content[22:])[1], Refused)


def test_a_png_with_long_text(small):
    content = encode(small, "PNG", "L")
    text = rare_files.chunk(b"zTXt", b"note\0\0" + zlib.compress(bytes(3 << 20)))
    for at in (33, len(content) - 12):
        wordy = content[:at] + text + content[at:]
        assert np.array_equal(only_frame(wordy).pixels, only_frame(content).pixels)
        assert medium.probe("png", wordy)[:2] == (134, 150)


def test_damage_stands_though_a_second_decoder_gives_pixels(small):
    content = bytearray(encode(small, "PNG", "L"))
    content[29] ^= 1  # the header's checksum
    (frame,), error = decode(bytes(content))
    assert difference(frame.pixels[..., 0], np.asarray(Image.fromarray(small).convert("L"))) == 0
    assert "checksum" in str(error)


def test_a_second_decoder_s_damage_stands_though_a_third_gives_pixels(files, monkeypatch):
    failing = Mock(side_effect=EvidenceError("damaged"))
    monkeypatch.setattr("facesieve.engine.media.rare.psd.frames", failing)
    monkeypatch.setattr("facesieve.engine.media.libraries._proven", {"psd"})
    frames, error = decode(files["psd"][1])
    assert (len(frames), str(error)) == (1, "damaged")


def test_a_page_that_pillow_lacks_hides_no_other(small):
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        for page in (small, small[::-1] / np.float32(255), ~small):
            writer.write(page, photometric="rgb", metadata=None)
    frames, error = decode(file.getvalue())
    assert ([frame.index for frame in frames], error) == ([0, 1, 2], None)
    assert np.array_equal(frames[1].pixels, small[::-1])


def test_a_lost_page_is_reported(small):
    content = rare_files.tiff(small, small)
    frames, error = decode(content[: len(content) // 2 + 20])
    assert len(frames) == 1
    assert error


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_that_lacks_only_its_end_is_whole(small, progressive):
    content = encode(small, "JPEG", progressive=progressive)
    assert np.array_equal(only_frame(content[:-2]).pixels, only_frame(content).pixels)
    assert decode(content[:-9])[1]
    assert decode(content[:-99] + bytes(999))[1]
    assert decode(content[: content.rindex(b"\xff\xda")])[1]


def test_a_jpeg_of_three_components_marked_as_ycck(small):
    content = encode(small, "JPEG")
    adobe = b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\x02"
    marked = content[:2] + adobe + content[20:]  # in place of the JFIF segment
    assert np.array_equal(only_frame(marked).pixels, only_frame(content).pixels)
    assert jpeg_markers.read_layout(marked).width == 134


def test_light_is_brightened_for_a_screen(small):
    light = (small / np.float32(255)) ** 2.2
    assert (
        difference(only_frame(bytes(imagecodecs.rgbe_encode(light, header=True))).pixels, small) < 4
    )


def test_a_raw_file_that_cannot_be_developed_gives_its_preview(portrait, monkeypatch):
    require_module("rawpy")
    content = dng(portrait, preview=portrait[::4, ::4])
    content = content.replace(
        struct.pack("<HHII", 259, 3, 1, 1), struct.pack("<HHII", 259, 3, 1, 52546)
    )
    for without_tiff in (False, True):
        if without_tiff:  # as for a RAW format that is no TIFF
            monkeypatch.setitem(medium._SECOND_CHOICES, "rare.tiff", "")
        (frame,), error = decode(content)
        assert difference(frame.pixels, portrait[::4, ::4]) < 12
        assert "LibRaw" in str(error)


def test_a_heif_file_of_jpeg_tiles(small):
    content = heic(small[:128, :128], [(b"irot", 1)], tile=128).replace(b"hvc1", b"jpeg")
    jpeg = encode(small[:128, :128], "JPEG", quality=95)
    place = struct.pack(">II", len(content) + 8, len(jpeg))  # the file ends with the tile's place
    content = content[:-8] + place + struct.pack(">I4s", len(jpeg) + 8, b"mdat") + jpeg
    assert difference(only_frame(content).pixels, np.rot90(small[:128, :128])) < 5


def test_a_heif_sequence(small):
    content = video([small, ~small], codec="libx265", **X265)
    frames, error = decode(content[:8] + b"mif1" + content[12:])
    assert (len(frames), error) == (2, None)
    assert difference(frames[1].pixels, ~small) < 9


@pytest.mark.parametrize("format", ["EPS", "PDF"])
def test_nothing_that_needs_another_program_is_media(small, format, monkeypatch):
    monkeypatch.setattr("subprocess.Popen", started := Mock())
    content = encode(small, format)
    assert medium.sniff(content) is None
    with pytest.raises(EvidenceError):
        list(medium.frames("tiff", content, medium.full_size))
    started.assert_not_called()


def test_programs_and_noise_are_not_pictures():
    program, noise = (
        Path(sys.executable).read_bytes()[: 4 << 20],
        random.Random(1).randbytes(1 << 21),
    )
    for content in (program, noise):
        heads = (content[at : at + medium.HEAD_BYTES] for at in range(0, len(content), 512))
        assert {medium.sniff(head) for head in heads} <= {None, "jxl"}  # two bytes mark JPEG XL


FIELD = """adobe-transform-2.jpg big-endian-bigtiff.tif ios-cgbi.png ios-snapshot.ktx
    phone-panorama-no-end-marker.jpg rgb-16-bit.psd scanner-old-jpeg-grey.tif bare-mpeg4.m4v
    long-text-L.png dvr-imkh-header.mp4 ipcam-hxvs.264 starts-with-large-free-box.mov"""


@pytest.mark.parametrize("name", FIELD.split())
def test_files_from_the_field_are_whole(data, name):
    frames, error = decode((data / "field" / name).read_bytes())
    assert error is None
    assert frames[0].pixels.std() > 55


def test_an_avif_that_libavif_rejects(data):
    (path,) = (data / "public-evidence").glob("*.avif")
    (frame,), _ = decode(path.read_bytes())
    assert frame.pixels.shape == (128, 128, 3)
