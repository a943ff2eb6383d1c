"""The rows of `facesieve eval`: the whole set, and its parts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from facesieve.bench.accuracy import metrics
from facesieve.bench.accuracy.datasets import Boxes, Sample
from facesieve.bench.accuracy.metrics import Match
from facesieve.bench.accuracy.wider_protocol import official_matches

Row = dict[str, object]
DISTRACTORS = "distractor"  # UFDD's folder of pictures without faces
_DIGITS = {"ap": 2, "map11": 2, "precision": 4, "recall": 4, "f1": 4}


@dataclass(frozen=True)
class Subset:
    name: str
    matches: list[Match]
    ranked: list[Match] | None = None  # what AP is taken from, if a protocol says otherwise

    @property
    def has_faces(self) -> bool:
        return any(match.faces for match in self.matches)


def subsets(
    samples: Sequence[Sample],
    found: Sequence[Boxes],
    levels: Mapping[str, Sequence[Sample]],
    by_folder: bool = False,
) -> Iterator[Subset]:
    """The whole set first; then WIDER's levels, and UFDD's conditions or any other folders."""
    matches = metrics.match_all(samples, found)
    yield Subset("all", matches)
    for name, level in levels.items():
        yield Subset(name, *official_matches(level, found))
    groups = defaultdict(list)
    for sample, match in zip(samples, matches, strict=True):
        groups[sample.group].append(match)
    if DISTRACTORS in groups and len(groups) > 1:
        others = [match for name in groups if name != DISTRACTORS for match in groups[name]]
        yield Subset("without distractors", others)
    if by_folder or any(sample.is_ufdd for sample in samples):
        yield from (Subset(name, group) for name, group in groups.items())


def accuracy_row(subset: Subset, threshold: float, with_intervals: bool = False) -> Row:
    """Measures that need faces are None where there are none."""
    plain = metrics.accuracy(subset.matches, threshold)
    ranked = metrics.accuracy(subset.ranked, threshold) if subset.ranked else plain
    bounds = {}
    if with_intervals and subset.has_faces:
        bounds = metrics.intervals(subset.matches, threshold)
        if subset.ranked:
            stepped = metrics.intervals(subset.ranked, threshold)
            bounds |= {name: stepped[name] for name in ("ap", "map11")}
    row: Row = {"subset": subset.name, "images": plain.images, "faces": plain.faces}
    for name, digits in _DIGITS.items():
        value = getattr(ranked if name in ("ap", "map11") else plain, name)
        row[name] = round(value, digits) if subset.has_faces else None
        if with_intervals:
            row[f"{name}_95"] = [round(end, digits) for end in bounds.get(name, ())] or None
    return row | {"false_alarms": plain.false_alarms, "threshold": threshold}


def size_rows(samples: Sequence[Sample], whole: Subset, threshold: float) -> list[Row]:
    return [
        {"subset": f"{label} px", "faces": faces, "recall": round(found / faces, 4)}
        for label, faces, found in metrics.recall_by_size(samples, whole.matches, threshold)
        if faces
    ]
