"""`facesieve find`: rank a case's faces by their likeness to reference photos."""

import argparse
import sys
from typing import TYPE_CHECKING

from facesieve.commands._detection import REFERENCE_HELP
from facesieve.commands._people import add_case_argument, add_run_options, described, when
from facesieve.commands._table import print_table
from facesieve.export.terminal import printable

if TYPE_CHECKING:
    from facesieve.engine.people.ranking import Match, Ranking

_TOP_OF_A_TABLE = 10
_VERDICTS = {True: "reached", False: "not reached", None: None}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_case_argument(parser)
    parser.add_argument("references", nargs="+", metavar="REFERENCE", help=REFERENCE_HELP)
    parser.add_argument(
        "--top",
        type=int,
        metavar="N",
        help="list the best N even if they fall short of the threshold "
        f"(default: {_TOP_OF_A_TABLE}, or 1000 with --json)",
    )
    add_run_options(parser)


def run(args: argparse.Namespace) -> int:
    from facesieve.engine.people.ranking import DEFAULT_TOP, find

    usual = DEFAULT_TOP if args.json else _TOP_OF_A_TABLE
    rankings = find(
        args.case,
        args.references,
        embedder=args.embedder,
        top=usual if args.top is None else args.top,
        workers=args.workers,
        progress=True,
    )
    if args.json:
        matches = [match for ranking in rankings for match in ranking.matches]
        matches.sort(key=lambda match: (match.doubt is not None, -match.match))
        print_table([_described(match) for match in matches], as_json=True)
    else:
        for ranking in rankings:
            _print(ranking)
    print("A match is a lead for an examiner, not an identification.", file=sys.stderr)
    return 0


def _described(match: "Match") -> dict[str, object]:
    names = ("person", "match", "above_threshold", "doubt", "reference", "box", "frame", "time_s")
    return {name: getattr(match, name) for name in names} | described(match)


def _print(ranking: "Ranking") -> None:
    search = ranking.search
    summary = f"{search.faces:,} faces compared by {search.embedder}"
    if search.threshold is not None:
        reached = sum(bool(match.above_threshold) for match in ranking.matches)
        summary += f"; {reached:,} at or above its threshold of {search.threshold:g}"
    print(printable(f"{search.person}: {summary}"), end="\n\n")
    for is_doubtful in (False, True):
        rows = [_row(match) for match in ranking.matches if bool(match.doubt) == is_doubtful]
        if rows and is_doubtful:
            print("Ranked apart, as the threshold does not hold for them:")
        if rows:
            print_table(rows)
            print()


def _row(match: "Match") -> dict[str, object]:
    verdict = (
        {"doubt": match.doubt} if match.doubt else {"threshold": _VERDICTS[match.above_threshold]}
    )
    return {
        "match": match.match,
        **verdict,
        "path": printable(match.path),
        "face": match.face,
        "time": when(match),
        "reference": printable(match.reference),
    }
