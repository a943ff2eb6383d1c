"""`facesieve report`: write a case's offline HTML report."""

import argparse
import sys

from facesieve.commands._selection import add_selection_options, selection
from facesieve.engine.case import Case
from facesieve.engine.files import outputs
from facesieve.engine.reports.html_page import is_report, write_report
from facesieve.export.errors import ConfigError
from facesieve.export.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="default: the case's own path, ending in .html"
    )
    parser.add_argument(
        "--thumbnails",
        action="store_true",
        help="read the evidence again, and add pictures that are blurred until clicked",
    )
    parser.add_argument(
        "--max-thumbnails",
        type=int,
        default=5000,
        metavar="N",
        help="the files with the best matches or scores get them (default: %(default)s)",
    )
    add_selection_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.max_thumbnails < 1:
        raise ConfigError(f"--max-thumbnails must be 1 or more, not {args.max_thumbnails}")
    with Case(args.case, args.sort, args.person) as case:
        where = selection(args, case)
        path = args.output or str(case.path.with_suffix(".html"))
        outputs.check_output(path, case.evidence(), is_report)
        with outputs.open_output(path) as file:
            write_report(case, where, file, args.max_thumbnails if args.thumbnails else 0)
    if path != "-":
        print(f"Report: {printable(path)}", file=sys.stderr)
    return 0
