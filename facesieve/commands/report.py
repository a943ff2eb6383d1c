"""`facesieve report`: write a case's offline HTML report."""

import argparse
import sys

from facesieve.commands._handing_over import add_handover_options, handover_keywords
from facesieve.commands._selection import add_selection_options, selection
from facesieve.engine.case import Case
from facesieve.engine.reports.review import DEFAULT_MAX_THUMBNAILS, write_report
from facesieve.export.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="default: the case's own path, ending in .html"
    )
    parser.add_argument(
        "--thumbnails",
        action="store_true",
        help="read the evidence again, and add each face and its picture, blurred until shown",
    )
    parser.add_argument(
        "--picture-folder",
        action="store_true",
        help="as --thumbnails, with the pictures in a folder beside the report: for large cases",
    )
    parser.add_argument(
        "--max-thumbnails",
        type=int,
        metavar="N",
        help="how many files are pictured: the relevant, then by match and score "
        f"(default: {DEFAULT_MAX_THUMBNAILS}, or all with --picture-folder)",
    )
    add_handover_options(parser)
    add_selection_options(parser)


def run(args: argparse.Namespace) -> int:
    with Case(args.case, args.sort, args.person) as case:
        path = write_report(
            case,
            args.output,
            selection(args, case),
            thumbnails=args.thumbnails,
            max_thumbnails=args.max_thumbnails,
            picture_folder=args.picture_folder,
            **handover_keywords(args),
        )
    if args.output != "-":
        print(f"Report: {printable(str(path))}", file=sys.stderr)
    return 0
