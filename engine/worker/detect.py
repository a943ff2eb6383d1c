"""A worker's second stage: decode a file's frames, and find their faces."""

import threading
from collections.abc import Callable, Iterator
from functools import partial

import msgspec
import numpy as np

from facesieve.engine import medium
from facesieve.engine.damage import problem
from facesieve.engine.errors import EvidenceError, NotMedia
from facesieve.engine.frame import Frame
from facesieve.engine.recipe import Recipe
from facesieve.engine.recognition.detail import repeatable_frames
from facesieve.engine.recognition.matching import open_finder
from facesieve.engine.record import Face
from facesieve.engine.task import Finding
from facesieve.engine.worker import leftovers
from facesieve.engine.worker.messages import Setup
from facesieve.engine.worker.read import Reading
from facesieve.engine.worker.report import Reporter
from facesieve.export.errors import FacesieveError


class _File:
    """Gathers a file's faces, which other threads may find."""

    def __init__(self, ticket: int, last: bool) -> None:
        self.ticket, self.last = ticket, last
        self.finding = Finding("ok")
        self.problems: list[Finding] = []  # frames that the detector could not take come first
        self.format: str | None = None
        self.header = 0  # the bytes of a JPEG's
        self.users = 1  # the decoder, and each frame that is being searched


class Detecting:
    def __init__(self, setup: Setup, reporter: Reporter) -> None:
        recipe = msgspec.json.decode(setup.recipe, type=Recipe)
        backend = recipe.backend()
        self._finder = open_finder(recipe, backend)
        self._frames = repeatable_frames if recipe.matching else medium.frames
        self._runner = backend.runner(setup.saturated, reporter.fail)
        self._fps, self._carves, self._reporter = setup.fps, setup.carve, reporter
        self._lock = threading.Lock()

    def decode(self, ticket: int, reading: Reading, last: bool) -> None:
        """The finding is reported now or later. `last` says that no other file follows at once."""
        file = _File(ticket, last)
        try:
            with reading.decoding():
                header = self._header_of(reading)
                file.format, file.header = reading.record.format, len(header)
                for frame in self._frames_of(reading, file.finding):
                    if header:
                        file.finding.thumbnails, header = leftovers.thumbnails(header, frame), b""
                    self._start_search(file, frame)
        except NotMedia:
            file.finding.status = "not_media"
        except Exception as error:
            file.problems.append(problem(error))
        finally:
            reading.close()
        self._release(file)

    def finish(self) -> None:
        with self._reporter.waiting():
            self._runner.finish()

    def _header_of(self, reading: Reading) -> bytes:
        assert reading.content is not None
        is_wanted = self._carves and reading.record.format == "jpeg"
        return leftovers.jpeg_header(reading.content) if is_wanted else b""

    def _frames_of(self, reading: Reading, finding: Finding) -> Iterator[Frame]:
        """A long video gives none here, if other workers can share it: `finding` gets its parts."""
        content, shape = reading.content, reading.task.shape
        assert content is not None
        if shape and isinstance(content, bytes):
            pixels = np.frombuffer(content, np.uint8).reshape(*shape, 3)
            return iter([Frame(pixels, shape[1], shape[0])])
        format = str(reading.record.format)
        if format not in medium.VIDEO_FORMATS:
            return self._frames(format, content, self._finder.scale_needed, self._fps)
        part = reading.task.part
        parts = [part] if part else medium.parts(format, content, self._fps)
        if len(parts) > 1 and reading.is_shared:
            finding.parts = parts
            return iter(())
        return medium.frames_of(parts, content, self._finder.scale_needed)

    def _start_search(self, file: _File, frame: Frame) -> None:
        self._reporter.progress()
        finding, is_first = file.finding, file.finding.width is None
        if is_first:
            finding.width, finding.height = frame.width, frame.height
            finding.smallest_face = self._finder.smallest_face(frame.width, frame.height)
        with self._reporter.waiting():
            try:
                find, size = self._finder.begin(frame)
            except Exception as error:
                self._lose_frame(file, error)
                return
            with self._lock:
                file.users += 1
            self._runner.start(partial(self._search, file, find), size, more_follows=not is_first)

    def _search(self, file: _File, find: Callable[[], list[Face]]) -> None:
        try:
            with self._reporter.waiting():
                faces = find()
            with self._lock:
                file.finding.faces += faces
                file.finding.frames += 1
        except Exception as error:
            self._lose_frame(file, error)
        self._release(file)

    def _lose_frame(self, file: _File, error: Exception) -> None:
        if isinstance(error, EvidenceError | MemoryError):
            file.problems.insert(0, problem(error))
        elif isinstance(error, FacesieveError):
            self._reporter.fail(error)
        else:
            file.problems.insert(0, Finding("failed", f"the detector failed: {error!r}", True))

    def _release(self, file: _File) -> None:
        with self._lock:
            file.users -= 1
            if file.users:
                return
        finding = file.finding
        if finding.frames > 1:  # they are found in any order
            finding.faces.sort(key=lambda face: (face.track, face.frame))
        if file.problems:
            finding.parts = []
            first = file.problems[0]
            finding.status, finding.error = (
                "partial" if finding.frames else first.status,
                first.error,
            )
            finding.retry = any(each.retry for each in file.problems)
        if self._carves:
            leftovers.note_undecoded(finding, file.format, file.header)
        self._reporter.found(file.ticket, finding)
        if file.last:
            self._reporter.flush()
