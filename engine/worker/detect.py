"""A worker's second and third stages: decode frames, queue them, and find their faces."""

import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from queue import SimpleQueue
from typing import NoReturn, TypeVarTuple

import msgspec
import numpy as np

from facesieve.engine import medium
from facesieve.engine.backend import Lanes
from facesieve.engine.damage import problem
from facesieve.engine.record import Face
from facesieve.engine.search.finder import Finder
from facesieve.engine.frame import Frame
from facesieve.engine.task import Finding
from facesieve.engine.worker.messages import Setup
from facesieve.engine.worker.read import Reading
from facesieve.engine.errors import EvidenceError, NotMedia
from facesieve.engine.recipe import Recipe
from facesieve.export.errors import FacesieveError

Ts = TypeVarTuple("Ts")

INFERENCE_S = 3600  # for one frame; a large detector may be slow on a large picture
_LARGE_FRAME_BYTES = 64 << 20
_PLACES = 3


class _File:
    """Gathers a file's faces from the threads or lanes that find them."""

    def __init__(self, ticket: int, last: bool) -> None:
        self.ticket, self.last = ticket, last
        self.finding = Finding("ok")
        self.problem: Finding | None = None
        self.lost: list[Finding] = []  # frames that the detector could not take
        self.users = 1  # the decoder, and each frame that is queued


class Detecting:
    def __init__(
        self,
        setup: Setup,
        found: Callable[[int, Finding, bool], None],
        progress: Callable[[], None],
        fail: Callable[[BaseException], NoReturn],
    ) -> None:
        self._finder = Finder(msgspec.json.decode(setup.recipe, type=Recipe))
        self._lanes = self._finder.lanes  # on a GPU, these take the place of the queue
        self._fps, self._found, self._progress = setup.fps, found, progress
        self._fail = fail
        # With a worker on every core, a second thread would only move a picture out of the cache
        # that it was decoded into. Then only the frames after a file's first are queued.
        self._saturated = setup.saturated
        self._frames: SimpleQueue[tuple[_File, Frame]] = SimpleQueue()
        # The queue's bound: a frame holds a place from its decoding until its faces are found.
        self._places: SimpleQueue[None] = SimpleQueue()
        for _ in range(_PLACES):
            self._places.put(None)
        self._lock = threading.Lock()
        self._inferring: dict[int, float] = {}  # since when, by thread

    @property
    def busy(self) -> bool:
        """Whether a frame is in the detector, for no longer than it might need."""
        began = list(self._inferring.values())
        return bool(began) and time.monotonic() - min(began) < INFERENCE_S

    def decode(self, ticket: int, reading: Reading, last: bool) -> None:
        """The producer. `last` says that no other file follows at once."""
        file = _File(ticket, last)
        try:
            with reading.decoding():
                for frame in self._frames_of(reading):
                    self._take(file, frame)
        except NotMedia:
            file.finding.status = "not_media"
        except Exception as error:
            file.problem = problem(error)
        finally:
            reading.close()
        self._release(file)

    def finish(self) -> None:
        """Wait for the frames in lanes, which move only here and in `decode`."""
        if self._lanes:
            self._timed(self._lanes.finish)

    def consume(self) -> None:
        """The consumer, for another thread."""
        while True:
            file, frame = self._frames.get()
            self._timed(self._find_held, file, partial(self._finder.find, frame))
            del frame
            self._places.put(None)

    def _take(self, file: _File, frame: Frame) -> None:
        self._progress()
        finding = file.finding
        if not finding.frames:
            finding.width, finding.height = frame.width, frame.height
            finding.smallest_face = self._finder.smallest_face(frame.width, frame.height)
        finding.frames += 1
        if self._lanes:
            self._timed(self._start, self._lanes, file, frame)
        elif self._saturated and finding.frames == 1:
            self._timed(self._find, file, partial(self._finder.find, frame))
        else:
            self._queue(file, frame)

    def _timed(self, inference: Callable[[*Ts], None], *args: *Ts) -> None:
        thread = threading.get_ident()
        self._inferring[thread] = time.monotonic()
        try:
            inference(*args)
        finally:
            del self._inferring[thread]

    def _start(self, lanes: Lanes, file: _File, frame: Frame) -> None:
        try:
            find, size = self._finder.begin(frame)
        except Exception as error:
            self._blame(file, error)
        else:
            self._hold(file)
            lanes.start(partial(self._find_held, file, find), size)

    def _find_held(self, file: _File, find: Callable[[], list[Face]]) -> None:
        self._find(file, find)
        self._release(file)

    def _find(self, file: _File, find: Callable[[], list[Face]]) -> None:
        try:
            file.finding.faces.extend(find())
        except Exception as error:
            self._blame(file, error)

    def _blame(self, file: _File, error: Exception) -> None:
        if isinstance(error, EvidenceError | MemoryError):
            file.lost.append(problem(error))
        elif isinstance(error, FacesieveError):
            self._fail(error)
        else:
            file.lost.append(Finding("failed", f"the detector failed: {error!r}", retry=True))

    def _frames_of(self, reading: Reading) -> Iterator[Frame]:
        content, shape = reading.content, reading.task.shape
        assert content is not None
        if shape and isinstance(content, bytes):
            pixels = np.frombuffer(content, np.uint8).reshape(*shape, 3)
            return iter([Frame(pixels, shape[1], shape[0])])
        format = str(reading.record.format)
        return medium.frames(
            format, content, self._finder.scale_needed, self._fps, self._finder.new_pixels
        )

    def _queue(self, file: _File, frame: Frame) -> None:
        self._places.get()
        self._hold(file)
        self._frames.put((file, frame))
        if frame.pixels.nbytes > _LARGE_FRAME_BYTES:  # never hold several: wait for every place
            for place in [self._places.get() for _ in range(_PLACES)]:
                self._places.put(place)

    def _hold(self, file: _File) -> None:
        with self._lock:
            file.users += 1

    def _release(self, file: _File) -> None:
        with self._lock:
            file.users -= 1
            if file.users:
                return
        finding, problem = file.finding, file.lost[0] if file.lost else file.problem
        finding.frames -= len(file.lost)
        if finding.frames > 1:
            finding.faces.sort(key=lambda face: (face.track, face.frame))  # found in any order
        if problem:
            finding.status = "partial" if finding.frames else problem.status
            finding.error = problem.error
            finding.retry = problem.retry or bool(file.problem and file.problem.retry)
        self._found(file.ticket, finding, file.last)
