import random
import struct
import tarfile
from io import BytesIO

import av
import numpy as np
import pytest

from facesieve.engine import medium
from facesieve.engine.container import identify
from support.media_files import decode, difference, encode, video

STREAMS = {
    "h264": ("libx264", {"preset": "ultrafast"}),
    "hevc": ("libx265", {"x265-params": "log-level=none:pools=none", "preset": "ultrafast"}),
    "m4v": ("mpeg4", {"qmax": "4"}),
    "mpeg2video": ("mpeg2video", {"qmax": "4"}),
    "mpeg": ("mpeg2video", {"qmax": "4"}),
    "vob": ("mpeg2video", {"qmax": "4"}),
    "mpegts": ("libx264", {"preset": "ultrafast"}),
}


@pytest.fixture(scope="module")
def pan(portrait):
    return [portrait[6 * n : 6 * n + 96, 200:328] for n in range(30)]


@pytest.fixture(scope="module", params=STREAMS)
def clip(request, pan):
    codec, options = STREAMS[request.param]
    return video(pan, request.param, codec, g="10", **options)


def test_video_behind_an_unknown_header(clip, pan):
    frames, error = decode(b"DVR1" + bytes(508) + clip)
    assert error is None
    assert frames[-1].index == 29
    assert difference(frames[-1].pixels, pan[-1]) < 8


def test_video_that_starts_part_way_is_partial(clip, pan):
    frames, error = decode(clip[len(clip) // 6 :])
    assert difference(frames[-1].pixels, pan[-1]) < 8
    assert error


def test_large_pictures_that_start_between_key_frames():
    noise = np.random.default_rng(1).integers(0, 256, (3, 256, 256, 3), np.uint8)
    content = video(noise, "h264", g="2", qp="1", preset="ultrafast", sc_threshold="0")
    frames, error = decode(content[content.index(b"\0\0\0\x01\x41") :])
    assert len(frames) == 1
    assert error


def test_a_recorder_s_frames_each_behind_a_header(pan):
    units = video(pan, "h264", g="15", qp="10", preset="ultrafast").split(b"\0\0\0\x01")[1:]
    content = b"".join(b"HXVF" + struct.pack("<I8x", len(u)) + b"\0\0\0\x01" + u for u in units)
    frames, _ = decode(content[2000:])
    assert difference(frames[-1].pixels, pan[-1]) < 8


def test_a_camera_s_index_is_no_damage(data):
    content = (data / "field" / "ipcam-hxvs.264").read_bytes()
    frames, error = decode(content + b"HXFI" + struct.pack("<II200004x", 200_000, 3500))
    assert (frames[-1].time_s, error) == (3.5, None)


def test_an_archive_of_video_is_still_an_archive(clip):
    with tarfile.open(fileobj=(file := BytesIO()), mode="w", format=tarfile.USTAR_FORMAT) as tar:
        member = tarfile.TarInfo("clip")
        member.size = len(clip)
        tar.addfile(member, BytesIO(clip))
    assert identify(file.getvalue(), b"").format == "tar"


def test_a_recorder_s_header_with_changed_bytes_never_breaks_the_search(clip):
    changes = random.Random(1)
    for _ in range(300):
        head = bytearray(clip[changes.randrange(500) : changes.randrange(500, 6000)])
        for _ in range(changes.randrange(9)):
            head[changes.randrange(len(head))] = changes.choice(b"\0\1\xba\xe0G\xff")
        assert medium.sniff_fragment(bytes(head)) in {None, *medium.VIDEO_FORMATS}


def test_other_data_is_not_video():
    noise = random.Random(1)
    tables = [
        b"".join(struct.pack(">If", 1, 19.3) for _ in range(999)),
        b"".join(struct.pack(">I", n) for n in range(9999)),
        (b"\0G" + bytes(186)) * 99,
        bytes(9) + b"G" * 9999,
    ]
    for head in tables + [noise.randbytes(68 << 10) for _ in range(200)]:
        assert identify(head, b"") is None


def test_every_picture_of_a_multipart_stream(pan):
    parts = (b"--x\r\nContent-Type: image/jpeg\r\n\r\n%s\r\n" % encode(p, "JPEG") for p in pan)
    frames, error = decode(b"".join(parts) + b"--x--\r\n")
    assert (len(frames), error, frames[-1].time_s) == (30, None, None)
    assert difference(frames[17].pixels, pan[17]) < 5


def test_footage_that_an_edit_list_hides(pan):
    content = video(pan, "mov", g="10")
    at = content.index(b"elst") + 12
    start = int.from_bytes(content[at + 4 : at + 8]) + 15 * 512
    trimmed = content[:at] + struct.pack(">II", 200, start) + content[at + 8 :]
    with av.open(BytesIO(trimmed)) as container:
        assert len(list(container.decode())) == 5
    frames, error = decode(trimmed, fps=25)
    assert (len(frames), error) == (30, None)
    assert medium.probe("mov", trimmed).frames == 30
    [shown] = medium.frames_again("mov", trimmed, medium.full_size, 25, [(0, 0)], "old")
    assert np.array_equal(shown.pixels, frames[15].pixels)


@pytest.mark.parametrize("matrix", ["YCgCo", "bt2020c", "smpte2085", "ICtCp"])
def test_odd_colour_matrices(pan, matrix):
    frames, error = decode(video(pan[:1], **{"x264-params": f"colormatrix={matrix}"}))
    assert error is None
    assert difference(frames[0].pixels, pan[0]) < 8


def test_a_program_stream_with_few_stamps_keeps_its_time(data):
    frames, error = decode((data / "field" / "program-stream-10s.mpg").read_bytes())
    assert error is None
    assert np.allclose([frame.time_s for frame in frames], [*range(10), 9.9])
