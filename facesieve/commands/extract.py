"""`facesieve extract`: copy a case's files, and crops of their faces, into a folder."""

import argparse
import os
import sys
from collections import Counter

from facesieve.commands._handing_over import add_handover_options, handover_keywords
from facesieve.commands._selection import add_selection_options, selection, warn_if_unfinished
from facesieve.engine.case import Case
from facesieve.engine.reports.extract import extract
from facesieve.export.terminal import printable

_MOST_NAMED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--to", required=True, metavar="DIR", help="a new or empty folder")
    parser.add_argument(
        "--crops",
        action="store_true",
        help="also write each face as a picture; in a video, each appearance's best",
    )
    add_handover_options(parser)
    add_selection_options(parser, sorted=False)


def run(args: argparse.Namespace) -> int:
    with Case(args.case, person=args.person) as case:
        where = selection(args, case)
        warn_if_unfinished(case)
        done = extract(case, args.to, where, crops=args.crops, **handover_keywords(args))
    failed = {item.locator for item in done.problems if item.kind == "file"}
    problems = [item for item in done.problems if item.kind == "file" or item.locator not in failed]
    lines = [
        f"Not exported: {'' if item.face is None else f'face {item.face} of '}{item.path}: "
        f"{item.problem}"
        for item in problems[:_MOST_NAMED]
    ]
    if len(problems) > _MOST_NAMED:
        lines += [f"Not exported: {len(problems) - _MOST_NAMED:,} more, which the manifest lists"]
    chosen = Counter(item.kind for item in done.items)
    written = Counter(item.kind for item in done.items if item.name)
    lines += [f"Files exported: {written['file']:,} of {chosen['file']:,}"]
    if args.crops:
        lines += [f"Crops exported: {written['crop']:,} of {chosen['crop']:,}"]
    if done.left_out:
        lines += [
            f"Left out, as skipped or not pictures or video: {done.left_out:,} "
            "(--status or --type takes such files)"
        ]
    lines += [f"Manifest: {os.path.join(args.to, 'manifest.csv')}"]
    print("\n".join(map(printable, lines)), file=sys.stderr)
    return 1 if problems else 0
