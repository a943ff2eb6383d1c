"""Video, through FFmpeg. It reads only the bytes that it is given, and never follows a link."""

import io
import math
import struct
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO, cast

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from facesieve.engine.errors import EvidenceError, NotMedia
from facesieve.engine.files.streams import window
from facesieve.engine.frame import Frame, ScaleNeeded
from facesieve.engine.media.ffmpeg_colours import converted
from facesieve.engine.media.header import Header
from facesieve.engine.media.limits import MAX_VIDEO_PIXELS, check_size
from facesieve.engine.media.pixels import orientation_of, shown_size, upright_frame
from facesieve.engine.media.sampling import sampling_rate
from facesieve.engine.media.video_track import Track

# Naming the demuxer keeps FFmpeg from taking the bytes for a playlist. Others: the format's name.
_DEMUXERS = {
    "av1": "obu",
    "heic": "mov",
    "mpjpeg": "mjpeg",
    "realmedia": "rm",
    "y4m": "yuv4mpegpipe",
}
_UNTIMED = "mpjpeg"  # its pictures may be minutes apart, so all are scanned
_OPTIONS = {"protocol_whitelist": "none", "max_pixels": str(MAX_VIDEO_PIXELS), "threads": "1"}
_LEAST_SAMPLES = 4
_HXVS_INDEX_BYTES = 200_016
# PyAV 18 must be told to accept tags that are not UTF-8. PyAV 19 does so, and has no such option.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}


def frames(
    format: str, stream: BinaryIO, scale_needed: ScaleNeeded, fps: float, as_edited: bool = False
) -> Iterator[Frame]:
    """Every video track in turn: a dash camera may keep its front and rear views in one file.

    `as_edited` leaves out what an edit list hides, as records of release 0.2.1 count frames.
    """
    damage, number, tracks = None, 0, 1
    reformatter = VideoReformatter()
    while number < tracks:
        with _open(format, stream, as_edited) as container:
            videos = _videos(container)
            if format == "heic":  # FFmpeg lists each photo and tile as a track of one frame
                videos = [each for each in videos if each.frames > 1] or videos[:1]
            video, tracks = videos[number], len(videos)
            if video.codec_context is None:
                damage = damage or "there is no decoder for its codec"
            else:
                if all(size := _size(video)):
                    check_size(*size, MAX_VIDEO_PIXELS)
                count, duration_s = _length(container, video)
                rate = sampling_rate(fps, count, duration_s, _LEAST_SAMPLES)
                track = Track(container, video, math.inf if format == _UNTIMED else rate)
                for index, time_s, picture in track.samples():
                    frame = _frame(picture, reformatter, scale_needed, index, time_s)
                    frame.track = number
                    if format == _UNTIMED:
                        frame.time_s = None
                    frame.again = partial(
                        _frame, picture, VideoReformatter(), index=index, time_s=time_s
                    )
                    yield frame
                damage = damage or track.damage
        number += 1
    if damage:
        raise EvidenceError(f"cannot decode all of the video: {damage}")


def probe(format: str, stream: BinaryIO) -> Header:
    """The size is as stored: FFmpeg gives the rotation only with a decoded frame."""
    with _open(format, stream) as container:
        video = _videos(container)[0]
        count, duration_s = _length(container, video)
        if format == _UNTIMED:
            first = next(container.demux(video)).size
            count, duration_s = (container.size or 0) // max(first, 1), None
        return Header(*_size(video), frames=max(count, 1), duration_s=duration_s)


def count_tracks(format: str, stream: BinaryIO) -> int:
    with _open(format, stream) as container:
        return len(_videos(container))


def _open(format: str, stream: BinaryIO, as_edited: bool = False) -> InputContainer:
    container = _demux(format, _without_index(stream) if format == "hxvs" else stream, _OPTIONS)
    may_hide = format in ("mov", "mp4") and not as_edited
    if may_hide and any(map(_is_trimmed, container.streams.video)):
        container.close()
        container = _demux(format, stream, _OPTIONS | {"ignore_editlist": "1"})
    return container


def _without_index(stream: BinaryIO) -> BinaryIO:
    """FFmpeg reads on into the index that ends an HXVS file, and reports it as damage."""
    start = stream.seek(max(stream.seek(0, io.SEEK_END) - _HXVS_INDEX_BYTES, 0))
    return window(stream, 0, start) if stream.read(4) == b"HXFI" else stream


def _is_trimmed(video: av.VideoStream) -> bool:
    """Whether an edit list hides frames that the file still holds."""
    shown = video.index_entries
    return 0 < video.frames != len(shown) or any(entry.is_discard for entry in shown)


def _demux(format: str, stream: BinaryIO, options: dict[str, str]) -> InputContainer:
    stream.seek(0)
    try:
        demuxer = _DEMUXERS.get(format, format)
        return cast(
            InputContainer, av.open(stream, "r", format=demuxer, options=options, **_ANY_METADATA)
        )
    except av.FFmpegError as error:
        raise EvidenceError(f"cannot open the {format} video: {error.strerror}") from error


def _videos(container: InputContainer) -> list[av.VideoStream]:
    """The moving tracks, or else the cover art."""
    videos = list(container.streams.video)
    if not videos and container.streams.audio:
        raise NotMedia("sound only")
    if not videos:
        raise EvidenceError("the video has no track that can be read")
    return [v for v in videos if not v.disposition & Disposition.attached_pic] or videos


def _size(video: av.VideoStream) -> tuple[int, int]:
    if video.codec_context is None:
        raise EvidenceError("there is no decoder for its codec")
    return video.codec_context.width, video.codec_context.height


def _length(container: InputContainer, video: av.VideoStream) -> tuple[int, float | None]:
    """Frames (0 if unknown) and seconds."""
    duration_s = max(container.duration or 0, 0) / av.time_base or None
    counted = round((duration_s or 0) * (video.average_rate or 0))
    return counted or video.frames, duration_s


def _frame(
    picture: av.VideoFrame,
    reformatter: VideoReformatter,
    scale_needed: ScaleNeeded,
    index: int,
    time_s: float,
) -> Frame:
    width, height, orientation = picture.width, picture.height, _orientation(picture)
    scale = min(scale_needed(*shown_size(width, height, orientation)), 1)
    size = (max(math.ceil(side * scale - 1e-6), 1) for side in (width, height))
    pixels = converted(reformatter, picture, next(size), next(size))
    return upright_frame(pixels, width, height, orientation, index, round(time_s, 3))


def _orientation(picture: av.VideoFrame) -> int:
    matrix = picture.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1
    a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix))
    mirrored = a * d < b * c
    angle = math.atan2(-b, -a if mirrored else a)
    return orientation_of(round(angle / (math.pi / 2)), mirrored)
