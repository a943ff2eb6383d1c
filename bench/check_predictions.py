"""How good the predictions are: python -m facesieve.bench.check_predictions CHECK DATA

DATA holds the folders wider-few, camera, lfw, no-faces and formats. Run it on an idle machine.
"""

import argparse
import json
import math
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Any

from msgspec.structs import replace
from tabulate import tabulate

from facesieve.bench.accuracy import metrics
from facesieve.bench.accuracy.datasets import load_dataset
from facesieve.bench.accuracy.detections import detect_dataset
from facesieve.bench.timing import scenes
from facesieve.bench.timing.sweep import Sweep, calibrate, run_sweep
from facesieve.bench.timing.whole_scan import timed_scan
from facesieve.bench.timing.workloads import jpegs_in, write_copies
from facesieve.engine.settings import Settings
from facesieve.export.card import load_card
from facesieve.profiles.accuracy import expected_f1, input_side, shipped_curves
from facesieve.profiles.paper_models import fit_models
from facesieve.profiles.profile import Profile
from facesieve.profiles.published import IMAGE_WIDTH, PERCENTS
from facesieve.profiles.speed import speed_of
from facesieve.profiles.time_model import detector_key

Table = list[dict[str, Any]]
ROUNDS = 5


def image_time(args: argparse.Namespace, work: Path) -> Table:
    """The MAE of ln(time) for one image, on real images outside the fit. The target is 0.06."""
    files = random.Random(0).sample(jpegs_in(args.data / "wider-few"), 100)
    files += jpegs_in(args.data / "no-faces") + jpegs_in(args.data / "lfw")[:20]
    sizes = [Settings(detector=args.detector, resize=percent) for percent in PERCENTS]
    sizes += [Settings(detector=args.detector, single_pass=single) for single in (True, False)]
    profile = run_sweep(Sweep([sizes], 1, 3600, 5, files))
    table = [{"model": name, "runs": "all", "log_mae": e} for name, e in _errors(profile).items()]
    # The harder case: a model that has seen only the generated files.
    speed = speed_of([profile, calibrate([sizes[0], sizes[-1]], None)])
    assert speed
    for run in profile.runs:
        label, key = (
            run.size_label + ", one pass" * run.settings.single_pass,
            detector_key(run.settings),
        )
        ratios = [speed.model.row_s(key, profile.images[r.image], r) / r.total for r in run.rows]
        table.append(
            {"model": "Header", "runs": label}
            | {"log_mae": _errors(replace(profile, runs=[run]))["Header"]}
            | {"from_calibration_alone": fmean(abs(math.log(ratio)) for ratio in ratios)}
        )
    return table


def _errors(profile: Profile) -> dict[str, float]:
    """Each model's MAE of ln(time), over five splits."""
    fits = [fit_models([profile], seed).time_errors for seed in range(5)]
    return {
        str(rows[0]["model"]): fmean(float(str(row["log_mae"])) for row in rows)
        for rows in zip(*fits, strict=True)
    }


def job_time(args: argparse.Namespace, work: Path) -> Table:
    """Estimates against the scans that follow them, as medians of rounds. The target is 10%."""
    options = ["--detector", args.detector]
    _fill(work / "camera", jpegs_in(args.data / "camera"), 60)
    _fill(work / "thumbnails", jpegs_in(args.data / "lfw"), 10)
    mixed = work / "mixed"
    shutil.copytree(args.data / "formats", mixed, copy_function=shutil.copyfile)
    mixed.chmod(0o700)
    _fill(mixed / "photos", jpegs_in(args.data / "no-faces"), 6)
    _fill(work / "packed", jpegs_in(args.data / "wider-few")[:150], 1)
    shutil.make_archive(str(mixed / "photos"), "zip", work / "packed")
    for number in range(3000):
        (mixed / f"{number}.dat").write_bytes(os.urandom(int(200 * 1.0025**number)))
    for number, size in enumerate([(1280, 720), (640, 360), (640, 480), (1920, 1080)]):
        scenes.write_clip(mixed / f"clip-{number}.mp4", size, 300, number)
    _fill_to_carve(carved := work / "carved", jpegs_in(args.data / "wider-few"))
    table: Table = []
    for folder in (work / "camera", work / "thumbnails", mixed, carved, args.data / "wider-few"):
        rounds = [
            (*_estimate(folder, options), timed_scan([folder], options)) for _ in range(ROUNDS)
        ]
        errors = [100 * (estimate["seconds"] / actual - 1) for estimate, _, actual in rounds]
        table.append(
            {
                "folder": folder.name,
                "files": rounds[0][0]["files"],
                "longest_estimating_s": max(took for _, took, _ in rounds),  # camera calibrates
                "estimate_s": median(estimate["seconds"] for estimate, _, _ in rounds),
                "scan_s": median(actual for _, _, actual in rounds),
                "error_%": median(errors),
                "least_%": min(errors),
                "most_%": max(errors),
                "in_interval": sum(
                    e["seconds_low"] <= s <= e["seconds_high"] for e, _, s in rounds
                ),
            }
        )
    return table


def f1(args: argparse.Namespace, work: Path) -> Table:
    """The shipped tables' F1 at sizes that they lack, against a real run. The target is 0.01."""
    samples, table = load_dataset(args.data / "wider-few"), []
    asked = [Settings(detector=args.detector, max_side=side) for side in (184, 240, 416, 800)]
    asked += [Settings(detector=args.detector, resize=percent) for percent in (30, 55)]
    for settings in asked:
        found, settled = detect_dataset(samples, settings)
        actual = metrics.evaluate(samples, found, settled.threshold or 0).f1
        side = input_side(settled, IMAGE_WIDTH)
        expected = expected_f1(shipped_curves(), load_card(args.detector), settled, side).f1
        table.append(
            {"max_side": settings.max_side, "resize": settings.resize, "predicted": expected}
            | {"measured": actual, "error": expected and expected - actual}
        )
    return table


def many_files(args: argparse.Namespace, work: Path) -> Table:
    """How long an estimate takes for 200,000 files, of which a tenth are thumbnails."""
    thumbnail = scenes.write_photos(work, [(160, 120)])[0].path
    for number in range(200):
        content = b"text " * number if number % 10 else thumbnail.read_bytes()
        write_copies(work / "drive" / str(number), [content], 1000, first=1000 * number)
    options = ["--detector", args.detector]
    _estimate(thumbnail, options)  # calibrates
    estimate, took = _estimate(work / "drive", options)
    row = {key: estimate[key] for key in ("files", "media_files", "sampled", "seconds")}
    return [row | {"estimating_s": took, "scan_s": timed_scan([work / "drive"], options)}]


def _fill(folder: Path, photos: Sequence[Path], copies: int) -> None:
    for number, photo in enumerate(photos):
        write_copies(folder, [photo], copies, first=number * copies)


def _fill_to_carve(folder: Path, photos: Sequence[Path]) -> None:
    """A gigabyte of no known kind with photos here and there, and a browser's cache."""
    folder.mkdir()
    chance = random.Random(0)
    with (folder / "volume").open("wb") as volume:
        for photo in photos[:250]:
            volume.write(chance.randbytes(chance.randrange(8 << 20)) + photo.read_bytes())
    for number, photo in enumerate(photos[250:]):
        (folder / f"{number}_0").write_bytes(b"entry" + photo.read_bytes())


def _estimate(path: Path, options: Sequence[str]) -> tuple[dict[str, Any], float]:
    began = time.perf_counter()
    command = [sys.executable, "-m", "facesieve", "estimate", "--json", str(path), *options]
    return json.loads(subprocess.check_output(command)), time.perf_counter() - began


CHECKS: dict[str, Callable[[argparse.Namespace, Path], Table]] = {
    "image-time": image_time,
    "job-time": job_time,
    "f1": f1,
    "many-files": many_files,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=CHECKS)
    parser.add_argument("data", type=Path)
    parser.add_argument("--detector", default="yunet")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FACESIEVE_HOME"] = os.path.join(folder, "home")  # so it starts uncalibrated
        print(CHECKS[args.check].__doc__)
        print(tabulate(CHECKS[args.check](args, Path(folder)), headers="keys", floatfmt=".3f"))


if __name__ == "__main__":
    main()
