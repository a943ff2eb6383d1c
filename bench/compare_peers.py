"""Us against each peer, file to boxes: python bench/compare_peers.py DATA [CONTEST...]

DATA holds wider-few/, no-faces/, camera/ and phone/. The first run installs the peers apart
from us.
"""

import sys

if __name__ == "__main__" and not __package__ and not sys.flags.safe_path:
    del sys.path[0]  # this folder's modules must not hide packages of the same name

import argparse
import os
import statistics
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tabulate import tabulate

from facesieve.bench.accuracy.conditions import changed
from facesieve.bench.accuracy.datasets import Sample, load_dataset
from facesieve.bench.accuracy.detections import SCORE_FLOOR
from facesieve.bench.accuracy.metrics import evaluate
from facesieve.bench.rigs import peers
from facesieve.bench.timing.workloads import jpegs_in, write_copies
from facesieve.engine.cpu import cpu_name, usable_cores
from facesieve.engine.medium import read_picture
from facesieve.export.card import load_card
from facesieve.export.folders import cache_folder
from facesieve.export.store import checked_weights
from facesieve.kernels.int8.isa import usable_isas

AP_SLACK = 0.5
SIDE = 640
SIDEWAYS_EVERY = 10


@dataclass(frozen=True)
class Contest:
    detector: str
    peer: str
    targets: tuple[float, float]  # for a default scan: with AVX2 alone, and with VNNI
    folder: str = "wider-few"
    files: int = 1800
    matched: bool = False  # the peer runs yunet-s, at the first size that reaches our AP


CONTESTS = {
    "yunet-s": Contest("yunet-s", "opencv", (2.2, 3.5)),
    "scrfd-500m": Contest("scrfd-500m", "insightface", (3, 4), files=1080),
    "scrfd-2.5g": Contest("scrfd-2.5g", "insightface", (3, 5), files=720),
    "mtcnn": Contest("mtcnn", "facenet", (8, 10), files=360),
    "phone": Contest("yunet-s", "opencv", (2.5, 3), "phone", files=600),
    "camera": Contest("yunet-s", "opencv", (2, 3), "camera", files=700),
    "no-faces": Contest("yunet-s", "opencv", (2, 2), "no-faces", files=3000),
    "matched": Contest("yunet", "opencv", (4, 4), matched=True),
    "turned": Contest("yunet", "opencv_turning", (4, 4), files=720, matched=True),
}


class Pairing:
    """One contest. Time is taken at the default threshold, and AP from a run with a low one."""

    def __init__(self, contest: Contest, data: Path, python: Path, scratch: Path) -> None:
        self.contest, self.python, self.scratch = contest, python, scratch
        self.samples: list[Sample] = []
        if contest.folder == "wider-few":
            self.samples = load_dataset(data / contest.folder)
        if contest.peer == "opencv_turning":
            some = self.samples[::SIDEWAYS_EVERY]
            self.samples[::SIDEWAYS_EVERY] = map(self._sideways, some, range(len(some)))
        self.originals = [s.path for s in self.samples] or jpegs_in(data / contest.folder)
        card = load_card("yunet-s" if contest.matched else contest.detector)
        self.weights, self.threshold = checked_weights(card)[0], card.threshold
        self.is_mtcnn = contest.detector == "mtcnn"
        self.floor = self.threshold if self.is_mtcnn else SCORE_FLOOR  # a cascade cuts anyway
        self.cores = usable_cores()

    def rows(
        self, rounds: int, with_script: bool, with_single_pass: bool
    ) -> list[dict[str, object]]:
        contest = self.contest
        files = write_copies(self.scratch, self.originals, contest.files)
        modes: dict[str, Sequence[object]]
        modes = {"default": ["--max-side", 8192] if self.is_mtcnn else []}
        if with_single_pass:
            modes["single pass"] = ["--resize", 100] if self.is_mtcnn else ["--single-pass"]
        ours = {mode: ["--detector", contest.detector, *extra] for mode, extra in modes.items()}
        # These runs also warm every cache.
        aps = {
            mode: self._ap(peers.run_ours([*o, "--threshold", self.floor], *self._labelled()))
            for mode, o in ours.items()
        }
        side = self._matching_side(aps["default"] or 0) if contest.matched else SIDE
        rivals = [contest.peer] + ["script"] * (with_script and not self.is_mtcnn)
        aps |= {rival: self._peer_ap(rival, side) for rival in rivals}
        layout = self._faster_layout(side, files[: contest.files // 8])

        runs: dict[str, list[peers.TimedRun]] = {name: [] for name in (*rivals, *ours)}
        for _ in range(rounds):
            for name in rivals:
                split = layout if name == contest.peer else (self.cores, 1)
                runs[name].append(self._peer(name, side, self.threshold, files, *split))
            for name, options in ours.items():
                runs[name].append(peers.run_ours(options, files, self.scratch))
        rates = {n: len(files) / statistics.median(r.seconds for r in runs[n]) for n in runs}

        rows: list[dict[str, object]] = []
        for name in runs:
            ratio, ap, peer_ap = rates[name] / rates[contest.peer], aps[name], aps[contest.peer]
            target = contest.targets[has_vnni()] if name == "default" else None
            accurate = ap is None or peer_ap is None or ap >= peer_ap - AP_SLACK
            peer_label = f"{name} at {'full size' if self.is_mtcnn else side}"
            rows.append(
                {
                    "runs": f"facesieve, {name}" if name in modes else peer_label,
                    "images/s": round(rates[name], 1),
                    "ratio": round(ratio, 2),
                    "target": target,
                    "met": (ratio >= target and accurate) if target else None,
                    "AP": ap,
                    "peak MB": max(run.peak_bytes for run in runs[name]) >> 20,
                }
            )
        return rows

    def _sideways(self, sample: Sample, seed: int) -> Sample:
        content, boxes = changed("sideways", read_picture(sample.path).pixels, sample.boxes, seed)
        (path := self.scratch / f"sideways-{seed}.jpg").write_bytes(content)
        return replace(sample, path=path, boxes=boxes)

    def _labelled(self) -> tuple[list[Path], Path]:
        return self.originals, self.scratch

    def _ap(self, run: peers.TimedRun) -> float | None:
        found = [run.boxes[str(sample.path)] for sample in self.samples]
        return round(evaluate(self.samples, found, 0).ap, 2) if found else None

    def _peer(
        self,
        name: str,
        side: int,
        threshold: float | None,
        files: list[Path],
        processes: int,
        threads: int,
    ) -> peers.TimedRun:
        command = (self.python, name, self.weights, side, threshold)
        return peers.run_peer(command, files, processes, threads, self.scratch)

    def _peer_ap(self, name: str, side: int) -> float | None:
        return self._ap(self._peer(name, side, self.floor, self.originals, self.cores, 1))

    def _matching_side(self, ap: float) -> int:
        """The first size at which the peer reaches this AP, or else its best size."""
        reached = {}
        for side in range(SIDE, 1025, 64):  # no picture of the set is wider
            reached[side] = self._peer_ap(self.contest.peer, side) or 0
            if reached[side] >= ap:
                break
        return max(reached, key=reached.__getitem__)

    def _faster_layout(self, side: int, files: list[Path]) -> tuple[int, int]:
        """One single-threaded process a core, or one process with the peer's own threads."""
        return min(
            [(self.cores, 1), (1, self.cores)],
            key=lambda s: self._peer(self.contest.peer, side, self.threshold, files, *s).seconds,
        )


def has_vnni() -> bool:
    return any(isa.vnni for isa in usable_isas())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("contests", nargs="*", help=f"any of {', '.join(CONTESTS)} (default: all)")
    parser.add_argument("--peers", type=Path, default=cache_folder() / "peers", metavar="VENV")
    parser.add_argument("--rounds", type=int, default=3, help="the median round is reported")
    parser.add_argument("--script", action="store_true", help="add the tuned OpenVINO script")
    parser.add_argument("--single-pass", action="store_true", help="add our single pass")
    parser.add_argument("--avx2", action="store_true", help="hold both sides to AVX2 (Linux)")
    args = parser.parse_intermixed_args()
    if args.avx2:
        os.environ.update(peers.AVX2_ONLY)
    print(f"{cpu_name()}, {'with' if has_vnni() else 'without'} VNNI")
    if unknown := set(args.contests) - set(CONTESTS):
        parser.error(f"there is no contest named {unknown.pop()}")
    python, missed = peers.install(args.peers), False
    for name in args.contests or CONTESTS:
        with tempfile.TemporaryDirectory() as scratch:
            match = Pairing(CONTESTS[name], args.data.resolve(), python, Path(scratch))
            rows = match.rows(args.rounds, args.script, args.single_pass)
        print(f"\n{name}: {match.contest.files} files, {match.cores} cores")
        print(tabulate(rows, headers="keys", missingval="-"), flush=True)
        missed |= any(row["met"] is False for row in rows)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
