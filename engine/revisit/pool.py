"""Running a job on a case's files, in a child on each core. A crash or a hang costs one file."""

import hashlib
import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from queue import Empty, Queue
from typing import Generic, TypeVar

import msgspec

from facesieve.engine.case import Case
from facesieve.engine.cpu import usable_cores
from facesieve.engine.medium import DEFAULT_FPS
from facesieve.engine.record import Record
from facesieve.engine.revisit.agenda import Agenda, Wanted
from facesieve.engine.revisit.messages import Reply, Request, Setup
from facesieve.engine.settings import check_range
from facesieve.export.child import Child, start_guarded
from facesieve.export.errors import RunError

Answer = TypeVar("Answer")

SILENCE_S = 120.0  # a child that neither reads nor decodes a frame for this long has hung
CRASHED = "the decoder crashed or hung"
_START_S = 900.0  # a job may first compile a network
_POLL_S = 0.1  # Windows delivers Ctrl-C only between waits

_encode = msgspec.msgpack.encode


@dataclass(slots=True)
class Visit(Generic[Answer]):
    """What came of one record: an answer, or else an error."""

    number: int  # its place among the records given, from 0
    record: Record
    answer: Answer | None
    error: str | None


def revisit(
    case: Case,
    records: Iterable[Record],
    job: str,
    settings: object,
    answer: type[Answer],
    *,
    identical_once: bool = True,
    workers: int | None = None,
    progress: str | None = None,
    spill_folder: str | None = None,
) -> Generator[Visit[Answer], None, None]:
    """One `Visit` for each record, as they finish. Closing the generator stops the children.

    `job` names a module, as job.py describes. Give records in the scan's order, in which archives
    read forwards. With `identical_once`, files of the same hash and faces share one answer.
    `progress` labels a bar, which only a terminal shows. Large members spill beside the case.
    """
    from tqdm import tqdm

    check_workers(workers)
    folder = os.fsencode(spill_folder or case.path.absolute().parent)
    setup = Setup(msgspec.Raw(_encode(settings)), case.manifest().get("fps", DEFAULT_FPS), folder)
    files = _wanted(records, identical_once)
    total = sum(1 + len(file.twins) for file in files)
    decode = msgspec.msgpack.Decoder(answer).decode
    hidden = None if progress else True
    with tqdm(desc=progress, total=total, unit=" files", disable=hidden, leave=False) as bar:
        while files:
            again: list[Wanted] = []  # twins of a file that has gone or changed
            with closing(_Crew(job, setup, files, workers or usable_cores())) as crew:
                for file, reply in crew.replies():
                    again += () if reply.reached else file.twins
                    for each in (file, *(file.twins if reply.reached else ())):
                        record = msgspec.msgpack.decode(each.record, type=Record)
                        given = None if reply.answer is None else decode(reply.answer)
                        bar.update()
                        yield Visit(each.number, record, given, reply.error)
            files = sorted(again, key=lambda file: file.number)


def check_workers(workers: int | None) -> None:
    check_range("workers", workers, Integral, 1, 1024)


def _wanted(records: Iterable[Record], identical_once: bool) -> list[Wanted]:
    firsts: dict[object, Wanted] = {}
    for number, record in enumerate(records):
        file = Wanted(number, record.locator, msgspec.Raw(_encode(record)))
        key: object = number
        if identical_once and record.sha256:
            key = hashlib.sha256(_encode((record.sha256, record.format, record.faces))).digest()
        if (first := firsts.setdefault(key, file)) is not file:
            first.twins.append(file)
    return list(firsts.values())


class _Crew:
    """A thread for each child, which starts it when it is first needed and again if it dies."""

    def __init__(self, job: str, setup: Setup, files: list[Wanted], workers: int) -> None:
        workers = min(workers, len(files))
        self._job, self._setup, self._count = job, setup, len(files)
        self._agenda = Agenda(files, workers)
        self._done: Queue[tuple[Wanted, Reply] | BaseException] = Queue(2 * workers)
        self._children: dict[int, Child] = {}
        self._threads = [
            start_guarded(partial(self._drive, seat), self._done.put) for seat in range(workers)
        ]

    def replies(self) -> Iterator[tuple[Wanted, Reply]]:
        while self._count:
            try:
                done = self._done.get(timeout=_POLL_S)
            except Empty:
                continue
            if isinstance(done, BaseException):
                raise done
            self._count -= 1
            yield done

    def close(self) -> None:
        self._agenda.drop()
        for thread in self._threads:
            while thread.is_alive():
                for child in list(self._children.values()):
                    child.kill()
                with suppress(Empty):
                    self._done.get_nowait()
                thread.join(0.01)

    def _drive(self, seat: int) -> None:
        try:
            for file, hand_over in self._agenda.turns():
                content, file.content = file.content, None
                reply = self._ask(seat, Request(file.number, file.record, content, hand_over))
                if reply.in_place:
                    self._agenda.note_in_place(file)
                if reply.content is None:
                    self._done.put((file, reply))
                else:
                    file.content = reply.content
                    self._agenda.pass_on(file)
        finally:
            if seat in self._children:
                self._children.pop(seat).close(grace_s=0)

    def _ask(self, seat: int, request: Request) -> Reply:
        if seat not in self._children:
            child = self._children[seat] = Child(self._job)
            if not _exchange(child, self._setup, _START_S):
                raise RunError(f"a worker could not start: {self._children.pop(seat).close()}")
        if reply := _exchange(self._children[seat], request, SILENCE_S):
            return reply
        self._children.pop(seat).close(grace_s=0)
        return Reply(error=CRASHED)


def _exchange(child: Child, request: Setup | Request, silence_s: float) -> Reply | None:
    """None if the child has died, or was killed for its silence."""
    child.send(request)
    while message := child.receive(silence_s):
        reply = msgspec.msgpack.decode(message, type=Reply)
        if reply.fatal:
            raise RunError(reply.error)
        if not reply.working:
            return reply
    return None
