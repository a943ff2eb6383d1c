"""Scanning from Python."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import AsyncIterable, AsyncIterator, Generator, Iterable, Mapping
from contextlib import closing, suppress
from copy import deepcopy
from itertools import count
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from facesieve.engine.containers import appended
from facesieve.engine.coordinator import inputs
from facesieve.engine.coordinator.inputs import Item, Items
from facesieve.engine.coordinator.pool import Limits
from facesieve.engine.coordinator.session import Cluster, OnProgress, Session
from facesieve.engine.cpu import usable_cores
from facesieve.engine.errors import EvidenceError
from facesieve.engine.medium import DEFAULT_FPS
from facesieve.engine.record import Face, Record
from facesieve.engine.settings import Settings, check_range

if TYPE_CHECKING:
    from concurrent.futures import Future

    from facesieve.engine.coordinator.submit import Requests
    from facesieve.engine.frame import Pixels
    from facesieve.engine.search.finder import Finder


Paths = Iterable[str | os.PathLike[str]] | str | os.PathLike[str]  # one or several


class Scanner:
    """Finds faces in arrays, bytes, files, folders and containers. Safe from many threads.

    The keywords are the options of `facesieve scan`. No file is written unless `case` names one.
    Use it in a `with` block, or call `close`, to stop its worker processes.
    """

    def __init__(
        self,
        detector: str | None = None,
        *,
        threshold: float | None = None,
        max_side: int | None = None,
        resize: float | None = None,
        single_pass: bool = False,
        thorough: bool = False,
        backend: str | None = None,
        precision: str | None = None,
        options: Mapping[str, str | float] | None = None,
        match: Paths = (),
        embedder: str | None = None,
        store_embeddings: bool = False,
        target: str | None = None,
        workers: int | None = None,
        fps: float = DEFAULT_FPS,
        carve: bool = True,
        case: str | os.PathLike[str] | None = None,
        skip_hashes: Paths | None = None,
        timeout: float = Limits.stall_s,
        max_memory: float = Limits.memory_bytes / 2**30,
        ray: str | None = None,
    ) -> None:
        check_range("workers", workers, Integral, 1, 1024)
        check_range("fps", fps, Real, 0.001, 1000)
        check_range("timeout", timeout, Real, 1, 86400)
        check_range("max_memory", max_memory, Real, 0.25, 4096)
        settings = Settings(
            detector=detector,
            threshold=threshold,
            max_side=max_side,
            resize=resize,
            single_pass=single_pass,
            thorough=thorough,
            backend=backend,
            precision=precision,
            options=dict(options or {}),
            match=_paths(match),
            embedder=embedder,
            store_embeddings=store_embeddings,
        )
        if target is not None:
            from facesieve.profiles.target import apply_target, load_target

            settings, workers = apply_target(load_target(target), settings, workers)
        self._session = Session(
            settings,
            workers=int(workers or usable_cores()),
            fps=fps,
            carve=bool(carve),
            limits=Limits(float(timeout), int(max_memory * 2**30)),
            case=None if case is None else Path(case).absolute(),
            skip_hashes=() if skip_hashes is None else _paths(skip_hashes),
            cluster=None if ray is None else Cluster(ray, workers and int(workers)),
        )
        self._lock = threading.Condition()
        self._finding = 0  # threads in the finder
        self._finder: Finder | None = None
        self._requests: Requests | None = None
        self._count = count()
        self._scans: weakref.WeakSet[Generator[list[Record], None, None]] = weakref.WeakSet()
        self._finalize = weakref.finalize(self, self._session.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the workers and close the case. A scan that is under way raises RunError."""
        self._finalize()
        with self._lock:
            requests, scans = self._requests, list(self._scans)
            self._lock.wait_for(lambda: not self._finding)
            if self._finder:
                self._finder.close()
            self._finder = self._requests = None
        if requests:
            requests.close()
        for scan in scans:
            with suppress(ValueError):  # it is running in another thread, and stops by itself
                scan.close()

    @property
    def manifest(self) -> dict[str, Any]:
        """What decides the results: settings, model hash, precision, device and versions."""
        return deepcopy(self._session.manifest)

    def detect(self, item: Item) -> list[Face]:
        """The faces in an RGB array, or in one picture or video. Arrays stay in this process.

        Raises EvidenceError for a file that cannot be decoded, so that it never looks empty.
        Files appended to a picture have frames of their own: only `scan` gives their faces.
        """
        if inputs.is_array(item):
            return self._detect_array(item)
        records = self._submit([(None, item)], use_known=False)[0].result()
        if not _is_one_file(records):
            raise EvidenceError("this is a folder or a container; use `scan` for it")
        record = records[-1]
        if record.status not in ("ok", "partial"):
            raise EvidenceError(record.error or "this is not a picture or a video")
        return record.faces

    def scan(
        self, items: Items, *, progress: OnProgress | None = None
    ) -> Generator[Record, None, None]:
        """One record for every file, in a stable order.

        `items` is one item, or any iterable of items or of `(id, item)` pairs. It is read only as
        fast as records are taken. `progress` is called about ten times a second or more, with the
        number of files done and the number expected inside the containers met so far.
        """
        return self._flatten(self._batches(items, progress))

    def submit(self, item: Item, id: object = None) -> Future[list[Record]]:
        """Start on one item; blocks only while the workers have enough to do.

        The result has one record or, for a container, its members' and then its own. It is not
        written to the case.
        """
        return self._submit([(id, item)], use_known=True)[0]

    def submit_many(self, pairs: Iterable[tuple[object, Item]]) -> list[Future[list[Record]]]:
        """`submit` for each `(id, item)`. They go to the workers together, which costs less."""
        return self._submit(pairs, use_known=True)

    async def adetect(self, item: Item) -> list[Face]:
        """`detect`, for asyncio."""
        import asyncio

        return await asyncio.to_thread(self.detect, item)

    def ascan(self, items: Items | AsyncIterable[Any]) -> AsyncIterator[Record]:
        """`scan`, for `async for`. `items` may be asynchronous too."""
        from facesieve.engine.coordinator.ascan import awaited

        return awaited(self._batches, items, self._session.check_open)

    def _batches(
        self, items: Items, progress: OnProgress | None = None
    ) -> Generator[list[Record], None, None]:
        batches = self._session.scan(items, progress)
        with self._lock:
            self._scans.add(batches)
        return batches

    def _flatten(
        self, batches: Generator[list[Record], None, None]
    ) -> Generator[Record, None, None]:
        with closing(batches):
            for records in batches:
                yield from records
        self._session.check_open()  # a scan that `close` cut short must not look complete

    def _submit(
        self, pairs: Iterable[tuple[object, Item]], use_known: bool
    ) -> list[Future[list[Record]]]:
        from facesieve.engine.coordinator.submit import Requests

        items = [
            (inputs.entries(item, next(self._count) if id is None else id), id)
            for id, item in map(inputs.id_and_item, pairs)
        ]
        with self._lock:
            pool = self._session.pool()
            requests = self._requests = self._requests or Requests(pool)
        futures = requests.submit(items, self._session.known if use_known else None)
        for future in futures:
            future.add_done_callback(lambda _: self)  # a scanner that nobody holds would be closed
        return futures

    def _detect_array(self, array: Pixels) -> list[Face]:
        from facesieve.engine.frame import Frame
        from facesieve.engine.recognition.matching import open_finder

        pixels = inputs.as_rgb(array)
        height, width = pixels.shape[:2]
        with self._lock:
            self._session.check_open()
            if self._finder is None:
                recipe = self._session.recipe
                self._finder = open_finder(recipe, recipe.backend(self._session.workers))
            finder = self._finder
            self._finding += 1
        try:
            return finder.find(Frame(pixels, width, height)) if pixels.size else []
        finally:
            with self._lock:
                self._finding -= 1
                self._lock.notify_all()


def _paths(given: Paths) -> tuple[str, ...]:
    return tuple(map(os.fsdecode, [given] if isinstance(given, str | os.PathLike) else given))


def _is_one_file(records: list[Record]) -> bool:
    """Whether the last record is of no container, and the others of what is appended to it."""
    if not records or (last := records[-1]).status == "container":
        return False
    inside = f"{last.locator}#"
    if len(records) > 1 and last.status == "partial" and not last.frames:
        return False
    return all(
        (r.carved or last.format in appended.FORMATS) and r.locator.startswith(inside)
        for r in records[:-1]
    )
