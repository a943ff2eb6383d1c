"""Times a file's stages in this thread, with the code that a scan runs."""

import io
import os
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar

from msgspec.structs import replace

from facesieve.bench.timing.messages import Seen
from facesieve.bench.timing.windows import windows
from facesieve.engine import medium
from facesieve.engine.backend import Backend, Network
from facesieve.engine.container import SMALL_BYTES, ends, identify_stream
from facesieve.engine.containers import split
from facesieve.engine.containers.carving.search import starts_in
from facesieve.engine.containers.opener import Opener, disk_path
from facesieve.engine.errors import EvidenceError
from facesieve.engine.files.hashes import Hashes
from facesieve.engine.frame import Frame, Pixels
from facesieve.engine.media.limits import check_size
from facesieve.engine.media.sampling import CUT_FORMATS, count_parts
from facesieve.engine.recipe import Recipe
from facesieve.engine.recognition.detail import finer, repeatable_frames, scale_for
from facesieve.engine.recognition.embedder import Embedder
from facesieve.engine.record import Face
from facesieve.engine.search.finder import Finder
from facesieve.engine.search.strategy import decoding_scale
from facesieve.engine.settings import Settings
from facesieve.engine.task import Action, Area, Entry, Page, Part, Task
from facesieve.engine.worker import leftovers
from facesieve.engine.worker.list_members import next_page
from facesieve.engine.worker.read import Reading
from facesieve.profiles.profile import Picture
from facesieve.profiles.time_model import family, frames_scanned

if TYPE_CHECKING:
    from facesieve.engine.backend import Outputs

T = TypeVar("T")

_UNPACKED_BYTES = 4 * SMALL_BYTES  # a larger member is looked at only if it can be read in place
_HASHED_BYTES = 4 << 20  # of a large file; the rest is taken to cost the same
_CLIP_S, _CLIP_FRAMES = 0.3, 4  # the least that is timed of a clip, after its first frame
_OUTLINED_FRAMES = 6000  # of a long video; the rest is taken to be like them


class _TimedBackend(Backend):
    def __init__(self, real: Backend) -> None:
        super().__init__()
        self._real = real
        self.calls: list[tuple[float, float]] = []  # when each began and ended
        self.shapes: set[object] = set()

    def load(self, graph: Path) -> Network:
        return _TimedNetwork(self._real.load(graph), self)

    def detector_module(self, decoder: str) -> str:
        return self._real.detector_module(decoder)

    def timed(self, call: Callable[[], T], shape: object) -> T:
        began = time.perf_counter()
        outputs = call()
        self.calls.append((began, time.perf_counter()))
        self.shapes.add(shape)
        return outputs


class _TimedNetwork(Network):
    def __init__(self, real: Network, backend: _TimedBackend) -> None:
        self._real, self._timed, self.any_shape = real, backend.timed, real.any_shape

    def run(self, pixels: Pixels, recurring: bool = False) -> "Outputs":
        shape = id(self), recurring and pixels.shape
        return self._timed(lambda: self._real.run(pixels, recurring), shape)

    def close(self) -> None:
        self._real.close()

    def __getattr__(self, name: str) -> Any:
        """What a back end adds for its own detectors. Its other ways to run are timed too."""
        added = getattr(self._real, name)
        if not name.startswith("run"):
            return added
        return lambda *args: self._timed(lambda: added(*args), id(self))


class Stopwatch:
    """The first of each kind of work is done twice, so that loading is in no stage's time."""

    def __init__(self, recipe: Recipe, fps: float, carve: bool = True) -> None:
        self._recipe, self._fps = recipe, fps
        self._backend = _TimedBackend(recipe.backend())
        self._opener = Opener(carves=carve)
        self._met: set[object] = set()

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self._recipe, backend=self._backend)

    @cached_property
    def _embedder(self) -> Embedder:
        assert self._recipe.matching
        return Embedder(self._recipe.matching.embedder, self._recipe.backend())

    def resize(self, settings: Settings) -> None:
        """Go on with the same networks, and settings that differ only in size and passes."""
        self._recipe = replace(self._recipe, settings=settings)

    def look(self, task: Task, decode: bool, find: bool) -> Seen:
        """Bad evidence gives whatever was learnt before it failed."""
        seen = Seen(size=task.size or 0)
        if task.action == Action.SCAN and task.area:
            self._look_at_space(task, task.area, seen)
            return seen
        if task.action == Action.SCAN and task.content is None and seen.size > SMALL_BYTES:
            try:
                if self._look_in_place(task, seen, decode, find):
                    return seen
            except (EvidenceError, OSError):
                return seen
        began = time.perf_counter()
        with closing(Reading(replace(task), self._opener)) as reading:
            took, record, page = time.perf_counter() - began, reading.record, reading.outcome.page
            if task.action == Action.SCAN and self._is_first(("read", record.format)) and took < 1:
                seen = self.look(task, decode, find)
                seen.importing += max(0.0, took - seen.read)
                return seen
            seen.read += took
            seen.size, seen.digest = record.size or seen.size, record.sha256 or seen.digest
            if page:
                seen.page, seen.listed_share = page, self._listed_share(reading.task, page)
            elif reading.content is not None:
                self._look_at_media(str(record.format), reading.content, seen, decode, find)
                seen.parts = seen.parts if reading.is_shared else 1
        return seen

    def _look_in_place(self, task: Task, seen: Seen, decode: bool, find: bool) -> bool:
        """Whether that was all: a container has yet to be listed, a packed member to be read."""
        if task.keys:
            stream, in_place, _ = self._opener.member(task)
        else:
            stream, in_place = self._opener.reopen(task.locator), True
        with stream:
            if not in_place:
                seen.unseen = seen.size > _UNPACKED_BYTES
                return seen.unseen
            head, tail = ends(stream)
            stream.seek(0)
            began = time.perf_counter()
            start = stream.read(_HASHED_BYTES)
            hashes = Hashes(start)
            seen.read = (time.perf_counter() - began) * seen.size / _HASHED_BYTES
            hashes.update(tail)
            seen.digest = hashes.digests()[-1]
            name = os.path.basename(disk_path(task) or os.fsdecode(task.path))
            if split.leader_of(name, self._opener.beside(task)):
                return True  # a later part is only hashed
            if (kind := identify_stream(stream, (head, tail))) and not kind.module:
                self._look_at_media(kind.format, stream, seen, decode, find)
        if not kind and self._opener.carves:
            self._look_at_space(task, Area.of([(0, seen.size)]), seen)
        return not (kind and kind.module)

    def _look_at_space(self, task: Task, area: Area, seen: Seen) -> None:
        """Carve some windows of it. They stand for the rest."""
        if self._is_first("carve"):
            began = time.perf_counter()
            starts_in(b"")
            seen.importing += time.perf_counter() - began
        some = windows(area)
        task, began = replace(task, area=some, action=Action.LIST), time.perf_counter()
        entries: list[Entry] = []
        with suppress(EvidenceError, OSError), self._opener.checked():
            cursor = self._opener.cursor(task, listing=True)
            began = time.perf_counter()  # the disk is open, which a worker does only once
            while True:
                page, _ = next_page(task, cursor, self._opener)
                entries += page.entries
                if not page.more:
                    break
                task = replace(task, listed=page.listed, expanded=page.expanded)
        share = max(1, some.size) / max(1, area.size)
        seen.read += (time.perf_counter() - began) / share
        if entries:
            seen.page, seen.listed_share = Page(entries, len(entries), 0, len(entries)), share

    def _listed_share(self, task: Task, page: Page) -> float:
        if not page.more:
            return 1.0
        cursor = self._opener.listing(replace(task, listed=page.listed))
        if cursor.container.count:
            return page.listed / max(cursor.container.count, page.listed)
        if not cursor.container.sequential:
            return 0.0  # only its members' sizes tell
        last = page.entries[-1].task
        ahead = last.size or 0 if last and last.keys else 0
        return min(1.0, ((cursor.container.joined or cursor.stream).tell() + ahead) / cursor.size)

    def _look_at_media(
        self, format: str, content: bytes | BinaryIO, seen: Seen, decode: bool, find: bool
    ) -> None:
        stream = io.BytesIO(content) if isinstance(content, bytes) else content
        began = time.perf_counter()
        try:
            header = medium.probe(format, stream)
            check_size(header.width, header.height)
        except EvidenceError:
            return
        seen.picture = picture = Picture(format, seen.size, **header._asdict())
        if format in CUT_FORMATS:
            seen.parts = count_parts(frames_scanned(picture, self._fps))
        if not decode:
            return
        frames = self._decode(picture, stream, seen)
        if self._is_first(("decode", family(picture))) and (seen.decode or 0) < 1:
            again = time.perf_counter()
            frames = self._decode(picture, stream, seen)
            seen.importing += max(0.0, (again - began) - (time.perf_counter() - again))
        for frame in frames if find else ():
            self._find(frame, seen, 1 / len(frames))

    def _decode(self, picture: Picture, stream: BinaryIO, seen: Seen) -> list[Frame]:
        """Time the file, or the start of a long one. Gives its first few frames."""
        kept: list[Frame] = []
        count, expected, seen.outline = 0, frames_scanned(picture, self._fps), 0.0
        times, began = 1.0, time.perf_counter()
        first = began
        with suppress(EvidenceError):
            if picture.format in medium.VIDEO_FORMATS:
                parts, times = self._outline(picture, stream, seen)
                expected = sum(part.samples or 0 for part in parts) * times or expected
                frames = medium.frames_of(parts, stream, self._scale_needed)
                began = time.perf_counter()
            else:
                read = repeatable_frames if self._recipe.matching else medium.frames
                frames = read(picture.format, stream, self._scale_needed, self._fps)
            for count, frame in enumerate(frames, 1):
                now = time.perf_counter()
                first = now if count == 1 else first
                kept += [frame] if count <= _CLIP_FRAMES else []
                if count > _CLIP_FRAMES and now - began > _CLIP_S:
                    if expected <= 1:  # only the place in the file tells
                        expected = count * picture.size / max(stream.tell(), 1)
                    seen.frames = max(expected, count)
                    later_s = (seen.frames - seen.parts) * (now - first) / (count - 1)
                    seen.decode = seen.outline + seen.parts * (first - began) + later_s
                    return kept
            if picture.format == "jpeg" and self._opener.carves:
                leftovers.thumbnails(leftovers.jpeg_header(stream), kept[0])
        seen.frames = count * times
        seen.decode = seen.outline + (time.perf_counter() - began) * times
        return kept

    def _outline(self, picture: Picture, stream: BinaryIO, seen: Seen) -> tuple[list[Part], float]:
        """The parts of a video's start, and how many times as long the whole is."""
        began = time.perf_counter()
        parts = medium.parts(picture.format, stream, self._fps, _OUTLINED_FRAMES)
        samples = sum(part.samples or 0 for part in parts)
        times = max(1.0, picture.frames / _OUTLINED_FRAMES) if samples else 1.0
        seen.outline = (time.perf_counter() - began) * times
        seen.parts = count_parts(samples * times) if times > 1 else len(parts)
        return parts, times

    def _scale_needed(self, width: int, height: int) -> float:
        return decoding_scale(self._recipe.settings, width, height)

    def _find(self, frame: Frame, seen: Seen, share: float) -> None:
        finder, backend = self._finder, self._backend
        finder.recipe = self._recipe
        known, first_s = len(backend.shapes), None
        while True:
            backend.calls, began = [], time.perf_counter()
            faces = finder.find(frame)
            took = time.perf_counter() - began
            is_new = self._is_first("find") or len(backend.shapes) > known
            if first_s is not None or not is_new:
                break
            first_s = took
        if first_s is not None and known:  # the very first also loads the kernels
            seen.new_shapes += len(backend.shapes) - known
            seen.warming += max(0.0, first_s - took)
        # A detector with no network is all inference.
        calls = backend.calls or [(began, began + took)]
        resize, infer = calls[0][0] - began, sum(end - start for start, end in calls)
        seen.resize += share * resize
        seen.infer += share * infer
        seen.boxes += share * max(0.0, took - resize - infer)
        if seen.faces is None:
            seen.faces = [(*face.box, face.score) for face in faces]
        if faces and self._recipe.matching:
            seen.embed += share * self._embed(frame, faces, seen)

    def _embed(self, frame: Frame, faces: list[Face], seen: Seen) -> float:
        began = time.perf_counter()
        embedder = self._embedder
        embedder.embed_faces(finer(frame, scale_for(faces, embedder.size)), faces)
        took = time.perf_counter() - began
        if self._is_first(("embed", len(faces) >= embedder.model.card.input.batch)):
            again = self._embed(frame, faces, seen)
            seen.loading_embedder += max(0.0, took - again)
            return again
        return took

    def _is_first(self, kind: object) -> bool:
        is_first = kind not in self._met
        self._met.add(kind)
        return is_first
