"""What the default search finds: python -m facesieve.bench.default_passes DATA [DETECTOR...]

DATA holds wider-few/, no-faces/ and no-faces-more/. The search was designed and fitted on the even
images of each, so this reports on the odd ones. Each is changed in many ways and written as a JPEG
file, for `facesieve scan` and for the peer, which is OpenCV's FaceDetectorYN with yunet-s.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tabulate import tabulate

from facesieve.bench.accuracy.conditions import CONDITIONS, OF_LARGE_FACES, changed
from facesieve.bench.accuracy.datasets import Boxes, load_dataset
from facesieve.bench.accuracy.metrics import LEAST_IOU, evaluate
from facesieve.bench.rigs import peers
from facesieve.engine.cpu import usable_cores
from facesieve.engine.medium import read_picture
from facesieve.engine.search.proposals import PROBE_FACE_SHARE
from facesieve.engine.settings import DEFAULT_MAX_SIDE
from facesieve.export.card import load_card
from facesieve.export.store import checked_weights, is_installed
from facesieve.kernels.nms import overlaps

LEAST_WIDTH = 40  # pixels, of the faces that are followed through a change
NEAR = 0.4  # of a face's height: how far off the centre of a box that finds it may be


def no_face_photos(data: Path, half: str) -> list[Path]:
    paths = [*(data / "no-faces").iterdir(), *(data / "no-faces-more").iterdir()]
    return sorted(paths, key=lambda path: path.name)[half == "odd" :: 2]


class Trial:
    """Half of the data, and its changed copies in a folder."""

    def __init__(self, data: Path, half: str, folder: Path, conditions: Iterable[str]) -> None:
        self._samples = load_dataset(data / "wider-few", half=half)
        self._empty = no_face_photos(data, half)
        self._copies: dict[str, list[tuple[Path, Boxes]]] = {name: [] for name in conditions}
        self._short_sides = []
        for seed, sample in enumerate(self._samples):
            pixels = read_picture(sample.path).pixels
            self._short_sides.append(min(pixels.shape[:2]))
            for name, copies in self._copies.items():
                content, boxes = changed(name, pixels, sample.boxes, seed)
                copies.append((path := folder / f"{name}-{seed}.jpg", boxes))
                path.write_bytes(content)
        self.files = [sample.path for sample in self._samples] + self._empty
        self.files += [path for copies in self._copies.values() for path, _ in copies]

    def figures(self, found: Mapping[str, Boxes]) -> dict[str, float]:
        """`found` has the boxes for each of `files`."""
        plain = [found[str(sample.path)] for sample in self._samples]
        result = evaluate(self._samples, plain, 0)
        return {
            "precision": result.precision,
            "recall": result.recall,
            "F1": result.f1,
            "photos with a face found": _share(len(rows) > 0 for rows in plain),
            "no-face photos flagged": _share(len(found[str(path)]) > 0 for path in self._empty),
        } | {name: self._kept_share(name, found) for name in self._copies}

    def _kept_share(self, name: str, found: Mapping[str, Boxes]) -> float:
        """Of the faces that are found in the unchanged photos, the share that still is."""
        kept: list[bool] = []
        photos = zip(self._samples, self._short_sides, self._copies[name], strict=True)
        for sample, short_side, (path, boxes) in photos:
            sides = sample.boxes[:, 2:] - sample.boxes[:, :2]
            followed = _overlapped(sample.boxes, found[str(sample.path)]) & ~np.isnan(boxes[:, 0])
            if name in OF_LARGE_FACES:
                followed &= sides.max(axis=1) >= PROBE_FACE_SHARE * short_side
                kept += _overlapped(boxes[followed], found[str(path)]).tolist()
            else:
                followed &= sides[:, 0] >= LEAST_WIDTH
                kept += _centred(boxes[followed], found[str(path)]).tolist()
        return _share(kept)


def _overlapped(boxes: Boxes, found: Boxes) -> NDArray[np.bool_]:
    return np.asarray(overlaps(boxes, found, False).max(axis=1, initial=0) >= LEAST_IOU)


def _centred(boxes: Boxes, found: Boxes) -> NDArray[np.bool_]:
    centres, others = ((each[:, :2] + each[:, 2:4]) / 2 for each in (boxes, found))
    nearest = np.linalg.norm(centres[:, None] - others, axis=2).min(axis=1, initial=np.inf)
    return np.asarray(nearest <= NEAR * (boxes[:, 2:] - boxes[:, :2]).max(axis=1))


def _share(flags: Iterable[bool]) -> float:
    return float(np.mean(list(flags)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("detectors", nargs="*", default=["yunet"])
    parser.add_argument("--half", choices=("even", "odd"), default="odd")
    parser.add_argument("--conditions", nargs="*", choices=CONDITIONS, default=CONDITIONS)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        trial = Trial(args.data.resolve(), args.half, scratch, args.conditions)
        runs = {d: peers.run_ours(["--detector", d], trial.files, scratch) for d in args.detectors}
        if is_installed(card := load_card("yunet-s")):
            peer = ("opencv", checked_weights(card)[0], DEFAULT_MAX_SIDE, card.threshold)
            command = (sys.executable, *peer)
            runs["OpenCV"] = peers.run_peer(command, trial.files, usable_cores(), 1, scratch)
        else:
            print(
                "The peer is left out: it needs `facesieve models fetch yunet-s`.", file=sys.stderr
            )
    columns = [trial.figures(run.boxes) for run in runs.values()]
    rows = [[figure, *(column[figure] for column in columns)] for figure in columns[0]]
    print(tabulate(rows, headers=["", *runs], floatfmt=".3f", tablefmt="github"))


if __name__ == "__main__":
    main()
