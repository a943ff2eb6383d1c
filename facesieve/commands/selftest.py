"""`facesieve selftest`."""

import argparse
import sys
import time
from typing import TYPE_CHECKING

from facesieve.commands._table import add_json_option, print_table
from facesieve.engine.settings import BACKENDS, PRECISIONS, Settings

if TYPE_CHECKING:
    from facesieve.engine.selftest.backends import BackendCheck


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--detector", action="append", metavar="NAME", help="may be repeated (default: a scan's)"
    )
    parser.add_argument("--backend", type=str.lower, choices=BACKENDS, help="default: each")
    parser.add_argument("--precision", type=str.lower, choices=PRECISIONS, help="default: each")
    parser.add_argument(
        "--report", metavar="FILE", help="where to write it (default: a new file among your data)"
    )
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    import msgspec

    from facesieve.engine.files import outputs
    from facesieve.engine.selftest import backends as selftest
    from facesieve.engine.selftest.scan import validate_scan
    from facesieve.export.folders import data_folder

    path = args.report
    if path is None:
        path = data_folder() / "selftests" / time.strftime("%Y%m%dT%H%M%SZ.json", time.gmtime())
        path.parent.mkdir(parents=True, exist_ok=True)
    outputs.check_output(path, [], lambda head: b'"facesieve_selftest"' in head[:32])
    checks = [
        check
        for detector in args.detector or [None]
        for check in selftest.validate(detector, args.backend, args.precision)
    ]
    first = Settings(detector=args.detector and args.detector[0], precision=args.precision)
    files = validate_scan(msgspec.structs.replace(first, backend=args.backend))
    report = selftest.report(checks, files)
    with outputs.open_output(path) as file:
        file.write(msgspec.json.format(msgspec.json.encode(report)) + b"\n")
    if path != "-":
        print_table([_row(check, args.json) for check in checks], args.json)
    for cause in dict.fromkeys(f"{c.backend}: {c.cause}" for c in checks if c.cause):
        print(cause, file=sys.stderr)
    for each in (each for each in files if each.cause):
        print(f"{each.path}: {each.result}: {each.cause}", file=sys.stderr)
    passed = sum(each.result == "pass" for each in files)
    print(f"Known evidence: {passed} of {len(files)} files are recorded rightly.", file=sys.stderr)
    print(f"Self-test: {report['result']}. Report: {path}", file=sys.stderr)
    return int(report["result"] != "pass")


def _row(check: "BackendCheck", with_cause: bool) -> dict[str, object]:
    from facesieve.engine.selftest.backends import mean_iou

    pictures = check.pictures.values()
    return {
        "detector": check.detector,
        "backend": check.backend,
        "precision": check.precision,
        "result": check.result,
        "faces": sum(picture.faces for picture in pictures) if pictures else None,
        "least_iou": min((picture.least_iou for picture in pictures), default=None),
        "mean_iou": round(mean_iou(check.pictures), 4) if pictures else None,
        "most_score_change": max((picture.most_score_change for picture in pictures), default=None),
    } | ({"cause": check.cause} if with_cause else {})
