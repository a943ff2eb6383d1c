"""The child's side. A job is a module that ends with:

    if __name__ == "__main__":
        serve_job(Settings, start)

`start(settings)` is called once in each child, and returns the function that answers for one
`Reopened` file. Settings and answers are anything that msgspec encodes. An exception from that
function becomes the file's error, but a RunError stops the run.
"""

import hashlib
import io
import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

import msgspec

from facesieve.engine import locator, medium
from facesieve.engine.case import UNKNOWN_TRACK
from facesieve.engine.container import SMALL_BYTES
from facesieve.engine.containers.opener import Opener
from facesieve.engine.damage import Surviving, problem
from facesieve.engine.errors import EvidenceError
from facesieve.engine.files import reads
from facesieve.engine.files.paths import system_path
from facesieve.engine.files.stamps import stamp_of
from facesieve.engine.frame import Frame, ScaleNeeded
from facesieve.engine.media.sampling import Origin
from facesieve.engine.record import Record, readable
from facesieve.engine.revisit.messages import Reply, Request, Setup
from facesieve.export.child import Parent
from facesieve.export.errors import FacesieveError, RunError

CHANGED = "the file has changed since it was scanned"
_BEAT_S = 1.0


@dataclass
class Reopened:
    """A file whose SHA-256 is the one in its record."""

    number: int  # its place among the records that the pool was given, from 0
    record: Record
    stream: BinaryIO  # seekable, and at its start
    fps: float  # the scan's, which decides the frames that there are
    progress: Callable[[], None]  # long work calls this, so as not to be taken for a hang

    def pictures(
        self, wanted: Collection[tuple[int, int]], scale_needed: ScaleNeeded
    ) -> Iterator[tuple[tuple[int, int], Frame]]:
        """Each wanted (track, frame), as faces name them, with its picture, in the file's order.

        Decoding stops at the last. If any is missing, EvidenceError follows the others.
        """
        names = {(max(track, 0), index): (track, index) for track, index in wanted}
        origin: Origin = "current"
        if any(track == UNKNOWN_TRACK for track, _ in wanted):
            origin = "old" if self.record.status == "ok" else "old and damaged"
        format, stream = str(self.record.format), self.stream
        for frame in medium.frames_again(format, stream, scale_needed, self.fps, names, origin):
            self.progress()
            yield names[frame.track, frame.index], frame

    def faces_by_picture(self, scale_needed: ScaleNeeded) -> Iterator[tuple[Frame, list[int]]]:
        """Each picture that shows any of the record's faces, with the numbers of those faces."""
        numbers: dict[tuple[int, int], list[int]] = {}
        for number, face in enumerate(self.record.faces):
            numbers.setdefault((face.track, face.frame), []).append(number)
        return ((frame, numbers[key]) for key, frame in self.pictures(numbers, scale_needed))


Work = Callable[[Reopened], object]


def serve_job(kind: Any, start: Callable[[Any], Work]) -> None:
    """`kind` is the type of the job's settings."""
    parent = Parent()
    for setup in parent.messages(Setup):
        try:
            work = start(msgspec.msgpack.decode(setup.settings, type=kind))
        except FacesieveError as error:
            parent.send(Reply(error=readable(str(error)), fatal=True))
            return
        parent.send(Reply())
        visitor = _Visitor(parent, setup, work)
        for request in parent.messages(Request):
            parent.send(visitor.reply(request))


class _Visitor:
    def __init__(self, parent: Parent, setup: Setup, work: Work) -> None:
        self._parent, self._fps, self._work = parent, setup.fps, work
        self._opener = Opener(os.fsdecode(setup.spill_folder), self._beat)
        self._due = 0.0

    def reply(self, request: Request) -> Reply:
        self._due = time.monotonic() + _BEAT_S
        record = msgspec.msgpack.decode(request.record, type=Record)
        reply = Reply(reached=False)
        try:
            with self._opener.checked(), self._verified(record, request.content) as stream:
                reply.reached, reply.in_place = True, self._opener.is_in_place(record.locator)
                if request.hand_over and not reply.in_place and isinstance(stream, io.BytesIO):
                    reply.content = stream.getvalue()
                else:
                    file = Reopened(request.number, record, stream, self._fps, self._beat)
                    reply.answer = msgspec.msgpack.encode(self._work(file))
        except Exception as error:
            try:
                return Reply(error=problem(error).error, reached=reply.reached)
            except RunError as fatal:
                return Reply(error=readable(str(fatal)), fatal=True)
        return reply

    @contextmanager
    def _verified(self, record: Record, content: bytes | None) -> Iterator[BinaryIO]:
        """A small file is held in memory. A large one must stay unchanged while it is used."""
        if content is not None:
            yield io.BytesIO(content)
            return
        if not locator.is_on_disk(record.locator):
            raise EvidenceError("a program handed the file over, so it cannot be opened again")
        if record.sha256 is None:
            raise EvidenceError(
                "the scan did not read the file to its end, so it has no hash to check"
            )
        on_disk = os.fsencode(system_path(locator.split(record.locator)[0]))
        with self._opener.reopen(record.locator) as stream:
            stamp = stamp_of(on_disk) if (record.size or 0) > SMALL_BYTES else None
            if (content := self._hashed(stream, record)) is not None:
                yield io.BytesIO(content)
                return
            stream.seek(0)
            yield stream
            if stamp and stamp_of(on_disk) != stamp:
                raise EvidenceError(CHANGED)

    def _hashed(self, stream: BinaryIO, record: Record) -> bytes | None:
        """Check the hash. Gives the bytes of a small file."""
        digest, size, held = hashlib.sha256(), 0, []
        for piece in Surviving(self._opener.pieces(stream)):
            digest.update(piece)
            if (size := size + len(piece)) <= SMALL_BYTES:
                held.append(piece)
        reads.check()
        if digest.hexdigest() != record.sha256:
            raise EvidenceError(CHANGED)
        return b"".join(held) if size <= SMALL_BYTES else None

    def _beat(self) -> None:
        if (now := time.monotonic()) >= self._due:
            self._due = now + _BEAT_S
            self._parent.send(Reply(working=True))
