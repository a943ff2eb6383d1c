"""Opening a video. FFmpeg reads only the bytes that it is given, and never follows a link."""

import io
from typing import Any, BinaryIO, cast

import av
from av.container import InputContainer
from av.stream import Disposition

from facesieve.engine.errors import EvidenceError, NotMedia
from facesieve.engine.files.streams import window
from facesieve.engine.media.limits import MAX_VIDEO_PIXELS

# Naming the demuxer keeps FFmpeg from taking the bytes for a playlist. Others: the format's name.
_DEMUXERS = {
    "av1": "obu",
    "heic": "mov",
    "mpjpeg": "mjpeg",
    "realmedia": "rm",
    "y4m": "yuv4mpegpipe",
}
OPTIONS = {"protocol_whitelist": "none", "max_pixels": str(MAX_VIDEO_PIXELS), "threads": "1"}
_DESCRIBED = ("avi", "matroska", "mov", "mp4")  # their headers describe their tracks
_HXVS_INDEX_BYTES = 200_016
# PyAV 18 must be told to accept tags that are not UTF-8. PyAV 19 does so, and has no such option.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}


def options_for(format: str, stream: BinaryIO) -> dict[str, str]:
    if format in ("mov", "mp4"):
        with surveyed(format, stream, OPTIONS) as container:
            if any(map(_is_trimmed, container.streams.video)):
                return OPTIONS | {"ignore_editlist": "1"}
    return OPTIONS


def opened(format: str, stream: BinaryIO, options: dict[str, str]) -> InputContainer:
    stream = _without_index(stream) if format == "hxvs" else stream
    stream.seek(0)
    try:
        demuxer = _DEMUXERS.get(format, format)
        return cast(
            InputContainer, av.open(stream, "r", format=demuxer, options=options, **_ANY_METADATA)
        )
    except av.FFmpegError as error:
        raise EvidenceError(f"cannot open the {format} video: {error.strerror}") from error


def surveyed(format: str, stream: BinaryIO, options: dict[str, str]) -> InputContainer:
    """For packets alone. FFmpeg would decode a frame or more to describe each track."""
    return opened(
        format, stream, options | {"skip_frame": "all"} if format in _DESCRIBED else options
    )


def tracks_of(format: str, container: InputContainer) -> list[av.VideoStream]:
    videos = videos_of(container)
    if format == "heic":  # FFmpeg lists each photo and tile as a track of one frame
        return [each for each in videos if each.frames > 1] or videos[:1]
    return videos


def videos_of(container: InputContainer) -> list[av.VideoStream]:
    """The moving tracks, or else the cover art."""
    videos = list(container.streams.video)
    if not videos and container.streams.audio:
        raise NotMedia("sound only")
    if not videos:
        raise EvidenceError("the video has no track that can be read")
    return [v for v in videos if not v.disposition & Disposition.attached_pic] or videos


def size_of(video: av.VideoStream) -> tuple[int, int]:
    if video.codec_context is None:
        raise EvidenceError("there is no decoder for its codec")
    return video.codec_context.width, video.codec_context.height


def length_of(container: InputContainer, video: av.VideoStream) -> tuple[int, float | None]:
    """Frames (0 if unknown) and seconds."""
    duration_s = max(container.duration or 0, 0) / av.time_base or None
    counted = round((duration_s or 0) * (video.average_rate or 0))
    return counted or video.frames, duration_s


def _without_index(stream: BinaryIO) -> BinaryIO:
    """FFmpeg reads on into the index that ends an HXVS file, and reports it as damage."""
    start = stream.seek(max(stream.seek(0, io.SEEK_END) - _HXVS_INDEX_BYTES, 0))
    return window(stream, 0, start) if stream.read(4) == b"HXFI" else stream


def _is_trimmed(video: av.VideoStream) -> bool:
    """Whether an edit list hides frames that the file still holds."""
    shown = video.index_entries
    return 0 < video.frames != len(shown) or any(entry.is_discard for entry in shown)
