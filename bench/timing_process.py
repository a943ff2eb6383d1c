"""The process in which everything is timed: set up as a scan's worker is, and as safe to lose.

Other releases start it by this name, so it must not move.
"""

import os
import time
import zlib
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from facesieve.bench.timing import messages as wire
from facesieve.bench.timing.stopwatch import Stopwatch
from facesieve.bench.timing.workloads import distinct
from facesieve.engine import locator
from facesieve.engine.coordinator.pool import Limits
from facesieve.engine.coordinator.session import Session
from facesieve.engine.recipe import Matching, prepare, with_second_opinion
from facesieve.engine.task import Task
from facesieve.export.child import serve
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
            model = self.use.embedder
            matching = model and Matching(embedder=model, decision=None, references=[])
            recipe = replace(self.recipe, matching=matching)
            if recipe.card.weighing:  # a single pass may be followed by a whole search
                recipe = with_second_opinion(recipe)
            hosted = self._resources.enter_context(recipe.hosted())
            self._stopwatch = Stopwatch(hosted, self.use.fps, self.use.carve)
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


class _Answerer:
    _bench: _Bench

    def __init__(self, resources: ExitStack) -> None:
        self._resources = resources

    def __call__(self, request: wire.Request) -> wire.Answer:
        try:
            match request:
                case wire.Use():
                    self._resources.close()
                    self._bench = _Bench(request, self._resources)
                    return self._bench.using()
                case wire.Look():
                    return self._bench.look(request)
                case wire.Scan():
                    return self._bench.scan(request)
                case _:
                    return _yardstick()
        except FacesieveError as error:
            return wire.Failed(str(error), isinstance(error, ConfigError))
        except (
            TypeError,
            AttributeError,
            NameError,
        ) as error:  # a crash would be put down to a file
            return wire.Failed(f"the timing process failed: {error!r}")


if __name__ == "__main__":
    with ExitStack() as stack:
        serve(wire.Request, _Answerer(stack))
    os._exit(0)
