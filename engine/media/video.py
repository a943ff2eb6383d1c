"""Video, through FFmpeg: cutting it into parts, and decoding them."""

import math
import struct
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import BinaryIO

import av
import msgspec
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from msgspec.structs import replace

from facesieve.engine.errors import EvidenceError, Transient
from facesieve.engine.frame import Frame, ScaleNeeded
from facesieve.engine.media import video_plan
from facesieve.engine.media.ffmpeg_colours import converted
from facesieve.engine.media.header import Header
from facesieve.engine.media.limits import MAX_VIDEO_PIXELS, check_size
from facesieve.engine.media.pixels import orientation_of, shown_size, upright_frame
from facesieve.engine.media.sampling import Origin, sampling_rate
from facesieve.engine.media.video_file import (
    OPTIONS,
    length_of,
    opened,
    options_for,
    size_of,
    surveyed,
    tracks_of,
    videos_of,
)
from facesieve.engine.media.video_seeking import SeekingTrack
from facesieve.engine.task import Part

_UNTIMED = "mpjpeg"  # its pictures may be minutes apart, so all are scanned
_LEAST_SAMPLES = 4
_MOST_UNINDEXED_PARTS = 8  # each must read the file from its start
_DAMAGED = "cannot decode all of the video"


class _Plan(msgspec.Struct, array_like=True):
    """What a `Part` holds. With no runs, the whole track is decoded and sampled."""

    options: dict[str, str]
    fps: float
    runs: list[video_plan.Run] = []
    first: int = 0  # the stamp of the track's first frame
    damage: str | None = None  # that reading the packets showed


def frames(format: str, stream: BinaryIO, scale_needed: ScaleNeeded, fps: float) -> Iterator[Frame]:
    return frames_of(parts(format, stream, fps), stream, scale_needed)


def parts(format: str, stream: BinaryIO, fps: float, most_frames: int | None = None) -> list[Part]:
    """Every video track in turn: a dash camera may keep its front and rear views in one file.

    With `most_frames`, a track that can be cut is taken to end after so many.
    """
    found: list[Part] = []
    options, number, tracks = options_for(format, stream), 0, 1
    while number < tracks:
        with surveyed(format, stream, options) as container:
            videos = tracks_of(format, container)
            video, tracks = videos[number], len(videos)
            plan, outline, rate = _Plan(options, fps), None, _rate(format, container, video, fps)
            if video.codec_context is not None:
                track = SeekingTrack(container, video)
                if outline := track.outline(most_frames):
                    plan.first, plan.damage = int(outline.stamps[0]), track.damage
        if outline:
            found += _cut(format, stream, number, plan, outline, rate)
        else:
            found.append(Part(format, number, 0, None, msgspec.msgpack.encode(plan)))
        number += 1
    return found


def frames_of(some: Iterable[Part], stream: BinaryIO, scale_needed: ScaleNeeded) -> Iterator[Frame]:
    """Each part has a decoder of its own, so it gives the same whatever was decoded before it."""
    first_error = None
    for part in some:
        try:
            plan = msgspec.msgpack.decode(part.plan, type=_Plan)
            yield from _decode(part.format, stream, part.track, plan, scale_needed)
        except Transient:
            raise
        except EvidenceError as error:
            first_error = first_error or error
    if first_error:
        raise first_error


def frames_again(
    format: str,
    stream: BinaryIO,
    scale_needed: ScaleNeeded,
    track: int,
    numbers: Collection[int],
    origin: Origin,
) -> Iterator[Frame]:
    """The frames with these numbers, in order, by seeking where the file allows it."""
    if origin != "current" and count_tracks(format, stream) > 1:
        raise EvidenceError("this earlier record does not say which video track shows the face")
    plan = _Plan(options_for(format, stream) if origin == "current" else OPTIONS, math.inf)
    with surveyed(format, stream, plan.options) as container:
        video = tracks_of(format, container)[track]
        outline = video.codec_context and SeekingTrack(container, video).outline()
    if outline and format == "mpegts" and origin != "current":
        # Such a record counts only the frames that could be decoded.
        outline = outline if origin == "old" and outline.starts_cleanly else None
    if not outline:
        yield from _decode(format, stream, track, plan, scale_needed, numbers)
        return
    plan.runs = video_plan.runs(outline, sorted(n for n in numbers if n < len(outline.stamps)))
    plan.first = int(outline.stamps[0])
    if plan.runs:
        yield from _decode(format, stream, track, plan, scale_needed, numbers)


def probe(format: str, stream: BinaryIO) -> Header:
    """The size is as stored: FFmpeg gives the rotation only with a decoded frame."""
    with opened(format, stream, options_for(format, stream)) as container:
        video = videos_of(container)[0]
        count, duration_s = length_of(container, video)
        if format == _UNTIMED:
            first = next(container.demux(video)).size
            count, duration_s = (container.size or 0) // max(first, 1), None
        return Header(*size_of(video), frames=max(count, 1), duration_s=duration_s)


def count_tracks(format: str, stream: BinaryIO) -> int:
    with opened(format, stream, options_for(format, stream)) as container:
        return len(videos_of(container))


def _cut(
    format: str, stream: BinaryIO, track: int, plan: _Plan, outline: video_plan.Outline, rate: float
) -> Iterator[Part]:
    runs = video_plan.runs(outline, video_plan.choose(outline, rate))
    shares = list(video_plan.cut(runs))
    if len(shares) > _MOST_UNINDEXED_PARTS and format == "matroska":
        with surveyed(format, stream, plan.options) as container:
            if not SeekingTrack(container, tracks_of(format, container)[track]).has_index(outline):
                shares = list(video_plan.cut(runs, _MOST_UNINDEXED_PARTS))
    starts = [(share[0].samples[0][0] - plan.first) * outline.unit_s for share in shares]
    for share, start_s, end_s in zip(shares, starts, [*starts[1:], None], strict=True):
        own = replace(plan, runs=share, damage=None if start_s else plan.damage)
        samples = sum(len(run.samples) for run in share)
        yield Part(format, track, start_s, end_s, msgspec.msgpack.encode(own), samples)


def _decode(
    format: str,
    stream: BinaryIO,
    number: int,
    plan: _Plan,
    scale_needed: ScaleNeeded,
    only: Collection[int] | None = None,
) -> Iterator[Frame]:
    reformatter = VideoReformatter()
    with opened(format, stream, plan.options) as container:
        video = tracks_of(format, container)[number]
        if video.codec_context is None:
            raise EvidenceError(f"{_DAMAGED}: there is no decoder for its codec")
        if all(size := size_of(video)):
            check_size(*size, MAX_VIDEO_PIXELS)
        track = SeekingTrack(container, video)
        if plan.runs:
            samples = track.samples_of(plan.runs, plan.first)
        else:
            samples = track.samples(_rate(format, container, video, plan.fps))
        for index, time_s, picture in samples:
            if only is None or index in only:
                frame = _frame(picture, reformatter, scale_needed, index, time_s)
                frame.track = number
                frame.again = partial(
                    _frame, picture, VideoReformatter(), index=index, time_s=time_s
                )
                if format == _UNTIMED:
                    frame.time_s = None
                yield frame
    if damage := plan.damage or track.damage:
        raise EvidenceError(f"{_DAMAGED}: {damage}")


def _rate(format: str, container: InputContainer, video: av.VideoStream, fps: float) -> float:
    if format == _UNTIMED:
        return math.inf
    return sampling_rate(fps, *length_of(container, video), _LEAST_SAMPLES)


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
