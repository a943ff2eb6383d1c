"""`facesieve profile`."""

import argparse
import json
import logging
import os
import time
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from facesieve.commands._table import add_json_option, print_table
from facesieve.engine.settings import BACKENDS, DEFAULT_MAX_SIDE, PRECISIONS, Settings, check_range
from facesieve.export.errors import ConfigError

if TYPE_CHECKING:
    from facesieve.bench.accuracy.datasets import Sample
    from facesieve.bench.timing.sweep import Sweep
    from facesieve.profiles.profile import Profile
    from facesieve.profiles.target import Target

log = logging.getLogger("facesieve")

_MOST_UNLABELLED = 2000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    parser.add_argument(
        "--target", metavar="NAME", help="take settings from this target (default: local)"
    )
    parser.add_argument("--detector", metavar="NAME", help="default: all installed", **many)
    parser.add_argument(
        "--resize", type=_percent, metavar="PERCENT", help="default: 100 75 50 25", **many
    )
    parser.add_argument(
        "--max-side", type=int, metavar="PIXELS", help=f"default: {DEFAULT_MAX_SIDE}", **many
    )
    parser.add_argument("--backend", type=str.lower, choices=BACKENDS)
    parser.add_argument("--precision", type=str.lower, choices=PRECISIONS)
    parser.add_argument("--workers", type=int, metavar="N", help="for the throughput")
    parser.add_argument(
        "--dataset", type=Path, metavar="DIR", help="time these files; labels add mAP and F1"
    )
    parser.add_argument("--limit", type=int, metavar="N", help="use N of the data set's images")
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="default: 3")
    parser.add_argument(
        "--seconds", type=float, default=150, help="the time to spend on timing (default: 150)"
    )
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="speed against F1 (default: beside the profile)"
    )
    parser.add_argument("--show", metavar="FILE", help="print a stored profile; measure nothing")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from facesieve.bench.plots.files import check_plot
    from facesieve.bench.timing.sweep import run_sweep
    from facesieve.engine.files.outputs import Guard
    from facesieve.export.folders import cache_folder
    from facesieve.profiles.profile import profile_folder, read_profile, save_profile
    from facesieve.profiles.target import load_target

    target, plot = load_target(args.target), args.plot
    if plot:
        check_plot(plot, [args.dataset] if args.dataset else [])
    if args.show:
        path, profile = Path(args.show), read_profile(args.show)
        if not profile.runs:
            raise ConfigError(f"{path} holds no runs")
    else:
        if args.dataset:
            Guard([profile_folder(), cache_folder()]).check(args.dataset)
        profile = run_sweep(_sweep(args, target))
        path = save_profile(profile)
        plot = plot or path.with_suffix(".png")
    if target.device and not profile.is_of(target):
        log.warning(
            "this was measured on %s, not on %s: it is filed as that machine's, "
            "and says nothing of the target's speed",
            profile.machine,
            target.title,
        )
    _print(profile, target, path, plot if plot and _plot(profile, plot) else None, args.json)
    return 0


def _percent(text: str) -> float:
    return float(text.removesuffix("%"))


def _sweep(args: argparse.Namespace, target: "Target") -> "Sweep":
    from msgspec.structs import replace

    from facesieve.bench.timing.sweep import Sweep
    from facesieve.engine.backend import open_backend
    from facesieve.engine.cpu import usable_cores
    from facesieve.engine.recipe import prepare
    from facesieve.profiles.machine import installed_detectors
    from facesieve.profiles.published import PERCENTS
    from facesieve.profiles.target import apply_target

    began = time.monotonic()
    check_range("workers", args.workers, Integral, 1, 1024)
    check_range("limit", args.limit, Integral, 1, 10**9)
    check_range("repeats", args.repeats, Integral, 1, 100)
    check_range("seconds", args.seconds, Real, 1, 10**6)
    sizes = [Settings(resize=p) for p in sorted(set(args.resize or PERCENTS), reverse=True)]
    sizes += [Settings(max_side=s) for s in sorted(set(args.max_side or [DEFAULT_MAX_SIDE]))]
    files, labels = _dataset(args.dataset, args.limit) if args.dataset else ([], [])
    if target.backend and not args.backend:
        try:
            open_backend(target.backend).device()
        except ConfigError as error:
            log.warning("%s; using this machine's defaults instead of the target's", error)
            target = replace(target, backend=None, precision=None)
    detectors, workers = [], args.workers
    for name in dict.fromkeys(args.detector or installed_detectors()):
        asked = Settings(detector=name, backend=args.backend, precision=args.precision)
        asked, workers = apply_target(target, asked, workers)
        try:
            prepare(asked)
        except ConfigError as error:
            if args.detector:
                raise
            log.warning("leaving out %s: %s", name, error)
        else:
            detectors.append([replace(asked, resize=s.resize, max_side=s.max_side) for s in sizes])
    if not detectors:
        raise ConfigError("no installed detector runs with these settings")
    left_s = args.seconds - (time.monotonic() - began)  # exporting graphs counts
    return Sweep(detectors, workers or usable_cores(), left_s, args.repeats, files, labels)


def _dataset(folder: Path, limit: int | None) -> tuple[list[Path], list["Sample"]]:
    """In an order of which any first part is a fair sample."""
    import random

    from facesieve.bench.accuracy.datasets import has_annotations, load_dataset
    from facesieve.engine.coordinator.walk import walk

    if folder.is_dir() and not has_annotations(folder):
        log.warning("%s has no annotations, so only time is measured", folder)
        files = [Path(os.fsdecode(entry.task.origin)) for entry in walk(str(folder)) if entry.task]
        if not files:
            raise ConfigError(f"{folder} holds no files")
        return random.Random(0).sample(files, min(len(files), limit or _MOST_UNLABELLED)), []
    labels = load_dataset(folder)
    labels = random.Random(0).sample(labels, min(len(labels), limit or len(labels)))
    return [sample.path for sample in labels], labels


def _plot(profile: "Profile", path: Path) -> bool:
    """Whether there was any accuracy to draw."""
    from facesieve.bench.timing import profile_tables
    from facesieve.export.card import card_files, load_card
    from facesieve.profiles.accuracy import expected_f1, input_side, shipped_curves
    from facesieve.profiles.published import IMAGE_WIDTH

    points: dict[str, list[tuple[str, float, float]]] = {}
    seconds, curves = profile_tables.measured(profile)["seconds"], shipped_curves()
    basis = "the profile's labelled images"
    for each in profile.runs:
        name, f1 = str(each.settings.detector), each.scores.f1 if each.scores else None
        if f1 is None and name in card_files():
            side = input_side(each.settings, IMAGE_WIDTH)
            f1 = expected_f1(curves, load_card(name), each.settings, side).f1
            basis = "the shipped tables, for pictures 1024 pixels wide"
        if f1 is not None:
            point = each.size_label, seconds[each.size_label, name], f1
            points.setdefault(name, []).append(point)
    if points:
        profile_tables.plot_trade_off(points, f"{profile.machine}\nF1 from {basis}", path)
    return bool(points)


def _print(
    profile: "Profile", target: "Target", path: Path, plot: Path | None, as_json: bool
) -> None:
    from facesieve.bench.timing import profile_tables as tables
    from facesieve.export.terminal import printable

    measures = tables.measured(profile)
    ours = {
        "runs": tables.run_table(profile),
        "trade_off": tables.trade_off_table(measures),
        "improvement": tables.improvement_table(measures),
    }
    theirs = {}
    if target.published:
        figures = tables.published(target)
        theirs["trade_off"] = tables.trade_off_table(figures)
        theirs["improvement"] = tables.improvement_table(figures)
    credit = target.published and target.published.credit
    if as_json:
        report = {
            "profile": str(path),
            "plot": plot and str(plot),
            "machine": str(profile.machine),
            "fingerprint": profile.machine.fingerprint,
            "target": target.name,
            "is_target_hardware": target.device is None or profile.is_of(target),
            "measured": ours,
            "published": {"hardware": target.title, "credit": credit} | theirs if theirs else None,
        }
        print(json.dumps(report, indent=2))
        return
    titles = {
        "runs": "Each stage's median, and percentiles of the whole, on one thread",
        "trade_off": "Speed and accuracy (Table 5's layout)",
        "improvement": "Impv in percent (Table 6's layout)",
    }
    parts = {
        f"MEASURED on {profile.machine} ({profile.machine.fingerprint})": ours,
        f"PUBLISHED for {target.title}, with the paper's software, not ours: {credit}": theirs,
    }
    for heading, part in parts.items():
        for number, (name, rows) in enumerate(item for item in part.items() if item[1]):
            print(f"{printable(heading)}\n\n" * (number == 0) + titles[name])
            print_table(rows)
            print()
    print(f"Profile: {path}" + (f"\nPlot: {plot}" if plot else ""))
