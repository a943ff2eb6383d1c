"""A track in which every packet is one frame with a true time, so frames are reached by seeking."""

import math
from array import array
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from facesieve.engine.media.video_keys import Entries
from facesieve.engine.media.video_plan import Outline, Run
from facesieve.engine.media.video_track import SampledFrame, Track

_CODECS = ("h264", "hevc", "vp9", "av1", "mjpeg", "prores")
_BROADCAST_CODECS = ("h264", "hevc")
_REORDER_DEPTH = 32  # frames are stored at most 16 places from where they are shown
_FAR_BYTES = 16 << 20  # to a nearer key frame, reading on costs less than seeking
_PROGRESSIVE = (0, 1)  # FFmpeg's field orders: unknown, and none


class SeekingTrack(Track):
    def __init__(self, container: InputContainer, video: av.VideoStream) -> None:
        super().__init__(container, video)
        self._is_broadcast = container.format.name == "mpegts"
        self._codec = self._decoder.codec.canonical_name
        # Each field may then be a packet, so a frame is not whole until the decoder gives it.
        self._has_fields = self._codec in _BROADCAST_CODECS and (
            self._decoder.field_order not in _PROGRESSIVE
        )

    def outline(self, most: int | None = None) -> Outline | None:
        """Reads the packets, or `most` of them. None if their stamps cannot be relied on."""
        if self._is_broadcast:
            if self._codec not in _BROADCAST_CODECS or self._has_fields:
                return None
        elif not self._is_timed or self._codec not in _CODECS:
            return None
        stamps, keys, places = array("q"), array("q"), array("q")
        entries, first, latest = Entries(self._decoder), None, -math.inf
        for count, packet in enumerate(islice(self._packets(), most)):
            if (stamp := packet.pts) is None:
                return None
            is_entry = packet.is_keyframe and entries.admits(packet)
            if not count:
                first = stamp if is_entry else None
                if self._is_broadcast and not packet.is_keyframe:
                    self._note("it starts between key frames")
            elif is_entry and stamp > latest and packet.pos is not None:
                keys.append(stamp)
                places.append(packet.pos)
            latest = max(latest, stamp)
            if not packet.is_discard:
                stamps.append(stamp)
        order = np.argsort(stamps, kind="stable")
        shown = np.asarray(stamps)[order]
        if not stamps or not np.diff(shown).all():
            return None
        if np.abs(order - np.arange(len(order))).max() > _REORDER_DEPTH:
            return None
        return Outline(shown, self._unit_s, np.asarray(keys), np.asarray(places), first == shown[0])

    def has_index(self, outline: Outline) -> bool:
        """Ask before reading any packet. Without one, Matroska seeks by reading from its start."""
        if not self._container.format.name.startswith("matroska"):
            return True
        try:
            self._container.seek(int(outline.stamps[0]), stream=self._video)  # loads it
        except av.FFmpegError:
            return False
        index = self._video.index_entries
        middle = outline.stamps[len(outline.stamps) // 2]
        return len(index) > 0 and bool(index[len(index) - 1].timestamp >= middle)

    def samples_of(self, runs: list[Run], first: int) -> Iterator[SampledFrame]:
        """`first` is the stamp of the track's first frame. The track must not have been read."""
        packets = self._onward()
        ahead: list[Any] = []
        reached = None
        if runs[0].key is not None and "444" in (self._decoder.pix_fmt or ""):
            self._decode(next(packets, None))  # it tells which faults of an early x264 to allow for
        for run in runs:
            if run.key is not None and not ahead and _is_far(reached, run.place):
                packets = self._onward(run)
            source, ahead, reached = chain(ahead, packets), [], run.place
            for stamp, number, picture in self._run(run, source, ahead):
                yield SampledFrame(number, (stamp - first) * self._unit_s, picture)

    def _onward(self, run: Run | None = None) -> Iterator[Any]:
        """From the run's key frame or before it. Making the outline has noted any damage."""
        try:
            if run and run.key is not None:
                with suppress(av.FFmpegError):  # then the way there is to read on
                    self._seek(run.key, run.place)
            yield from (packet for packet in self._container.demux(self._video) if packet.size)
        except av.FFmpegError as error:
            self._note(error.strerror)

    def _seek(self, stamp: int, place: int) -> None:
        """An index may be wrong, or be in the order stored, so see where it leads."""
        if self._is_broadcast:
            self._container.seek(place, unsupported_byte_offset=True)
            return
        back = 0
        while True:
            self._container.seek(stamp - back, stream=self._video)
            packet = next(self._container.demux(self._video))
            if (packet.size and (packet.pts or 0) <= stamp) or back * self._unit_s > 1e6:
                self._container.seek(stamp - back, stream=self._video)
                return
            back = 4 * back or math.ceil(1 / self._unit_s)

    def _run(
        self, run: Run, packets: Iterator[Any], ahead: list[Any]
    ) -> Iterator[tuple[int, int, av.VideoFrame]]:
        """Packets that the next run needs too are left in `ahead`.

        A sample that fails to decode gives way to the next frame that does.
        """
        wanted, unfed = deque(run.samples), {stamp for stamp, _ in run.samples}
        until = math.inf if run.until is None else run.until
        met: list[int] = []

        def take(pictures: list[av.VideoFrame]) -> Iterator[tuple[int, int, av.VideoFrame]]:
            for picture in pictures:
                stamp, due = picture.pts, None
                while wanted and stamp is not None and wanted[0][0] <= stamp < until:
                    due = wanted.popleft()
                if due and stamp is not None:
                    late = 0 if stamp == due[0] else sum(due[0] < each <= stamp for each in met)
                    yield stamp, due[1] + late, picture

        self._decoder.flush_buffers()
        faults = self.faults
        for packet in _entered(packets, run.key):
            stamp = packet.pts
            if ahead or stamp == run.until:
                ahead.append(packet)
            if run.key is not None and stamp < run.key:
                continue  # shown before the key frame, and built on frames that were skipped
            met.append(stamp)
            self._decoder.skip_frame = "DEFAULT" if stamp in unfed else "NONREF"
            unfed.discard(stamp)
            yield from take(self._decode(packet))
            is_in_doubt = self._has_fields or run.key is None or self.faults > faults
            if not wanted or len(ahead) > _REORDER_DEPTH:
                break
            if not unfed and (ahead or not is_in_doubt):
                break
        yield from take(self._decode(None))
        if wanted:
            self._note(f"frame {wanted[0][1]} is missing")


def _is_far(reached: int | None, place: int) -> bool:
    return reached is None or place - reached > _FAR_BYTES


def _entered(packets: Iterator[Any], key: int | None) -> Iterator[Any]:
    """From the key frame on."""
    for packet in packets:
        if packet.pts is not None and key in (None, packet.pts):
            key = None
            yield packet
