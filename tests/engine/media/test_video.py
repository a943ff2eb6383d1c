import io
from itertools import pairwise

import av
import numpy as np
import pytest

from facesieve.engine import medium
from facesieve.engine.errors import NotMedia
from facesieve.engine.media import video_track
from support.media_files import decode, difference, tracks, video

X265 = {"x265-params": "keyint=30:log-level=none:pools=none", "preset": "ultrafast"}
X265_LAYERS = X265["x265-params"] + ":temporal-layers=3"
KINDS = {
    "h264 mp4": ("mp4", "libx264", {}),
    "h264 short groups": ("mp4", "libx264", {"g": "12"}),
    "h264 open groups": ("matroska", "libx264", {"x264-params": "keyint=28:open-gop=1:b-adapt=0"}),
    "h264 all key frames": ("mov", "libx264", {"g": "1"}),
    "hevc open groups": ("mp4", "libx265", X265),
    "hevc layers": ("mp4", "libx265", X265 | {"x265-params": X265_LAYERS}),
    "vp9": ("webm", "libvpx-vp9", {"g": "40", "cpu-used": "8"}),
    "vp8": ("webm", "libvpx", {"cpu-used": "8"}),
    "mjpeg mov": ("mov", "mjpeg", {}),
    "mjpeg avi": ("avi", "mjpeg", {}),
    "mpeg4 avi": ("avi", "mpeg4", {"bf": "2"}),
    "h264 avi": ("avi", "libx264", {}),
    "h264 ts": ("mpegts", "libx264", {}),
    "hevc ts": ("mpegts", "libx265", X265),
    "h264 interlaced ts": ("mpegts", "libx264", {"g": "30", "x264-params": "interlaced=1"}),
    "h264 gradual refresh": ("mp4", "libx264", {"x264-params": "keyint=25:intra-refresh=1"}),
    "bare h264": ("h264", "libx264", {}),
    "bare hevc": ("hevc", "libx265", X265),
    "mpeg2": ("mpeg", "mpeg2video", {"bf": "2"}),
    "wmv": ("asf", "wmv2", {}),
    "flv": ("flv", "flv", {}),
}


@pytest.fixture(scope="module")
def pan(portrait):
    """Five seconds of a camera moving down the photo."""
    return [portrait[2 * n : 2 * n + 96, 200:328] for n in range(125)]


def every_frame(content):
    with av.open(io.BytesIO(content)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


@pytest.mark.parametrize("kind", KINDS)
def test_samples_equal_those_of_a_full_decode(pan, kind):
    format, codec, options = KINDS[kind]
    content = video(pan, format, codec, **options)
    frames, error = decode(content)
    assert error is None
    assert 6 <= len(frames) <= 10
    full = every_frame(content)
    for fps in (1, 3.3, 25):
        frames, error = decode(content, fps=fps)
        assert error is None
        assert (frames[0].index, frames[-1].index) == (0, 124)
        assert all(frame.time_s == pytest.approx(frame.index / 25, abs=0.002) for frame in frames)
        assert max(b.time_s - a.time_s for a, b in pairwise(frames)) < 1 / fps + 0.04
        assert all(np.array_equal(frame.pixels, full[frame.index]) for frame in frames)


@pytest.mark.parametrize("format", ["mp4", "matroska", "mpegts"])
def test_frames_that_no_sample_needs_are_not_decoded(pan, monkeypatch, format):
    fed, real = [], video_track.Track._decode
    monkeypatch.setattr(video_track.Track, "_decode", lambda *a: fed.append(1) or real(*a))
    assert len(decode(video(pan, format, g="25"))[0]) == 6
    assert len(fed) < 50


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation_is_applied(pan, degrees, mirrored):
    shown = np.rot90(pan[60], degrees // 90)[:, :: -1 if mirrored else 1]
    (frame,), _ = decode(video(pan[60:61], turn=(degrees, mirrored)), 0.5)
    assert (frame.height, frame.width) == shown.shape[:2]
    assert frame.pixels.shape[0] * 2 == frame.height
    assert difference(frame.pixels, shown) < 8


def test_a_short_clip_is_sampled_more_often(pan):
    assert len(decode(video(pan[:9]))[0]) == 9
    assert [frame.index for frame in decode(video(pan[:20]))[0]] == [0, 5, 10, 15, 19]


def test_probe(pan):
    assert medium.probe("mp4", video(pan)) == medium.Header(128, 96, False, 125, 5.0)


@pytest.mark.parametrize(("format", "codec"), [("matroska", "libx264"), ("avi", "mpeg4")])
def test_a_truncated_video_gives_what_survives(pan, format, codec):
    content = video(pan, format, codec, g="10")
    frames, error = decode(content[: len(content) * 6 // 10])
    assert 1 < frames[-1].time_s < 4
    assert "cannot decode all of the video" in str(error)


def test_an_mp4_that_lost_its_index_fails(pan):
    frames, error = decode(video(pan)[:-2500])
    assert not frames
    assert "cannot open the mp4 video" in str(error)


def test_damage_does_not_hide_what_follows(pan):
    content = bytearray(video(pan, g="10"))
    at = len(content) // 3
    content[at : at + 2000] = bytes(2000)
    frames, error = decode(bytes(content), fps=25)
    assert frames[-1].time_s == 4.96
    assert error


def test_an_unknown_codec_fails(pan):
    frames, error = decode(video(pan[:3], "avi", "mpeg4").replace(b"FMP4", b"QQQQ"))
    assert not frames
    assert "no decoder" in str(error)


def test_every_track_is_scanned():
    frames, _ = decode(tracks(*(np.full((32, 32, 3), level, np.uint8) for level in (0, 200))))
    assert [frame.track for frame in frames] == [0, 1]
    assert [frame.pixels.mean() for frame in frames] == pytest.approx([0, 200], abs=4)


def test_sound_alone_is_not_media():
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        track = container.add_stream("aac", 8000, layout="mono")
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), "fltp", "mono")
        sound.sample_rate = 8000
        container.mux(track.encode(sound) + track.encode())
    assert isinstance(decode(file.getvalue())[1], NotMedia)


def test_a_playlist_s_links_are_never_followed(pan, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "clip.mp4").write_bytes(video(pan[:3]))
    with pytest.raises(medium.EvidenceError, match="cannot open"):
        next(medium.frames("mp4", b"ffconcat version 1.0\nfile clip.mp4\n", medium.full_size))


@pytest.mark.parametrize("format", ["mp4", "matroska", "avi"])
def test_tags_need_not_be_utf_8(pan, format):
    file = io.BytesIO()
    with av.open(file, "w", format=format) as container:
        track = container.add_stream("mpeg4", 25, width=128, height=96)
        container.metadata["title"] = "cafe-file"
        track.metadata.update(title="cafe-track", handler_name="cafe-track")
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pan[0]), "rgb24")
        container.mux(track.encode(frame) + track.encode())
    assert b"cafe-file" in file.getvalue()
    assert b"cafe-track" in file.getvalue()
    (frame,), error = decode(file.getvalue().replace(b"cafe-", b"caf\xe9-"))
    assert error is None
    assert difference(frame.pixels, pan[0]) < 8


@pytest.mark.parametrize(
    ("format", "codec", "options"), [("matroska", "ffv1", {"level": "3"}), ("avi", "mjpeg", {})]
)
def test_damage_that_a_decoder_only_logs_is_reported(pan, format, codec, options):
    content = video(pan[:2], format, codec, **options)
    with av.open(io.BytesIO(content)) as container:
        first = bytes(next(container.demux()))
    middle = len(first) // 2
    frames, error = decode(
        content.replace(first, first[:middle] + b"\xff\0" * 8 + first[middle + 16 :])
    )
    assert len(frames) == 2
    assert "a frame is damaged" in str(error)
    assert av.logging.get_level() is None


def test_frames_that_matroska_s_reader_skips_are_reported(pan):
    content = video(pan[:16], "matroska", "mjpeg", muxer={"cluster_time_limit": "80"})
    with av.open(io.BytesIO(content)) as container:
        at = content.index(bytes(list(container.demux())[7]))
    frames, error = decode(content[: at - 7] + bytes(7) + content[at:], fps=25)
    assert frames[-1].time_s == 0.6
    assert "part of the file cannot be read" in str(error)
    assert decode(content + bytes(3000))[1] is None
