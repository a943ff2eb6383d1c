"""Reading one video track from start to end, and sampling what it decodes to."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple, SupportsFloat

import av
from av.container import InputContainer

from facesieve.engine.media.ffmpeg_damage import logged_damage
from facesieve.engine.media.sampling import is_sampled

_TIMED_CONTAINERS = ("mov", "mp4", "matroska")  # these state their length, and stamp every frame
_SHORTFALL_S = 0.5


class SampledFrame(NamedTuple):
    number: int
    time_s: float
    picture: av.VideoFrame


class _Clock:
    """Time runs on, a frame's length at a time, wherever stamps are absent, stall or jump back."""

    def __init__(self, unit_s: float, rate: SupportsFloat) -> None:
        self._unit_s, self._usual_s = unit_s, 1 / float(rate)
        self._time_s = self._step_s = 0.0
        self._stamped: tuple[int, float] | None = None  # the last stamp, and its time

    def tick(self, stamp: int | None, duration: int) -> float:
        """The next frame's time."""
        time_s = self._time_s + self._step_s
        if stamp is not None:
            if self._stamped and stamp > self._stamped[0]:
                since_s = (stamp - self._stamped[0]) * self._unit_s
                time_s = max(self._stamped[1] + since_s, self._time_s)
            self._stamped = stamp, time_s
        # A rate is guessed from the stamps, so it is too low where only some frames have one.
        length_s = duration * self._unit_s
        self._time_s = time_s
        self._step_s = length_s if self._usual_s / 16 < length_s < self._usual_s else self._usual_s
        return time_s


class Track:
    """Damage is stepped over, and the first cause is kept in `damage`."""

    def __init__(self, container: InputContainer, video: av.VideoStream) -> None:
        self._container, self._video = container, video
        self._decoder = video.codec_context
        self._decoder.thread_count = 1
        self._unit_s = float(video.time_base or 0)
        self._is_timed = container.format.name.startswith(_TIMED_CONTAINERS)
        self.damage: str | None = None
        self.faults = 0

    def _note(self, damage: str | None) -> None:
        self.damage = self.damage or damage
        self.faults += 1

    def _demuxed(self) -> Iterator[Any]:
        """Matroska's reader skips from damage to the next cluster, and only logs that."""
        packets, has_skipped = self._container.demux(), False
        if not self._container.format.name.startswith("matroska"):
            yield from packets
            return
        while True:
            with logged_damage() as damage:
                packet = next(packets, None)
            if packet is None:
                return
            has_skipped = has_skipped or bool(damage)
            if has_skipped and packet.size:  # bytes after the last frame do no harm
                self._note("part of the file cannot be read")
            yield packet

    def _packets(self) -> Iterator[Any]:
        last: dict[int, Any] = {}
        try:
            for packet in self._demuxed():
                if not packet.size:
                    continue
                last[packet.stream_index] = packet
                if packet.stream_index == self._video.index:
                    if packet.is_corrupt:
                        self._note("a frame is incomplete")
                    yield packet
        except av.FFmpegError as error:
            self._note(error.strerror)
        ends = (((p.pts or 0) + (p.duration or 0)) * p.time_base for p in last.values())
        end_s = float(max(ends, default=0))
        stated_s = (self._container.duration or 0) / av.time_base
        # The last frame stored may be shown several frames before the end.
        slack_s = _SHORTFALL_S + 4 / float(self._video.average_rate or math.inf)
        if self._is_timed and end_s + slack_s < stated_s:
            self._note(f"it ends at {end_s:.1f} s of {stated_s:.1f} s")

    def _decode(self, packet: Any) -> list[av.VideoFrame]:
        try:
            with logged_damage() as damage:
                pictures = self._decoder.decode(packet)
        except av.FFmpegError as error:
            self._note(error.strerror)
            return []
        if damage or any(picture.is_corrupt for picture in pictures):
            self._note("a frame is damaged")
        return pictures

    def _pictures(self) -> Iterator[av.VideoFrame]:
        """Decoders drop, without a word, the frames that come before the first key frame."""
        starts_late, owed = None, 0
        for packet in chain(self._packets(), [None]):
            if packet is not None:
                starts_late = not packet.is_keyframe if starts_late is None else starts_late
                owed += 1
            pictures = self._decode(packet)
            owed -= len(pictures)
            yield from pictures
        if starts_late and owed > 0:
            self._note("it starts between key frames")

    def samples(self, rate: float) -> Iterator[SampledFrame]:
        clock = _Clock(self._unit_s, self._video.guessed_rate or self._video.average_rate or 25)
        shown = None
        for number, picture in enumerate(self._pictures()):
            # AVI stamps frames in the order stored, and the decoder's stamp restores the order.
            time_s = clock.tick(
                picture.pts if picture.dts is None else picture.dts, picture.duration
            )
            if shown is not None and is_sampled(shown.time_s, time_s, rate):
                yield shown
            shown = SampledFrame(number, time_s, picture)
        if shown is not None:
            yield shown
