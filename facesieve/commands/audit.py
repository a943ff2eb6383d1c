"""`facesieve audit`: each detector's detection rate for each group in the user's labels."""

import argparse
import json
from dataclasses import asdict
from typing import TYPE_CHECKING

from facesieve.commands._detection import add_detection_options, detection_keywords
from facesieve.commands._table import add_json_option, print_table
from facesieve.engine.settings import PRECISIONS, Settings
from facesieve.export.errors import ConfigError

if TYPE_CHECKING:
    from facesieve.bench.accuracy.audit import Audit

Audits = dict[str, dict[str, "Audit"]]  # by grouping, then by detector


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help="the folder that the labels refer to")
    parser.add_argument(
        "--labels",
        required=True,
        metavar="FILE",
        help="a table with a row a face: its file, its groups and, if boxes are annotated, `face`",
    )
    parser.add_argument(
        "--by",
        required=True,
        nargs="+",
        action="extend",
        metavar="COLUMN",
        help="columns to group by, one at a time; A+B crosses two",
    )
    parser.add_argument(
        "--set-aside",
        nargs="+",
        action="extend",
        default=[],
        metavar="GROUP",
        help="list these groups, such as Unknown, but compare none with them",
    )
    parser.add_argument("--file-column", default="file", metavar="COLUMN", help="default: file")
    parser.add_argument("--plot", metavar="FILE", help="draw the rates and their intervals")
    parser.add_argument("--workers", type=int, metavar="N", help="default: one a core")
    add_json_option(parser)
    add_detection_options(parser)
    parser.conflict_handler = "resolve"  # these two replace the options that take one value
    group = parser.add_argument_group("what to compare")
    group.add_argument(
        "--detector",
        dest="detectors",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="one or more, each with any options of its own, as haar:cascades=default",
    )
    group.add_argument(
        "--precision",
        dest="precisions",
        nargs="+",
        action="extend",
        type=str.lower,
        choices=PRECISIONS,
        help="one or more (default: each detector's own)",
    )


def run(args: argparse.Namespace) -> int:
    from facesieve.bench.accuracy.audit import audit
    from facesieve.bench.accuracy.detections import detect_dataset
    from facesieve.bench.accuracy.group_labels import load_labelled
    from facesieve.bench.plots.files import check_plot
    from facesieve.bench.plots.studies import plot_audit

    if args.plot:
        check_plot(args.plot, [args.dataset])
    faces = load_labelled(args.dataset, args.labels, args.by, args.file_column)
    known = {name.casefold() for groups in faces.groups.values() for name in groups}
    if unknown := [name for name in args.set_aside if name.casefold() not in known]:
        raise ConfigError(f"there is no group named {unknown[0]!r} to set aside")
    audits: Audits = {grouping: {} for grouping in faces.groups}
    for label, settings in _runs(args).items():
        found, _ = detect_dataset(faces.samples, settings, floor=1, workers=args.workers)
        detected = faces.detected(found)
        for grouping, groups in faces.groups.items():
            audits[grouping][label] = audit(groups, detected, faces.sizes, args.set_aside)
    if args.plot:
        plot_audit(audits, args.plot)
    if args.json:
        results = [
            {"by": grouping, "detector": label} | asdict(result)
            for grouping, runs in audits.items()
            for label, result in runs.items()
        ]
        print(json.dumps(results, indent=2))
    else:
        _print(audits)
    return 0


def _runs(args: argparse.Namespace) -> dict[str, Settings]:
    """Every detector at every precision that it has, checked before any of them runs."""
    from facesieve.engine.recipe import prepare

    runs = {}
    for given in args.detectors or [""]:
        parts = given.split(":")
        own = dict(part.split("=", 1) for part in parts if "=" in part)
        name = ":".join(part for part in parts if "=" not in part)  # a path may hold a colon
        if given and not name:
            raise ConfigError(f"{given!r} names no detector")
        for precision in args.precisions or [None]:
            chosen = {"detector": name or None, "precision": precision}
            settings = Settings(
                **detection_keywords(args) | chosen | {"options": args.options | own}
            )
            recipe = prepare(settings)
            runs[f"{given or recipe.card.name} {recipe.settings.precision}"] = recipe.settings
    return runs


def _print(audits: Audits) -> None:
    for grouping, runs in audits.items():
        print(f"Faces found by {grouping}, in percent\n")
        print_table(
            [
                {
                    "detector": label,
                    "group": group.group,
                    "faces": group.faces,
                    "rate": group.rate,
                    "95% interval": f"{group.low:g} to {group.high:g}",
                    "median size": group.median_size,
                    "size-adjusted": group.size_adjusted,
                    "one sigma": {True: "stable", False: "outside", None: None}[group.stable],
                    "note": "too small to judge" if group.too_small else "",
                }
                for label, result in runs.items()
                for group in result.groups
            ]
        )
        print(f"\nLargest gap by {grouping}, in points\n")
        print_table([_gap_row(label, result) for label, result in runs.items()])
        print()


def _gap_row(label: str, result: "Audit") -> dict[str, object]:
    stable = [group.stable for group in result.groups if group.stable is not None]
    return {
        "detector": label,
        "rate": result.rate,
        "gap": result.gap,
        "best": result.best,
        "worst": result.worst,
        "p": result.p,
        "size-adjusted gap": result.size_adjusted_gap,
        "size-adjusted p": result.size_adjusted_p,
        "stable groups": f"{sum(stable)} of {len(stable)}" if stable else None,
    }
