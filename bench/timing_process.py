"""The process in which everything is timed: set up as a scan's worker is, and as safe to lose."""

import os
import time
import zlib
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path

import msgspec
import numpy as np

from facesieve.bench.timing import messages as wire
from facesieve.bench.timing.stopwatch import Stopwatch
from facesieve.bench.timing.workloads import distinct
from facesieve.engine import locator
from facesieve.engine.worker import messages
from facesieve.engine.task import Task
from facesieve.engine.coordinator.pool import Limits
from facesieve.engine.worker.__main__ import take_pipes
from facesieve.engine.recipe import prepare
from facesieve.engine.coordinator.session import Session
from facesieve.export.errors import ConfigError, FacesieveError, RunError


class _Bench:
    def __init__(self, use: wire.Use, resources: ExitStack) -> None:
        self.use, self.recipe, self._resources = use, prepare(use.settings), resources
        self._stopwatch: Stopwatch | None = None
        self._session: Session | None = None

    def using(self) -> wire.Using:
        recipe = self.recipe
        return wire.Using(recipe.settings, recipe.model_sha256, recipe.device, recipe.versions)

    def look(self, request: wire.Look) -> wire.Seen:
        if self._stopwatch is None:
            hosted = self._resources.enter_context(self.recipe.hosted(1))
            self._stopwatch = Stopwatch(hosted, self.use.fps, self.use.cpu_time)
        if request.resized:
            self._stopwatch.resize(request.resized)
        task = request.file
        if isinstance(task, str):
            path, size = os.fsencode(task), os.path.getsize(task)
            task = Task(path, locator.escape(task), path, follow=True, size=size)
        return self._stopwatch.look(task, request.decode, request.find)

    def scan(self, request: wire.Scan) -> wire.Timed:
        """The workers stay, so only the first scan pays for their start."""
        if self._session is None:
            self._session = Session(
                self.use.settings, workers=request.workers, fps=self.use.fps, limits=Limits()
            )
            self._resources.callback(self._session.close)
        contents = cycle([Path(path).read_bytes() for path in request.paths])
        copies = (distinct(content, n) for n, content in enumerate(islice(contents, request.count)))
        began = time.perf_counter()
        for records in self._session.scan(copies):
            if failed := [record for record in records if record.status == "failed"]:
                raise RunError(f"a timed scan failed: {failed[0].error}")
        return wire.Timed(time.perf_counter() - began)


_MATRIX = np.linspace(0, 1, 256 * 256, dtype=np.float32).reshape(256, 256)
_TEXT = bytes(n * n % 251 ^ n // 7 % 64 for n in range(1 << 16))


def _yardstick() -> wire.Timed:
    """Vector arithmetic, as in a network, and bit-by-bit coding, as in a decoder."""
    began, cpu_began = time.perf_counter(), time.process_time()
    for _ in range(8):
        np.matmul(_MATRIX, _MATRIX)
    zlib.decompress(zlib.compress(_TEXT, 1))
    return wire.Timed(time.perf_counter() - began, time.process_time() - cpu_began)


def main() -> None:
    requests, answers = take_pipes()
    with ExitStack() as resources:
        while body := messages.receive(requests):
            answer: wire.Answer
            try:
                match msgspec.msgpack.decode(body, type=wire.Request):
                    case wire.Use() as use:
                        resources.close()
                        bench = _Bench(use, resources)
                        answer = bench.using()
                    case wire.Look() as look:
                        answer = bench.look(look)
                    case wire.Scan() as scan:
                        answer = bench.scan(scan)
                    case _:
                        answer = _yardstick()
            except FacesieveError as error:
                answer = wire.Failed(str(error), isinstance(error, ConfigError))
            messages.send(answers, answer)
    os._exit(0)


if __name__ == "__main__":
    main()
