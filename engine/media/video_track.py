"""Sampling one video track, decoding no more of it than the samples need."""

import heapq
import math
from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from typing import Any, NamedTuple

import av
from av.container import InputContainer

from facesieve.engine.media.ffmpeg_damage import logged_damage
from facesieve.engine.media.sampling import is_sampled

# Where every packet is one frame with a true time, so samples can be chosen before decoding.
_TIMED_CONTAINERS = ("mov", "mp4", "matroska")
_TIMED_CODECS = ("h264", "hevc", "vp9", "av1", "mjpeg", "prores")
_REORDER_DEPTH = 32  # frames are stored at most 16 places from where they are shown
_MOST_HELD_BYTES = 1 << 26
_SHORTFALL_S = 0.5


class SampledFrame(NamedTuple):
    number: int
    time_s: float
    picture: av.VideoFrame


class _Clock:
    """Time runs on, a frame's length at a time, wherever stamps are absent, stall or jump back."""

    def __init__(self, unit_s: float, rate: Fraction | int) -> None:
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

    def __init__(self, container: InputContainer, video: av.VideoStream, rate: float) -> None:
        self._container, self._video, self._rate = container, video, rate
        self._decoder = video.codec_context
        self._decoder.thread_count = 1
        self._unit_s = float(video.time_base or 0)
        self._is_timed = container.format.name.startswith(_TIMED_CONTAINERS)
        self._wanted: deque[tuple[int, int, float]] = deque()  # stamp, number, seconds
        self.damage: str | None = None

    def samples(self) -> Iterator[SampledFrame]:
        if self._is_timed and self._decoder.codec.canonical_name in _TIMED_CODECS:
            return self._decode_chosen()
        return self._decode_all()

    def _note(self, damage: str | None) -> None:
        self.damage = self.damage or damage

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

    def _decode_all(self) -> Iterator[SampledFrame]:
        clock = _Clock(self._unit_s, self._video.guessed_rate or self._video.average_rate or 25)
        shown = None
        for number, picture in enumerate(self._pictures()):
            # AVI stamps frames in the order stored, and the decoder's stamp restores the order.
            time_s = clock.tick(
                picture.pts if picture.dts is None else picture.dts, picture.duration
            )
            if shown is not None and is_sampled(shown.time_s, time_s, self._rate):
                yield shown
            shown = SampledFrame(number, time_s, picture)
        if shown is not None:
            yield shown

    def _planned_packets(self) -> Iterator[tuple[Any, bool]]:
        """Each packet in stored order, and whether it is a sample. Fills `_wanted` on the way."""
        waiting: deque[Any] = deque()
        stamps: list[int] = []  # a heap, which gives them back in the order shown
        chosen: set[int] = set()
        first: int | None = None
        number = 0

        def settle() -> None:
            nonlocal first, number
            stamp = heapq.heappop(stamps)
            first = stamp if first is None else first
            start_s = (stamp - first) * self._unit_s
            end_s = (stamps[0] - first) * self._unit_s if stamps else math.inf
            if is_sampled(start_s, end_s, self._rate):
                chosen.add(stamp)
                self._wanted.append((stamp, number, start_s))
            number += 1

        def release() -> tuple[Any, bool]:
            packet = waiting.popleft()
            is_chosen = packet.pts in chosen
            chosen.discard(packet.pts)
            return packet, is_chosen

        for packet in self._packets():
            waiting.append(packet)
            if packet.pts is not None and not packet.is_discard:
                heapq.heappush(stamps, packet.pts)
            if len(stamps) > _REORDER_DEPTH // 2:
                settle()
            if len(waiting) > _REORDER_DEPTH:
                yield release()
        while stamps:
            settle()
        while waiting:
            yield release()

    def _decode_chosen(self) -> Iterator[SampledFrame]:
        """Hold packets back until a sample needs them; a key frame makes those held needless."""
        held: list[Any] = []
        held_bytes = 0
        entered_at = fed_until = -math.inf
        for packet, is_chosen in self._planned_packets():
            stamp = math.inf if packet.pts is None else packet.pts
            due = self._wanted[0][0] if self._wanted else math.inf
            if packet.is_keyframe and held and due >= stamp:
                self._decoder.flush_buffers()
                held, held_bytes, entered_at = [], 0, stamp
            elif packet.is_keyframe:
                entered_at = -math.inf
            elif stamp < entered_at:
                continue  # shown before the key frame, and built on frames that were skipped
            held.append(packet)
            held_bytes += packet.size
            if is_chosen:
                fed_until = max(fed_until, stamp)
            # The decoder lags, so feeding goes on until the sample comes out.
            if is_chosen or due <= fed_until or held_bytes > _MOST_HELD_BYTES:
                for each in held:
                    is_needed = is_chosen and each is packet
                    self._decoder.skip_frame = "DEFAULT" if is_needed else "NONREF"
                    yield from self._take(self._decode(each))
                held, held_bytes = [], 0
        yield from self._take(self._decode(None))
        if self._wanted:
            self._note(f"the frame at {self._wanted[0][2]:.1f} s is missing")

    def _take(self, pictures: list[av.VideoFrame]) -> Iterator[SampledFrame]:
        """The samples among `pictures`. One that failed to decode gives way to the next frame."""
        for picture in pictures:
            due = None
            while self._wanted and picture.pts is not None and self._wanted[0][0] <= picture.pts:
                due = self._wanted.popleft()
            if due is not None:
                stamp, number, time_s = due
                late_s = ((picture.pts or 0) - stamp) * self._unit_s
                number += round(late_s * (self._video.average_rate or 0))
                yield SampledFrame(number, time_s + late_s, picture)
