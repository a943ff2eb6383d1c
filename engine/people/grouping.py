"""Grouping a case's faces by person. A group is a lead, not an identity."""

import sqlite3
from numbers import Integral, Real

import msgspec
import numpy as np

from facesieve.engine.case import Case
from facesieve.engine.case.leads import Comparison, Group, Sighting, keep_groups
from facesieve.engine.cpu import usable_cores
from facesieve.engine.files.paths import AnyPath
from facesieve.engine.people.clusters import cluster
from facesieve.engine.people.faces import CaseFaces
from facesieve.engine.recognition.embedder import Vectors
from facesieve.engine.recognition.quality import doubt_number
from facesieve.engine.recognition.table import ROW, Rows, best_of_each_appearance, sightings
from facesieve.engine.settings import check_range
from facesieve.export.card import load_card
from facesieve.export.errors import ConfigError

SURE_SHARE = 0.4  # a clear face scores this much of the way from the detector's threshold to 1


class People(msgspec.Struct):
    comparison: Comparison
    groups: list[Group]  # the one in the most distinct files first
    poor: int  # appearances that were left out, as too small, too turned or unclear
    alone: int  # clear appearances that are like no other


def people(
    case: AnyPath,
    *,
    embedder: str | None = None,
    threshold: float | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> People:
    """Group a case's appearances, and keep the groups in the case in place of any earlier ones.

    `threshold` is the least mean cosine at which two groups are joined: by default the embedder's.
    """
    from tqdm import tqdm

    check_range("threshold", threshold, Real, 0, 1)
    check_range("workers", workers, Integral, 1, 1024)
    faces = CaseFaces(case, embedder, workers, progress)
    if threshold is None:
        if faces.decision is None:
            raise ConfigError(
                f"{faces.model.card.name} has no threshold; give one, or calibrate it with "
                "`facesieve verify --calibrate PAIRS`"
            )
        threshold = faces.decision.threshold
    rows, vectors, poor = _clear_appearances(faces)
    labels = np.empty(0, np.int64)
    if len(rows):
        hidden = None if progress else True
        with tqdm(desc="grouping", total=len(rows), disable=hidden, leave=False) as bar:
            labels = cluster(vectors, threshold, workers or usable_cores(), bar.update)
    is_grouped = np.bincount(labels)[labels] > 1
    with Case(case) as opened:
        groups = _ranked(opened, rows[is_grouped], labels[is_grouped].tolist())
    comparison = Comparison(**faces.comparison(threshold))

    def write(db: sqlite3.Connection) -> None:
        members = ([(m.record, m.face, m.start_s, m.end_s) for m in g.members] for g in groups)
        keep_groups(db, comparison, members)

    faces.keep(write)
    return People(comparison, groups, poor, int((~is_grouped).sum()))


def _clear_appearances(faces: CaseFaces) -> tuple[Rows, Vectors, int]:
    """The clearest face of each appearance that has a clear one, and how many have none."""
    decision, least_score, poor = faces.decision, _least_score(faces.settings["detector"]), 0
    rows, vectors = [np.empty(0, ROW)], []
    for table in faces.tables():
        some = table.rows()
        doubts = doubt_number(some["size"], some["yaw"], decision)
        is_clear = (some["score"] >= least_score) & (doubts == 0)
        best = best_of_each_appearance(some, np.where(is_clear, some["clarity"], -1))
        poor += int((~is_clear[best]).sum())
        best = best[is_clear[best]]
        rows.append(some[best])
        vectors.append(table.vectors()[best])
    return np.concatenate(rows), np.concatenate(vectors or [np.empty((0, 0), np.float32)]), poor


def _least_score(detector: str) -> float:
    """Hidden and blurred faces, and false alarms, score low and look alike to an embedder."""
    try:
        usual = load_card(detector).threshold or 0
    except ConfigError:  # a lab's own card, which is not on this machine
        return 0
    return usual + SURE_SHARE * (1 - usual)


def _ranked(case: Case, rows: Rows, labels: list[int]) -> list[Group]:
    query = (
        "SELECT locator, path, json_extract(record, '$.sha256') FROM records "
        "WHERE id = ? AND NOT superseded"
    )
    files = {
        id: list(case.rows("records", query, [id])) for id in np.unique(rows["record"]).tolist()
    }
    order = np.lexsort((rows["face"], rows["record"], -rows["clarity"]))
    by_label: dict[int, Group] = {}
    for index, (id, *seen) in zip(order.tolist(), sightings(rows[order]), strict=True):
        for file in files[id]:
            group = by_label.setdefault(labels[index], Group(0, []))
            group.members.append(Sighting(id, *file, *seen))
    groups = sorted(by_label.values(), key=lambda g: (-g.distinct_files, -len(g.members)))
    for number, group in enumerate(groups, 1):
        group.number = number
    return groups
