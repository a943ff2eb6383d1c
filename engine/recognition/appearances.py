"""Appearances: one face's boxes, joined across the samples of a video. This module is light."""

import math
import operator
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import groupby

import msgspec

from facesieve.engine.recognition.quality import clarity, face_size
from facesieve.engine.record import Face, Record

LONGEST_GAP = 2.5  # seconds, or sampling periods if they are longer: one sample may be missed
FURTHEST_MOVE = 1.5  # between samples, in sides of the later face
GREATEST_GROWTH = 2.0
LEAST_COSINE = 0.3  # two samples of one face score well above this, and most strangers below


class Appearance(msgspec.Struct, frozen=True, gc=False):
    """Faces are named by their numbers in `record.faces`. Only moving pictures have times."""

    faces: tuple[int, ...]  # in order of time
    best: int  # the clearest of them
    start_s: float | None = None  # the first and the last sample that show the face
    end_s: float | None = None


def appearances(record: Record, fps: float = 1.0) -> list[Appearance]:
    """Each face is in exactly one. `fps` is the scan's, from the case's manifest.

    Boxes are joined by place and size, so a cut to another person in the same place is seen only
    where the faces have embeddings. A face in a still or on a page is an appearance of its own.
    """
    faces = record.faces
    found = [Appearance((n,), n) for n, face in enumerate(faces) if face.time_s is None]
    for chain in _chains(faces, LONGEST_GAP * max(1, 1 / fps)):
        best = max(chain, key=lambda number: clarity(faces[number]))
        found.append(
            Appearance(tuple(chain), best, faces[chain[0]].time_s, faces[chain[-1]].time_s)
        )
    return found


def clock(seconds: float) -> str:
    """A time in a video as hh:mm:ss, rounded down as players show it."""
    minutes, second = divmod(max(0, math.floor(seconds)), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{second:02}"


def _chains(faces: list[Face], gap_s: float) -> list[list[int]]:
    def moment(number: int) -> tuple[int, int, float]:
        return faces[number].track, faces[number].frame, faces[number].time_s or 0.0

    timed = sorted((n for n, face in enumerate(faces) if face.time_s is not None), key=moment)
    chains: list[list[int]] = []
    going: dict[int, list[int]] = {}  # the chains that may go on, by their last face
    for (track, _, time_s), numbers in groupby(timed, moment):
        going = {
            last: chain
            for last, chain in going.items()
            if faces[last].track == track and abs(time_s - moment(last)[2]) <= gap_s
        }
        sample = list(numbers)
        for _, last, number in sorted(_links(faces, list(going), sample)):
            if last in going and number not in going:
                going[number] = going.pop(last)
                going[number].append(number)
        for number in sample:
            if number not in going:
                going[number] = [number]
                chains.append(going[number])
    return chains


def _links(
    faces: list[Face], earlier: list[int], later: list[int]
) -> Iterator[tuple[float, int, int]]:
    """The pairs that may be one face, each after how far it would have moved."""
    earlier = sorted(earlier, key=lambda number: _centre(faces[number]).real)
    across = [_centre(faces[number]).real for number in earlier]
    for number in later:
        face = faces[number]
        centre, size = _centre(face), face_size(face)
        reach = FURTHEST_MOVE * size
        first, end = (
            bisect_left(across, centre.real - reach),
            bisect_right(across, centre.real + reach),
        )
        for last in earlier[first:end]:
            before = faces[last]
            move = abs(_centre(before) - centre)
            is_as_large = size / GREATEST_GROWTH <= face_size(before) <= size * GREATEST_GROWTH
            if move <= reach and is_as_large and not _are_strangers(before, face):
                yield move, last, number


def _centre(face: Face) -> complex:
    x1, y1, x2, y2 = face.box
    return complex(x1 + x2, y1 + y2) / 2


def _are_strangers(a: Face, b: Face) -> bool:
    if not (a.embedding and b.embedding):
        return False
    cosine: float = sum(map(operator.mul, a.embedding, b.embedding))
    return cosine < LEAST_COSINE
