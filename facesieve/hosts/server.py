"""Answering a host's requests: many in flight, and one reply for each."""

import threading
from concurrent.futures import Future
from functools import partial
from io import BufferedReader
from typing import IO

import msgspec

from facesieve.engine import medium
from facesieve.engine.record import Record, readable
from facesieve.export.errors import RunError
from facesieve.hosts.protocol import PROTOCOL, Greeting, Reply, Request, read_requests
from facesieve.scanner import Scanner

# Replies wait in memory, so that a host may write many requests before it reads any.
_UNREAD_BYTES = 64 << 20


def serve(scanner: Scanner, requests: BufferedReader, replies: IO[bytes]) -> None:
    """Until the requests end and all are answered. Raises RunError if the engine stops."""
    replies.write(msgspec.json.encode(Greeting(PROTOCOL, scanner.manifest)) + b"\n")
    replies.flush()
    server = _Server(scanner)
    threading.Thread(target=server.read, args=[requests], name="facesieve", daemon=True).start()
    server.write(replies)


class _Server:
    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._lock = threading.Lock()
        self._has_news, self._has_room = (threading.Condition(self._lock) for _ in range(2))
        self._unwritten = bytearray()
        self._unanswered = 0
        self._reading = True
        self._failure: BaseException | None = None

    def read(self, pipe: BufferedReader) -> None:
        try:
            for group in read_requests(pipe):
                with self._lock:
                    self._has_room.wait_for(lambda: len(self._unwritten) < _UNREAD_BYTES)
                    if self._failure:
                        return
                    self._unanswered += len(group)
                self._start(group)
        except Exception as error:
            self._failure = error
        finally:
            with self._lock:
                self._reading = False
                self._has_news.notify()

    def write(self, pipe: IO[bytes]) -> None:
        while lines := self._next_lines():
            pipe.write(lines)
            pipe.flush()
        if self._failure:
            raise RunError(str(self._failure)) from self._failure

    def _next_lines(self) -> bytearray:
        """Empty once no more will come."""
        with self._lock:
            while not self._unwritten and (
                self._unanswered or (self._reading and not self._failure)
            ):
                self._has_news.wait(0.5)  # Ctrl-C cannot end an endless wait on Windows
            lines, self._unwritten = self._unwritten, bytearray()
            self._has_room.notify()
        return lines

    def _start(self, group: list[tuple[int, Request | Reply]]) -> None:
        scans = []
        for line, request in group:
            if isinstance(request, Reply):
                self._answer(request)
            elif request.head is not None:
                format = medium.sniff(request.head) or medium.sniff_fragment(request.head)
                self._answer(Reply(request.id, line, format=format))
            else:
                scans.append((Reply(request.id, line), request))
        try:
            futures = self._scanner.submit_many((r.id, request.item()) for r, request in scans)
        except Exception as error:
            for reply, _ in scans:
                self._fail(reply, error)
            return
        for (reply, _), future in zip(scans, futures, strict=True):
            future.add_done_callback(partial(self._finish, reply))

    def _finish(self, reply: Reply, future: Future[list[Record]]) -> None:
        if error := future.exception():
            self._fail(reply, error)
        else:
            reply.records = future.result()
            self._answer(reply)

    def _fail(self, reply: Reply, error: BaseException) -> None:
        self._failure, reply.error = error, readable(str(error)) or repr(error)
        self._answer(reply)

    def _answer(self, reply: Reply) -> None:
        line = msgspec.json.encode(reply)
        with self._lock:
            self._unwritten += line + b"\n"
            self._unanswered -= 1
            self._has_news.notify()
