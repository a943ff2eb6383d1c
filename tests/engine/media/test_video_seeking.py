"""A long video's parts, and frames that are fetched again, against decoding from start to end."""

import io
import random

import av
import numpy as np
import pytest

from facesieve.engine import medium
from facesieve.engine.errors import EvidenceError
from facesieve.engine.media import video_track
from support.media_files import decode, video

X264 = {"preset": "veryfast", "x264-params": "keyint=12:scenecut=0:open-gop=1:b-adapt=0"}
X265 = {"preset": "ultrafast", "x265-params": "keyint=12:log-level=none:pools=none"}
KINDS = {
    "mp4": ("mp4", "libx264", X264),
    "fragments": ("mp4", "libx264", X264 | {"muxer": {"movflags": "frag_keyframe+empty_moov"}}),
    "matroska": ("matroska", "libx264", X264),
    "no index": ("matroska", "libx264", X264 | {"muxer": {"live": "1"}}),
    "ts": ("mpegts", "libx264", X264),
    "m2ts": ("mpegts", "libx264", X264 | {"muxer": {"mpegts_m2ts_mode": "1"}}),
    "hevc mp4": ("mp4", "libx265", X265),
    "hevc ts": ("mpegts", "libx265", X265),
}


@pytest.fixture(scope="module")
def pan(portrait):
    """A minute, at four frames a second."""
    return [portrait[n : n + 64, 230:294] for n in range(240)]


def clip(pan, kind):
    format, codec, options = KINDS[kind]
    return video(pan, format, codec, rate=4, **options)


def every_frame(content):
    with av.open(io.BytesIO(content)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def parts_of(content, fps=1):
    return medium.parts(medium.sniff(content[: medium.HEAD_BYTES]), content, fps)


def again(content, numbers, origin="current"):
    format, wanted = medium.sniff(content[: medium.HEAD_BYTES]), [(0, n) for n in numbers]
    return list(medium.frames_again(format, content, medium.full_size, 1, wanted, origin))


def assert_true(frames, full, numbers):
    assert [frame.index for frame in frames] == list(numbers)
    assert all(np.array_equal(frame.pixels, full[frame.index]) for frame in frames)


@pytest.fixture
def fed(monkeypatch):
    packets, real = [], video_track.Track._decode
    monkeypatch.setattr(video_track.Track, "_decode", lambda *a: packets.append(1) or real(*a))
    return packets


@pytest.mark.parametrize("kind", KINDS)
def test_each_part_alone_gives_the_true_frames(pan, kind):
    content = clip(pan, kind)
    full = every_frame(content)
    for fps, numbers in ((1, [*range(0, 240, 4), 239]), (4, range(240))):
        parts = parts_of(content, fps)
        assert len(parts) == (2 if fps == 1 else 8 if kind == "no index" else 10)
        frames = [f for part in parts for f in medium.frames_of([part], content, medium.full_size)]
        assert_true(frames, full, numbers)
        assert [frame.time_s for frame in frames] == [number / 4 for number in numbers]


@pytest.mark.parametrize("origin", ["current", "old"])
@pytest.mark.parametrize("kind", ["mp4", "matroska", "ts"])
def test_any_frame_is_fetched_again_by_seeking(pan, fed, kind, origin):
    content, numbers = clip(pan, kind), [13, 23, 24, 230]
    assert_true(again(content, numbers, origin), every_frame(content), numbers)
    assert len(fed) < 40
    with pytest.raises(EvidenceError, match="frame 240 cannot be decoded again"):
        again(content, [240])


def test_an_old_record_counted_only_the_frames_that_could_be_decoded(pan):
    whole = video(pan, "mpegts", rate=4, g="12", bf="0", sc_threshold="0")
    with av.open(io.BytesIO(whole)) as container:
        content = whole[list(container.demux())[5].pos :]
    full = every_frame(content)
    assert len(full) == 240 - 12
    assert_true(again(content, [100], "old"), full, [100])
    frames, error = decode(content)
    assert "it starts between key frames" in str(error)
    assert np.array_equal(frames[-1].pixels, full[-1])
    assert np.array_equal(again(content, [frames[-9].index])[0].pixels, frames[-9].pixels)


def test_an_old_record_did_not_count_the_frames_that_an_edit_list_hides(pan):
    content = bytearray(clip(pan, "mp4"))
    at = content.index(b"elst") + 16  # where the showing starts
    content[at : at + 4] = (int.from_bytes(content[at : at + 4]) + 5 * 16384).to_bytes(4)
    shown = every_frame(content := bytes(content))
    assert len(shown) == 220
    assert_true(again(content, [0, 101], "old"), shown, [0, 101])
    assert np.array_equal(again(content, [121])[0].pixels, shown[101])


def test_a_transport_stream_whose_stamps_jump_back_is_decoded_through(pan):
    content = clip(pan[:120], "ts") + clip(pan[120:], "ts")
    assert len(parts_of(content)) == 1
    frames, _ = decode(content)
    assert_true(frames, every_frame(content), [*range(0, 240, 4), 239])
    assert_true(again(content, [131]), every_frame(content), [131])


def test_no_part_starts_at_a_key_frame_that_needs_an_earlier_one_s_parameters(pan):
    """The second half has other parameters, which only its first key frame brings."""
    file, number = io.BytesIO(), 0
    with av.open(file, "w", format="matroska") as joined:
        for half, coder in ((pan[:60], "ac"), (pan[60:], "vlc")):
            with av.open(io.BytesIO(video(half, rate=4, g="12", bf="0", coder=coder))) as source:
                stream = source.streams.video[0]
                track = track if number else joined.add_stream_from_template(stream)  # noqa: F821
                lead = parameters(stream.codec_context.extradata)
                for old in (packet for packet in source.demux() if packet.size):
                    packet, lead = av.Packet(lead + bytes(old)), b""
                    packet.pts = packet.dts = number * old.duration
                    packet.time_base, packet.is_keyframe = old.time_base, old.is_keyframe
                    packet.stream, number = track, number + 1
                    joined.mux(packet)
    frames, error = decode(file.getvalue())
    assert error is None
    assert_true(frames, every_frame(file.getvalue()), [*range(0, 240, 4), 239])


def parameters(setup):
    """The two sets in an MP4's setup, each after its length in four bytes."""
    end = 8 + int.from_bytes(setup[6:8])
    second = setup[end + 1 : end + 3 + int.from_bytes(setup[end + 1 : end + 3])]
    return b"\0\0" + setup[6:end] + b"\0\0" + second


@pytest.mark.parametrize("kind", ["mp4", "matroska", "no index", "ts"])
def test_damage_is_reported_and_costs_only_the_frames_near_it(pan, kind):
    sound = clip(pan, kind)
    full = every_frame(sound)
    with av.open(io.BytesIO(sound)) as container:
        keys = [packet.pos for packet in container.demux() if packet.is_keyframe]
    for at in random.Random(0).sample(keys[2:-3], 3):
        content = sound[:at] + bytes(400) + sound[at + 400 :]
        frames, error = decode(content)
        assert "cannot decode all of the video" in str(error)
        true = [f for f in frames if np.array_equal(f.pixels, full[round(f.time_s * 4)])]
        assert len(true) > 48
        assert true[-1].time_s == 239 / 4
        fetched = again(content, [frame.index for frame in true])
        assert [frame.time_s for frame in fetched] == [frame.time_s for frame in true]
