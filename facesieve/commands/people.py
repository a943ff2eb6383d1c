"""`facesieve people`: who appears most in a case."""

import argparse
import sys

from facesieve.commands._people import add_case_argument, add_run_options, described, when
from facesieve.commands._table import print_table
from facesieve.engine.case.leads import Group
from facesieve.export.errors import ConfigError
from facesieve.export.terminal import printable

_TOP_OF_A_TABLE = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_case_argument(parser)
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="T",
        help="the least mean likeness at which two groups are joined (default: the embedder's)",
    )
    parser.add_argument(
        "--top",
        type=int,
        metavar="N",
        help=f"list the first N groups (default: {_TOP_OF_A_TABLE}, or all with --json)",
    )
    add_run_options(parser)


def run(args: argparse.Namespace) -> int:
    from facesieve.engine.people.grouping import people

    if args.top is not None and args.top < 1:
        raise ConfigError(f"--top must be 1 or more, not {args.top}")
    found = people(
        args.case,
        embedder=args.embedder,
        threshold=args.threshold,
        workers=args.workers,
        progress=True,
    )
    if args.json:
        print_table([_described(group) for group in found.groups[: args.top]], as_json=True)
    elif found.groups:
        print_table([_row(group) for group in found.groups[: args.top or _TOP_OF_A_TABLE]])
    print(
        f"Groups: {len(found.groups):,}. Ungrouped appearances: {found.alone:,} like no other, "
        f"and {found.poor:,} too small, too turned or unclear.\n"
        "A group is a lead for an examiner, not an identity.",
        file=sys.stderr,
    )
    return 0


def _described(group: Group) -> dict[str, object]:
    return {
        "group": group.number,
        "distinct_files": group.distinct_files,
        "files": group.files,
        "appearances": [described(member) for member in group.members],
    }


def _row(group: Group) -> dict[str, object]:
    clearest = group.members[0]
    return {
        "group": group.number,
        "distinct files": group.distinct_files,
        "appearances": len(group.members),
        "clearest in": printable(clearest.path),
        "face": clearest.face,
        "time": when(clearest),
    }
