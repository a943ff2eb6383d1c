"""A finished case's faces with their embeddings: the stored ones, or new ones from its files."""

import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from facesieve.engine.backend import Backend, open_backend
from facesieve.engine.case import Case, Filter, embeddings
from facesieve.engine.case.amend import amending, check_amendable, now
from facesieve.engine.medium import DEFAULT_FPS
from facesieve.engine.recipe import Model, log
from facesieve.engine.recognition.embedder import prepare_embedder
from facesieve.engine.recognition.table import ROW, FaceTable
from facesieve.engine.record import Record
from facesieve.engine.settings import DEFAULT_BACKEND
from facesieve.export import store
from facesieve.export.card import Card, Decision, load_card
from facesieve.export.decisions import find_decision
from facesieve.export.errors import ConfigError, RunError

_NAMED_FILES = 5


class CaseFaces:
    """Reads no evidence until `tables` is called.

    It runs on the CPU, with the scan's back end, precision and embedder where those are at hand.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        embedder: str | None,
        workers: int | None,
        progress: bool,
    ) -> None:
        self.path, self._workers, self._progress = Path(path), workers, progress
        with Case(path) as case:
            manifest = case.manifest()
        if not (manifest["runs"] and manifest["runs"][-1]["finished"]):
            log.warning("the last scan of this case has not finished: some files have no record")
        self.settings: dict[str, Any] = dict(manifest["settings"])
        if self.settings.get("backend") in (None, "tensorrt"):
            self.settings |= {"backend": DEFAULT_BACKEND, "precision": None}
        self._fps: float = manifest.get("fps", DEFAULT_FPS)
        self._scanned_with: dict[str, Any] = manifest.get("matching") or {}
        self._embedder = embedder or installed(self.settings.get("embedder"))
        self.unread: dict[str, str] = {}
        self._count = self._last_record = 0
        self._why_not_kept = None
        try:
            check_amendable(path)
        except ConfigError as error:
            self._why_not_kept = str(error)

    @cached_property
    def backend(self) -> Backend:
        return open_backend(self.settings["backend"])

    @cached_property
    def model(self) -> Model:
        sha256 = self._scanned_with.get("embedder_sha256")
        return prepare_embedder(
            self._embedder, self.backend, self.settings.get("precision"), sha256
        )

    @property
    def decision(self) -> Decision | None:
        return find_decision(self.model.card, self.model.sha256)

    def tables(self) -> Iterator[FaceTable]:
        """Every face of the current records, but for those in the files that `unread` names."""
        is_stored = bool(self.settings.get("store_embeddings"))
        if is_stored and self.model.sha256 != self._scanned_with["embedder_sha256"]:
            log.warning(
                "the stored embeddings are not used: they are from other weights, of %s",
                self.settings["embedder"],
            )
            is_stored = False
        if is_stored:
            self._pack()
        with Case(self.path) as case:
            self._last_record = case.last_record()
            stored = partial(embeddings.stored_tables, partial(case.rows, "records"), self._fps)
            for table in stored() if is_stored else self._embed_again(case):
                self._count += len(table.faces) // ROW.itemsize
                yield table

    def comparison(self, threshold: float | None) -> dict[str, Any]:
        """The fields of a `Comparison`, once `tables` has ended."""
        return {
            "created": now(),
            "embedder": self.model.card.name,
            "embedder_sha256": self.model.sha256,
            "precision": self.model.precision,
            "threshold": threshold,
            "last_record": self._last_record,
            "faces": self._count,
            "unread": self.unread,
        }

    def keep(self, write: Callable[[sqlite3.Connection], object]) -> None:
        """A case that is read-only, or that a scan is writing, still gives its answer."""
        if self._why_not_kept is None:
            try:
                with amending(self.path) as db:
                    write(db)
                return
            except (ConfigError, RunError) as error:
                self._why_not_kept = str(error)
        log.warning("this result is not kept for `results` and `report`: %s", self._why_not_kept)

    def _pack(self) -> None:
        """A case from an earlier release, or from a scan that was stopped, is packed once."""
        with Case(self.path) as case:
            missing = embeddings.missing_blocks(partial(case.rows, "records"))
        if missing and self._why_not_kept is None:
            from tqdm import tqdm

            hidden = None if self._progress else True
            with (
                suppress(ConfigError, RunError),  # the records still hold every embedding
                amending(self.path) as db,
                tqdm(desc="packing", total=len(missing), disable=hidden, leave=False) as bar,
            ):
                embeddings.pack(db, self._fps, bar.update)

    def _embed_again(self, case: Case) -> Iterator[FaceTable]:
        from facesieve.engine.people.job import Embedded, Embedding
        from facesieve.engine.revisit.pool import revisit

        ids: list[int] = []

        def records() -> Iterator[Record]:
            for id, record in case.numbered(Filter(min_faces=1, superseded=False)):
                if not record.faces[0].landmarks:
                    raise ConfigError(
                        f"{self.settings['detector']} gave this case's faces no landmarks, so they "
                        "cannot be compared; scan again with yunet, scrfd-500m or mtcnn"
                    )
                ids.append(id)
                yield record

        visits = revisit(
            case,
            records(),
            "facesieve.engine.people.job",
            Embedding(self.model, self.settings["backend"]),
            Embedded,
            workers=self._workers,
            progress="embedding" if self._progress else None,
            spill_folder=tempfile.gettempdir() if self._why_not_kept else None,
        )
        causes = []
        with closing(visits):
            for visit in visits:
                if error := visit.answer.error if visit.answer else visit.error:
                    self.unread[visit.record.locator] = error
                    causes.append(f"{visit.record.path!r}: {error}")
                for table in visit.answer.tables if visit.answer else ():
                    yield table.of_record(ids[visit.number])
        if causes and not self._count:
            raise RunError(f"no file with a face could be read again, such as {causes[0]}")
        if causes:
            log.warning("faces in %s of %s files were not compared:", len(causes), len(ids))
            for cause in sorted(causes)[:_NAMED_FILES]:
                log.warning("  %s", cause)


def installed(name: str | None) -> str | None:
    """The name of a model that a case was scanned with, if this machine has it."""
    with suppress(ConfigError):
        card: Card | None = load_card(name) if name else None
        if card and store.is_installed(card):
            return name
    return None
